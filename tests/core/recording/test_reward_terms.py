import gymnasium as gym
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import rollscope as rs
from rollscope.core.analysis.curves.counter_labels import reduction_label
from rollscope.core.recording.counters import CounterRow, EpisodeCounters, is_reward_term
from support.points import only_run


def label(run, name):
    return reduction_label([(run, f"counters/{name}")])[0]


def by_our_trainer(env, folder):
    rs.train(env, steps=128, out=folder, n_envs=1, n_epochs=1, eval_every=0, eval_episodes=1)


def by_the_callback(env, folder):
    A2C("MlpPolicy", env(), n_steps=128, seed=0).learn(128, callback=rs.MonitorCallback(folder))


def hopper():
    env = gym.make("Hopper-v5")
    env.metadata = {}  # a test machine may have no OpenGL
    return env


@pytest.mark.slow
@pytest.mark.parametrize("record", [by_our_trainer, by_the_callback])
def test_hoppers_reward_terms_add_up_to_its_return(tmp_path, record):
    pytest.importorskip("mujoco")
    record(hopper, tmp_path)
    run = only_run(tmp_path)
    survive, forward, control = (
        run.series[f"counters/reward_{term}"].values for term in ("survive", "forward", "ctrl")
    )
    assert survive.tolist() == (run.series["episode/length"].values - 1).tolist()
    assert survive + forward + control == pytest.approx(run.series["episode/return"].values, abs=1e-4)
    assert (label(run, "reward_survive"), label(run, "x_position")) == ("sum", "last value")


def test_the_callback_logs_the_true_return_from_beneath_a_normaliser(tmp_path):
    def normalized():
        return Monitor(gym.wrappers.NormalizeReward(gym.make("CartPole-v1", max_episode_steps=14), gamma=0.9))

    by_the_callback(lambda: DummyVecEnv([normalized, lambda: gym.make("CartPole-v1")]), tmp_path)
    series = only_run(tmp_path).series
    assert series["episode/return"].values.tolist() == series["episode/length"].values.tolist()


def test_names_of_amounts_are_reward_terms_and_those_of_totals_and_settings_are_not():
    terms = ["reward_ctrl", "forward_reward", "rewards/upright", "distance_penalty", "cost", "aliveBonus"]
    terms += ["joint_limit_penalty", "reward_joint_limit", "rewards/dof_pos_limit", "rewards/weight_shift"]
    terms += ["reward_running", "rwd_dict/alive", "r_alive"]
    others = ["total_reward", "episode_reward", "reward_scale", "crew", "x_velocity", "is_success"]
    others += ["reward_so_far", "running_reward", "ctrl_cost_weight", "reward_scales/alive", "cost_limit", "max_reward"]
    assert list(filter(is_reward_term, terms + others)) == terms


def test_the_data_tells_a_running_total_from_an_amount_whatever_its_name():
    counters = EpisodeCounters()
    for reward, so_far in (2, 2), (3, 5), (1, 6):
        counters.observe({"score_reward": so_far, "total_reward": reward, "r_hip": 1, "l_hip": 1}, reward)
    row = counters.finish()
    assert row == {"score_reward": 6, "total_reward": 6, "r_hip": 1, "l_hip": 1}
    counters.observe({"score_reward": 4, "total_reward": 4, "r_hip": 1, "l_hip": 1}, 4)  # which tells nothing
    assert counters.finish().reductions == row.reductions


def test_a_term_counts_only_in_the_steps_that_give_it():
    counters = EpisodeCounters()
    counters.begin({"bonus": 50})
    counters.observe({"bonus": 2})
    counters.observe({})
    assert counters.current() == {"bonus": 0}
    counters.observe({"bonus": 3})
    assert (counters.current(), counters.finish()) == ({"bonus": 3}, {"bonus": 5})


def test_a_monitors_declaration_wins_over_the_name():
    monitor, counters = rs.Monitor(), EpisodeCounters()
    monitor.declare("dirt", reduce="mean")
    monitor.set("reward", 2)
    counters.observe({"monitor": monitor})
    counters.observe({"monitor": monitor})
    row = counters.finish()
    assert (row["reward"], row.reductions) == (2, {"dirt": "mean", "reward": "last"})


def test_a_curve_that_began_without_its_reduction_is_called_mixed(tmp_path):
    labels = []
    for counters in ({"bonus": 0}, CounterRow({"bonus": 5}, {"bonus": "sum"})):
        with rs.get_logger("rollscope", tmp_path, "run") as logger:
            logger.log_episode(1, 1, 1, True, counters)
        labels.append(label(only_run(tmp_path), "bonus"))
    assert labels == ["reduction unknown", "mixed reductions"]
    assert reduction_label([(only_run(tmp_path), "episode/return")]) == ("", "")

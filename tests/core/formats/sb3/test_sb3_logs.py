"""What Stable-Baselines3 and RL Zoo log."""

from collections import OrderedDict

import gymnasium
import numpy as np
import pytest
import yaml
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor, ResultsWriter, load_results

from rollscope.core.runs import StepUnit
from support.live import Live, age
from support.points import append, only_run, points, write_files

HEADER = '#{"t_start": 1700000000.0, "env_id": "CartPole-v1"}\nr,l,t\r\n'


@pytest.mark.slow
def test_a_training_is_one_run_with_each_curve_once(tmp_path):
    environments = make_vec_env("CartPole-v1", 2, seed=0, monitor_dir=str(tmp_path))
    model = PPO("MlpPolicy", environments, n_steps=64, n_epochs=1, seed=0, device="cpu")
    model.set_logger(configure(str(tmp_path), ["csv", "json", "tensorboard"]))
    evaluation = EvalCallback(Monitor(gymnasium.make("CartPole-v1")), eval_freq=64, log_path=str(tmp_path), verbose=0)
    live = Live(tmp_path)
    for done in 128, 256:
        model.learn(128, evaluation, reset_num_timesteps=False)
        assert live.run().series["rollout/ep_rew_mean"].steps.tolist() == list(range(128, done + 1, 128))
    model.logger.close()
    environments.close()

    run, episodes = live.run(), load_results(str(tmp_path))
    assert points(run)["monitor/r"] == list(zip(episodes.l.cumsum(), episodes.r, strict=True))
    assert run.series["eval/mean_reward"].steps.tolist() == [128, 256]
    assert {series.step_unit for series in run.series.values()} == {StepUnit.ENV_STEP}
    assert (run.hparams, run.problems, [*run.step_maps]) == ({"env_id": "CartPole-v1"}, (), [StepUnit.VECTOR_STEP])
    (events,) = tmp_path.glob("events*")
    assert only_run(events).series["time/fps"].step_unit == StepUnit.ENV_STEP
    means = np.mean(evaluation.evaluations_results, axis=1).tolist()
    assert only_run(tmp_path / "evaluations.npz").series["eval/mean_reward"].values.tolist() == means


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_progress_gains_columns(tmp_path, kind):
    logger, live = configure(str(tmp_path), [kind]), Live(tmp_path)
    expected = {}
    for step in range(1, 60):
        logger.record("time/total_timesteps", step)
        logger.record("note", 'say "a, b"')
        for tag in ["a", "b", "c"][: 1 + step // 25]:
            logger.record(tag, step / 4)
            expected.setdefault(tag, []).append((step, step / 4))
        logger.dump(step)
        if step % 12 == 1:
            assert (points(live.run()), live.run().problems) == (expected, ())
    logger.close()


def test_a_late_row_of_another_environment_is_sorted_in(tmp_path):
    first, second = (ResultsWriter(str(tmp_path / name), {"t_start": 1.7e9}, extra_keys=("won",)) for name in "01")
    live = Live(tmp_path)
    assert points(live.run()) == {}
    first.write_row({"r": 1.0, "l": 10, "t": 5.0, "won": True})
    assert points(live.run())["monitor/r"] == [(10, 1)]
    second.write_row({"r": 2.0, "l": 3, "t": 4.0, "won": False})
    assert points(live.run())["monitor/r"] == [(3, 2), (13, 1)]
    second.write_row({"r": 3.0, "l": 7, "t": 6.0, "won": True})
    assert points(live.run())["monitor/won"] == [(3, 0), (13, 1), (20, 1)]
    assert live.run().series["monitor/r"].wall_times.tolist() == [1.7e9 + 4, 1.7e9 + 5, 1.7e9 + 6]
    first.close()
    second.close()


def test_a_monitor_that_appends_keeps_the_order_and_one_that_starts_anew_replaces(tmp_path):
    live = Live(tmp_path)
    for override, returns in (False, [1]), (False, [1, 2]), (True, [3]):
        writer = ResultsWriter(str(tmp_path), {"t_start": 1.7e9}, override_existing=override)
        writer.write_row({"r": returns[-1], "l": 10, "t": 9.0 - returns[-1]})
        writer.close()
        assert live.run().series["monitor/r"].values.tolist() == returns


def test_a_lone_monitor_maps_episodes_to_steps(tmp_path):
    write_files(tmp_path, {"monitor.csv": HEADER + "1,10,0.1\r\n2,30,0.2\r\n"})
    live = Live(tmp_path)
    append(tmp_path / "monitor.csv", "3,5,0.3\r\n4,1")
    steps = [live.run().convert_step(episode, StepUnit.EPISODE, StepUnit.ENV_STEP) for episode in range(4)]
    assert steps == [10, 40, 45, None]


@pytest.mark.parametrize(
    "start", [HEADER + "1,10,0.12,30,0.2\r\n", HEADER[:-2] + "-1,10,0.1\r\n", HEADER + "x,1,0\r\n"]
)
def test_damaged_rows_add_nothing_to_the_step(tmp_path, start):
    write_files(tmp_path, {"monitor.csv": start + "3,5,0.3\r\n4,6,0.4\r\n"})
    run = only_run(tmp_path)
    assert (points(run)["monitor/r"], len(run.problems)) == ([(5, 3), (11, 4)], 1)


def test_half_written_evaluations_complete_later(tmp_path):
    file = tmp_path / "evaluations.npz"
    np.savez(file, timesteps=[100], results=[[1.0, 3.0]], ep_lengths=[[5, 7]], extra=np.array([print], object))
    whole = file.read_bytes()
    file.write_bytes(whole[:200])
    live = Live(tmp_path)
    assert live.runs() == []
    age(tmp_path)
    assert "not a whole npz" in live.run().problems[0].message
    append(file, whole[200:])
    assert points(live.run()) == {"eval/mean_ep_length": [(100, 6)], "eval/mean_reward": [(100, 2)]}


def test_rl_zoo_keeps_its_config_in_a_subfolder(tmp_path):
    files = {
        "0.monitor.csv": HEADER + "1,10,0.1\r\n",
        "CartPole-v1/args.yml": yaml.dump(OrderedDict(algo="ppo", n_timesteps=-1)),
        "CartPole-v1/config.yml": yaml.dump(OrderedDict(n_timesteps=1e5, policy_kwargs="dict(net_arch=[16])")),
    }
    write_files(tmp_path / "ppo" / "CartPole-v1_1", files)
    run = only_run(tmp_path)
    assert run.name == "ppo/CartPole-v1_1"
    assert run.hparams == {
        "algo": "ppo",
        "env_id": "CartPole-v1",
        "n_timesteps": 1e5,
        "policy_kwargs": "dict(net_arch=[16])",
    }

"""With the real Stable-Baselines3, and a loop that logs as CleanRL's scripts do."""

import copy

import ale_py
import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.atari_wrappers import AtariWrapper, MaxAndSkipEnv
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
from torch.utils.tensorboard import SummaryWriter

import rollscope as rs
from rollscope.core.episodes.points import row_of_point
from rollscope.core.formats.episode_log.records import read_trace
from rollscope.core.formats.video.writing import video_writer
from rollscope.core.runs.tags import return_tag
from support.recorded import all_repeat, listed, play, table_of


def single_file_training(folder, line, mode="SameStep", first_only=False):
    """Gives the weights, and the actions of the episode behind each logged point."""

    def make_env(index):
        env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1", max_episode_steps=14))
        env = gym.wrappers.NormalizeReward(gym.wrappers.NormalizeObservation(env))
        return rs.EpisodeRecorder(env, folder) if line == "each" or (line, index) == ("first", 0) else env

    torch.manual_seed(1)
    np.random.seed(1)
    envs = gym.vector.SyncVectorEnv([lambda index=index: make_env(index) for index in range(3)], autoreset_mode=mode)
    envs = rs.EpisodeRecorder(envs, folder / "episodes") if line == "around" else envs
    actor, writer = torch.nn.Linear(4, 2), SummaryWriter(folder)
    observations, taken, behind = envs.reset(seed=1)[0], [], []
    for step in range(3, 300, 3):
        policy = torch.distributions.Categorical(logits=actor(torch.Tensor(observations)))
        taken.append(policy.sample())
        observations, rewards, _, _, infos = envs.step(taken[-1].numpy())
        (policy.log_prob(taken[-1]) @ torch.Tensor(rewards * np.random.random(3))).backward()
        actor.weight.data += 1e-5 * actor.weight.grad
        infos = infos.get("final_info", infos)
        for index in np.flatnonzero(infos.get("_episode", []))[: 1 if first_only else None]:
            writer.add_scalar("charts/episodic_return", infos["episode"]["r"][index], step)
            writer.add_scalar("charts/episodic_length", infos["episode"]["l"][index], step)
            behind.append((index, [int(each[index]) for each in taken[-int(infos["episode"]["l"][index]) :]]))
    if line == "each":
        play(make_env(0), 2)  # the evaluation after training
    writer.close()
    return actor.weight.data, behind


@pytest.mark.parametrize(
    ("line", "mode", "first_only"),
    [
        ("around", "SameStep", False),
        ("around", "NextStep", True),
        ("each", "SameStep", True),
        ("each", "NextStep", False),
        ("first", "SameStep", False),
    ],
)
def test_each_of_cleanrls_points_is_its_very_episode(tmp_path, line, mode, first_only):
    weights, behind = single_file_training(tmp_path / "runs" / "one", line, mode, first_only)
    assert torch.equal(weights, single_file_training(tmp_path / "without", None, mode)[0])
    (run,) = rs.load(tmp_path / "runs")
    table = table_of(run)
    assert "episode/return" not in run.series
    assert len(listed(run, "eval")) == (2 if line == "each" else 0)
    assert first_only or table.logged == len(behind)
    found = [table.kept(row_of_point(run, table, "charts/episodic_return", at)) for at in range(len(behind))]
    assert [kept and read_trace(kept.file, kept.offset).actions for kept in found] == [
        actions if line != "first" or index == 0 else None for index, actions in behind
    ]


class Ends(BaseCallback):
    def __init__(self):
        super().__init__()
        self.played = []

    def _on_step(self):
        ended = (info["episode"] for info in self.locals["infos"] if "episode" in info)
        self.played += [(self.num_timesteps, each["l"], each["r"]) for each in ended]
        return True


def recorded(folder, copies=3, **options):
    return make_vec_env(
        "CartPole-v1", copies, 0, wrapper_class=rs.EpisodeRecorder, wrapper_kwargs={"folder": folder}, **options
    )


def agent(env, log=None):
    return A2C("MlpPolicy", env, n_steps=20, policy_kwargs={"net_arch": [4]}, seed=0, tensorboard_log=log, device="cpu")


def learn(model, steps, *callbacks, **options):
    model.learn(steps, [ends := Ends(), *callbacks], log_interval=1, **options)
    model.logger.close()
    return ends.played


@pytest.mark.slow
def test_subprocesses_share_a_folder_and_change_nothing(tmp_path):
    envs = recorded(tmp_path, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})
    played = learn(model := agent(VecNormalize(envs)), 300)
    envs.close()
    learn(without := agent(VecNormalize(make_vec_env("CartPole-v1", 3, 0))), 300)
    assert np.array_equal(model.policy.parameters_to_vector(), without.policy.parameters_to_vector())
    (run,) = rs.load(tmp_path)
    assert sorted(listed(run)) == sorted(played)
    assert all_repeat(run)


def test_with_monitor_files_each_row_has_its_episode(tmp_path):
    learn(model := agent(recorded(tmp_path / "episodes", monitor_dir=tmp_path), tmp_path), 300)
    model.env.close()
    (run,) = rs.load(tmp_path)
    curve = run.series["monitor/r"]
    assert listed(run) == list(zip(curve.steps, curve.values, curve.values, strict=True))
    assert all_repeat(run)


@pytest.mark.parametrize("monitored", [False, True])
def test_an_evaluation_environment_is_told_apart(tmp_path, monitored):
    model = agent(recorded(tmp_path, monitor_dir=tmp_path if monitored else None), tmp_path)
    evaluate_policy(model, other := recorded(tmp_path, 1), 1)
    played = learn(model, 420, EvalCallback(other, n_eval_episodes=2, eval_freq=50, verbose=0))
    model.env.close()
    (run,) = rs.load(tmp_path)
    assert return_tag(run) == "rollout/ep_rew_mean"
    assert len(listed(run)) == len(played)
    assert monitored or listed(run) == played
    assert [step for step, _, _ in listed(run, "eval")] == [0, 150, 150, 300, 300]


@pytest.mark.parametrize("log", ["", "tensorboard"])
def test_each_learn_has_its_own_episodes(tmp_path, log):
    model = agent(recorded(tmp_path / "episodes"), tmp_path / log)
    first, second = learn(model, 240), learn(model, 240)
    second += learn(model, 240, reset_num_timesteps=False)
    assert {run.path.name: listed(run) for run in rs.load(tmp_path)} == {"A2C_1": first, "A2C_2": second}


@pytest.mark.parametrize("same_folder", [False, True])
def test_a_resumed_script_lies_on_its_steps(tmp_path, same_folder):
    first = learn(model := agent(recorded(tmp_path / "first"), tmp_path / "first"), 240)
    model.save(tmp_path / "model.zip")
    folder = tmp_path / ("first" if same_folder else "second")
    model = A2C.load(tmp_path / "model.zip", recorded(folder), tensorboard_log=folder)
    second = learn(model, 240, reset_num_timesteps=False)
    (run,) = rs.load(folder)
    assert listed(run) == (first + second if same_folder else second)
    assert not run.problems


def shaped(env):
    return gym.wrappers.TransformReward(gym.wrappers.TimeLimit(env, 15), lambda reward: reward / 4 - 1)


def cartpole():
    return gym.make("CartPole-v1")


def pong():
    gym.register_envs(ale_py)
    return gym.make("ALE/Pong-v5", frameskip=1, max_num_frames_per_episode=90)


def logged_episodes(env, folder, count):
    with SummaryWriter(folder) as writer:
        for step, length, earned in (played := play(env, count)):
            writer.add_scalar("charts/episodic_return", earned, step)
            writer.add_scalar("charts/episodic_length", length, step)
    return played


@pytest.mark.parametrize(
    ("make", "wrap", "counted"),
    [
        (cartpole, shaped, False),
        (cartpole, shaped, True),
        pytest.param(pong, gym.wrappers.AtariPreprocessing, True, marks=pytest.mark.slow),
    ],
)
def test_beneath_wrappers_it_lists_the_episodes_that_the_learner_had(tmp_path, make, wrap, counted):
    env = wrap(rs.EpisodeRecorder(make(), tmp_path, repeats=True))
    played = logged_episodes(gym.wrappers.RecordEpisodeStatistics(env) if counted else env, tmp_path, 2)
    (run,) = rs.load(tmp_path)
    assert (listed(run), run.problems) == (played, ())
    assert all_repeat(run)


def test_a_copy_of_its_wrappers_records_nothing_and_it_still_records_when_used_without_them(tmp_path):
    env = shaped(recorder := rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path, repeats=True))
    played = play(env, 2)
    assert play(copy.deepcopy(env), 2) == played
    played += play(recorder, 2) + play(env, 2)
    assert [each[1:] for each in listed(*rs.load(tmp_path))] == [each[1:] for each in played]


@pytest.mark.parametrize(
    ("make", "wrap", "inside"),
    [
        (cartpole, MaxAndSkipEnv, True),
        pytest.param(pong, lambda env: AtariWrapper(env, screen_size=4), False, marks=pytest.mark.slow),
    ],
)
def test_a_monitor_beneath_a_frame_skip_lies_on_the_steps_of_training(tmp_path, make, wrap, inside):
    def wrapped(env):
        recorder = rs.EpisodeRecorder(env if inside else wrap(env), tmp_path, repeats=True)
        return wrap(recorder) if inside else recorder

    model = agent(make_vec_env(make, 1, 0, monitor_dir=tmp_path, wrapper_class=wrapped), tmp_path)
    played = learn(model, 80)
    model.env.close()
    (run,) = rs.load(tmp_path)
    assert (listed(run), run.problems) == (played, ())
    assert run.series["monitor/r"].steps.tolist() == [step for step, _, _ in played]


def test_a_filmed_evaluation_is_listed_once(tmp_path):
    folder = tmp_path / "runs" / "CartPole-v1__dqn__1__1700000000"
    logged_episodes(rs.EpisodeRecorder(gym.make("CartPole-v1"), folder, repeats=True), folder, 3)
    with SummaryWriter(folder) as writer:
        writer.add_scalar("charts/SPS", 1, 500)
    played = play(rs.EpisodeRecorder(gym.make("CartPole-v1"), folder, repeats=True), 3, seed=1)
    for number in 0, 2:
        file = tmp_path / "videos" / f"{folder.name}-eval" / f"rl-video-episode-{number}.mp4"
        file.parent.mkdir(parents=True, exist_ok=True)
        with video_writer(file, 30) as video:
            for _ in range(played[number][1] + 1):
                video.add(np.zeros((16, 16, 3), np.uint8))
    table = table_of(*rs.load(tmp_path))
    assert (len(table), table.logged, sorted(table.videos)) == (6, 3, [3, 5])

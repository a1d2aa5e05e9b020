"""Forks of real Stable-Baselines3 models, against the library's own `load` and `learn`."""

import pickle
import shlex
import threading

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib as contrib
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.policies.registry import playable_checkpoints, saved_policy
from rollscope.core.runs import Parent, Status
from rollscope.core.sb3_fork.origin import Sb3Origin
from rollscope.core.training.jobs.command_line import command_for
from rollscope.core.training.jobs.job import fork_job, resume_job
from rollscope.core.training.loop import execute
from support.sb3_models import BRIEF, assert_plays_as, played, predicted, small

POLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
REPLAY = {"buffer_size": 200, "learning_starts": 16, "batch_size": 8, "train_freq": 8}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*truncated mini-batch")]


class Masked(gym.Wrapper):
    def action_masks(self):
        return np.array([True, self.unwrapped.state[2] > -0.05])


def parent(folder, algorithm, env, steps=64, **settings):
    """As a user saves one at the end."""
    model = small(algorithm, env, **settings).learn(steps)
    folder /= "project/parent"  # so deep that the search for its run stays out of other tests' folders
    folder.mkdir(parents=True)
    model.save(folder / "model.zip")
    if hasattr(model, "replay_buffer"):
        model.save_replay_buffer(folder / "buffer.pkl")
    return folder / "model.zip"


def fork(model, steps, env=POLE, out=None, **settings):
    job = fork_job(model, out, steps, {"checkpoint_every": 0, **settings}, trust=True, env=env)
    assert execute(job, threading.Event()) is Status.FINISHED
    return rs.load(job.folder, cache=False)[0]


def last(run):
    return run.checkpoints[-1].file


def beside(run, kind):
    return pickle.loads(next(last(run).parent.glob(f"*_{kind}_*.pkl")).read_bytes())


def assert_same_weights(ours, theirs):
    torch.testing.assert_close(ours.policy.state_dict(), theirs.policy.state_dict(), rtol=0, atol=0)


NOISE = {"action_noise": OrnsteinUhlenbeckActionNoise(np.zeros(1), np.full(1, 0.3))}
ALGORITHMS = [
    (sb3.PPO, POLE, BRIEF),
    (sb3.A2C, POLE, {"n_steps": 8}),
    (sb3.DQN, POLE, REPLAY | {"target_update_interval": 20}),
    (sb3.SAC, PENDULUM, REPLAY),
    (sb3.TD3, PENDULUM, REPLAY | NOISE),
    (contrib.QRDQN, POLE, REPLAY),
    (contrib.TQC, PENDULUM, REPLAY),
    (contrib.CrossQ, PENDULUM, REPLAY),
    (contrib.TRPO, POLE, {"n_steps": 32, "batch_size": 32, "n_critic_updates": 1}),
    (contrib.RecurrentPPO, POLE, BRIEF | {"policy": "MlpLstmPolicy"}),
    (contrib.MaskablePPO, lambda: Masked(gym.make(POLE)), BRIEF),
]


@pytest.mark.parametrize(("algorithm", "env", "settings"), ALGORITHMS, ids=[each[0].__name__ for each in ALGORITHMS])
def test_a_fork_learns_bit_for_bit_what_load_and_learn_do(tmp_path, algorithm, env, settings):
    model = parent(tmp_path, algorithm, make_vec_env(env), **settings)
    run = fork(model, 128, env, learning_rate=2e-3, gamma=0.9)

    expected = algorithm.load(model, make_vec_env(env), learning_rate=2e-3, gamma=0.9)
    if "buffer_size" in settings:
        expected.load_replay_buffer(model.with_name("buffer.pkl"))
    expected.learn(64, reset_num_timesteps=False)
    child = algorithm.load(last(run))
    assert_same_weights(child, expected)
    assert (child.num_timesteps, child.gamma) == (128, 0.9)
    optimizers = [state for name, state in child.get_parameters().items() if "optimizer" in name]
    assert {group["lr"] for state in optimizers for group in state["param_groups"]} == {2e-3}


def test_ars_goes_on_from_its_weights_which_loading_would_zero(tmp_path):
    model = parent(tmp_path, contrib.ARS, make_vec_env(POLE), n_delta=2, zero_policy=True)
    trained = contrib.ARS.load(model)
    run = fork(model, trained.num_timesteps + 1, learning_rate=0, n_delta=3)
    assert any(weights.any() for weights in trained.policy.parameters())
    assert_same_weights(contrib.ARS.load(last(run)), trained)


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """A run with two environments, stacked and normalised frames, and both usual callbacks."""
    folder = tmp_path_factory.mktemp("logs") / "ppo"
    env = VecFrameStack(VecNormalize(make_vec_env(POLE, 2, monitor_dir=folder)), 2)
    model = small(sb3.PPO, env, learning_rate=lambda left: left * 1e-3, **BRIEF)
    model.set_logger(configure(str(folder), ["csv"]))
    evaluation = EvalCallback(VecFrameStack(VecNormalize(make_vec_env(POLE)), 2), eval_freq=32, n_eval_episodes=1)
    model.learn(256, [CheckpointCallback(32, folder / "checkpoints", save_vecnormalize=True), evaluation])
    env.close()
    return rs.load(folder, cache=False)[0]


def test_the_child_branches_from_its_parent_with_its_normaliser_and_can_be_played_resumed_and_forked(logged, tmp_path):
    source = logged.checkpoints[1].file
    run = fork(source, None, None, tmp_path / "child", wrappers="VecFrameStack(2)", n_steps=8, checkpoint_every=64)

    def stacked(normalizer, count):
        return VecFrameStack(VecNormalize.load(normalizer, make_vec_env(POLE, count)), 2)

    expected = sb3.PPO.load(source, stacked(source.with_name("rl_model_vecnormalize_128_steps.pkl"), 2), n_steps=8)
    assert_same_weights(sb3.PPO.load(last(run)), expected.learn(128, reset_num_timesteps=False))
    assert (run.parent, [each.step for each in run.checkpoints]) == (Parent(logged.id, 128), [192, 256])
    tags = {"rollout/ep_rew_mean", "train/loss", "monitor/r", "eval/mean_reward"}
    assert tags <= run.series.keys() & logged.series.keys()
    assert list(run.series["rollout/ep_rew_mean"].steps) == list(range(144, 257, 16))
    assert list(run.series["eval/mean_reward"].steps) == [192, 256]

    lengths = run.series["monitor/l"]
    trained = [each for each in rs.episodes(run) if each.tag == "train"]
    assert [(each.step, each.length) for each in trained] == list(zip(lengths.steps, lengths.values, strict=True))
    assert run.checkpoints[0].parameters == logged.checkpoints[0].parameters
    assert playable_checkpoints(run) == list(run.checkpoints)
    frozen = stacked(last(run).with_name("model_vecnormalize_256_steps.pkl"), 1)
    frozen.venv.training = frozen.venv.norm_reward = False
    for checkpoint in last(run), last(run).parent:
        assert_plays_as(played(saved_policy(checkpoint).trusted()), predicted(expected, frozen))

    with pytest.raises(InputError, match=r"pickled code.*--trust"):
        rs.resume(run, 320)
    run = rs.resume(run, 320, trust=True)
    assert beside(run, "vecnormalize").ret_rms.count == pytest.approx(320, abs=0.1)
    assert run.series["train/learning_rate"].values[-1] == pytest.approx(1e-3 * (1 - 304 / 320))

    grandchild = fork(run.checkpoints[0], None, None, gamma=0.5, learning_rate=0.01)
    assert (grandchild.parent, last(grandchild).name) == (Parent(run.id, 192), "model_320_steps.zip")
    assert beside(grandchild, "vecnormalize").gamma == 0.5
    assert set(grandchild.series["train/learning_rate"].values.round(6)) == {0.01}


def test_a_setting_that_is_off_reads_none_and_one_that_is_kept_reads_auto(logged):
    settings = Sb3Origin.read(logged.checkpoints[1].file, logged).settings
    texts = [settings[name].format(settings[name].default) for name in ("target_kl", "clip_range_vf", "learning_rate")]
    assert texts == ["none", "none", "auto"]


def test_schedules_keep_their_end_or_stretch_and_say_so(logged):
    source, wrappers = logged.checkpoints[1].file, {"wrappers": "VecFrameStack(2)"}
    short = fork(source, 192, None, eval_every=0, **wrappers)
    assert short.series["train/learning_rate"].values[0] == pytest.approx(1e-3 * (1 - 160 / 256))
    (warning,) = fork_job(source, None, 512, wrappers).warnings
    assert "learning_rate stretches from 256 to 512 steps, so it goes back from 50% to 25%" in warning


def test_exploration_does_not_rise_again_in_a_longer_fork(tmp_path):
    model = parent(tmp_path, sb3.DQN, POLE, exploration_fraction=0.9, **REPLAY)
    run = fork(model, 256)
    assert set(run.series["rollout/exploration_rate"].values.round(6)) == {0.05}
    assert sb3.DQN.load(last(fork(model, 72, exploration_final_eps=0.5))).exploration_rate == 0.5


@pytest.mark.parametrize(("before", "after"), [("auto", 0.2), (0.1, 0.2), (0.2, "auto")])
def test_a_changed_entropy_weight_is_the_one_that_trains(tmp_path, before, after):
    run = fork(parent(tmp_path, sb3.SAC, PENDULUM, ent_coef=before, **REPLAY), 80, PENDULUM, ent_coef=after)
    child = sb3.SAC.load(last(run))
    weight = child.log_ent_coef.exp() if after == "auto" else child.ent_coef_tensor
    assert child.ent_coef == after
    assert weight.item() == pytest.approx(0.2, rel=0.01)
    assert (weight.item() != pytest.approx(0.2)) == (after == "auto")


def test_its_own_replay_buffer_is_carried_with_the_new_discount_and_no_other(tmp_path):
    model = parent(tmp_path, sb3.DQN, POLE, n_steps=3, **REPLAY)
    buffer = beside(fork(model, 80, gamma=0.5, train_freq=2), "replay_buffer")
    assert (buffer.pos, buffer.gamma) == (80, 0.5)
    with pytest.raises(InputError, match="set replay_buffer=none"):
        fork(model, 80, buffer_size=500)

    small(sb3.DQN, POLE, seed=1, **REPLAY).learn(64).save_replay_buffer(model.with_name("buffer.pkl"))
    with pytest.warns(UserWarning, match=r"buffer.pkl cannot be shown to be its.*collects 16 steps before"):
        run = rs.fork(model, steps=72, env=POLE, trust=True, buffer_size=500)
    assert (beside(run, "replay_buffer").pos, beside(run, "replay_buffer").buffer_size) == (8, 500)
    assert_same_weights(sb3.DQN.load(last(run)), sb3.DQN.load(model))
    assert "empty replay buffer" in run.problems[0].message


def test_older_buffers_give_way_to_the_disk_budget(tmp_path):
    run = fork(parent(tmp_path, sb3.DQN, POLE, **REPLAY), 96, checkpoint_every=16, replay_disk_gb=0)
    assert [file.name for file in run.path.glob("*/*.pkl")] == ["model_replay_buffer_96_steps.pkl"]
    assert "lost its replay buffer" in fork_job(run.checkpoints[0]).warnings[0]


def test_a_stopped_fork_resumes_with_its_changes_and_without_its_parent(tmp_path):
    model = parent(tmp_path, sb3.DQN, POLE, **REPLAY)
    job, stop = fork_job(model, None, 128, {"batch_size": 4}, trust=True, env=POLE), threading.Event()

    class StopsAtOnce:
        def report(self, *_):
            stop.set()

    assert execute(job, stop, StopsAtOnce()) is Status.STOPPED
    model.unlink()
    assert execute(resume_job(job.folder, trust=True), threading.Event()) is Status.FINISHED
    run = rs.load(job.folder, cache=False)[0]
    assert (run.checkpoints[0].step, beside(run, "replay_buffer").pos, sb3.DQN.load(last(run)).batch_size) == (
        72,
        128,
        4,
    )


@pytest.mark.parametrize(
    ("how", "refusal"),
    [
        ({"lr": 1}, "no setting 'lr': did you mean learning_rate"),
        ({"policy_kwargs.net_arch": "[4]"}, "cannot change policy_kwargs.net_arch"),
        ({"use_sde": True}, "cannot change use_sde"),
        ({"gamma": 2}, "gamma must be"),
        ({"batch_size": 1}, "at least 2"),
        ({"steps": 64}, "at step 128 already"),
        ({"trust": False}, "Allow that with --trust"),
        ({"wrappers": ""}, "--wrapper"),
        ({"env": PENDULUM}, "Pendulum"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(logged, tmp_path, how, refusal):
    with pytest.raises(InputError, match=refusal):
        rs.fork(logged.checkpoints[1], tmp_path / "child", **{"trust": True, "wrappers": "VecFrameStack(2)"} | how)
    assert not (tmp_path / "child").exists()


def test_a_lost_normaliser_or_an_unnamed_environment_is_refused_with_the_way_forward(tmp_path):
    model = parent(tmp_path, sb3.PPO, VecNormalize(make_vec_env(POLE)), **BRIEF)
    with pytest.raises(InputError, match=r"name one \(--env\)"):
        fork(model, 128, None)
    with pytest.raises(InputError, match=r"--normalizer.*fork it anyway \(--inexact\)"):
        fork(model, 128)
    assert "trains without the VecNormalize" in fork(model, 80, inexact=True).problems[0].message


def test_a_zip_that_was_overwritten_meanwhile_is_refused(tmp_path):
    job = fork_job(model := parent(tmp_path, sb3.PPO, POLE, **BRIEF), None, 128, trust=True, env=POLE)
    sb3.PPO.load(model, gym.make(POLE)).learn(16, reset_num_timesteps=False).save(model)
    with pytest.raises(InputError, match="has been overwritten"):
        execute(job, threading.Event())


def test_the_command_forks_and_its_copy_repeats_it(tmp_path):
    model, out = parent(tmp_path, sb3.PPO, POLE, **BRIEF), tmp_path / "child"
    words = [model, "--trust", "--env", POLE, "--steps", 96, "--set", "clip_range=0.1", "--out", out]
    assert not run_command("fork", list(map(str, words)))
    assert not run_command("fork", shlex.split(command_for(out, tmp_path / "again"))[2:])
    child, again = (sb3.PPO.load(last(rs.load(folder)[0])) for folder in (out, tmp_path / "again"))
    assert child.clip_range(1) == 0.1
    assert_same_weights(child, again)


@pytest.mark.parametrize("method", [None, lambda self, fraction: None])
def test_a_library_that_changed_an_overridden_method_is_refused(tmp_path, monkeypatch, method):
    model = parent(tmp_path, sb3.A2C, POLE, 8, n_steps=8)
    monkeypatch.setattr(sb3.A2C, "_update_current_progress_remaining", method)
    with pytest.raises(InputError, match=r"has changed A2C\._update_current_progress_remaining"):
        fork(model, 16)


def test_a_fork_that_sees_images_evaluates_on_them_as_it_trains(tmp_path):
    env = "Rollscope/FactoryImage-v0"
    (folder := tmp_path / "project/parent").mkdir(parents=True)
    sb3.A2C("MlpPolicy", gym.make(env), n_steps=8, policy_kwargs={"net_arch": [4]}).learn(8).save(folder / "model.zip")
    run = fork(folder / "model.zip", 24, env, eval_every=16, eval_episodes=1)
    assert len(run.series["eval/mean_reward"].values) == 1

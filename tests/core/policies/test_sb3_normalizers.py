import json

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import ARS
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.episodes.comparison import ComparedEpisode
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode, saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import before_and_after, roll_out
from rollscope.core.policies.what_if import what_if
from support.sb3_models import BRIEF, assert_plays_as, played, predicted, small

ENVS = {PPO: "Pendulum-v1", SAC: "Pendulum-v1", DQN: "CartPole-v1"}
EVERY_KIND = pytest.mark.parametrize("algorithm", ENVS)


def train(folder, algorithm=PPO, name="m", seed=0, normalize=True, env=None, **options):
    """Gives NAME_32_steps.zip and NAME_64_steps.zip with their statistics, and NAME.zip with stats.pkl."""
    env = make_vec_env(env or ENVS[algorithm], 2, seed)
    env = VecNormalize(env, **options) if normalize else env
    model = small(algorithm, env, seed=seed, **BRIEF if algorithm is PPO else {"buffer_size": 100})
    model.learn(96, CheckpointCallback(16, folder, name, save_vecnormalize=True))
    for last in folder.glob(f"{name}_*96_steps.*"):
        last.unlink()
    model.save(folder / f"{name}.zip")
    if normalize:
        env.save(folder / "stats.pkl")


def found(file):
    """The normaliser's name, and whether it plays without being asked twice."""
    policy = saved_policy(file, env="Any-v0")
    return policy.normalizer_file and policy.normalizer_file.name, not policy.mismatches


class Unbounded(gym.Wrapper):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))


def forget(folder, pattern):
    for file in folder.glob(pattern):
        file.unlink()


def in_the_library(algorithm, model, statistics):
    env = VecNormalize.load(statistics, make_vec_env(ENVS.get(algorithm, "Pendulum-v1")))
    env.training = env.norm_reward = False
    return predicted(algorithm.load(model, device="cpu"), env)


@EVERY_KIND
def test_each_checkpoint_plays_with_the_statistics_of_its_step(tmp_path, algorithm):
    train(tmp_path, algorithm)
    (tmp_path / "m_vecnormalize_64_steps.pkl").rename(tmp_path / "renamed.pkl")
    own = {"m_32_steps.zip": "m_vecnormalize_32_steps.pkl", "m_64_steps.zip": "renamed.pkl", "m.zip": "stats.pkl"}
    assert {name: found(tmp_path / name) for name in own} == {name: (file, True) for name, file in own.items()}
    signals = played(saved_policy(tmp_path / "m_64_steps.zip", env=ENVS[algorithm]))
    assert_plays_as(signals, in_the_library(algorithm, tmp_path / "m_64_steps.zip", tmp_path / "renamed.pkl"))
    assert (signals.details["inexact"], signals.details["warnings"]) == (False, [])


@EVERY_KIND
def test_the_final_statistics_are_not_given_to_an_early_checkpoint(tmp_path, algorithm):
    train(tmp_path, algorithm)
    forget(tmp_path, "*_steps.pkl")
    policy = saved_policy(tmp_path / "m_32_steps.zip", env=ENVS[algorithm]).trusted()
    with pytest.raises(InputError, match=r"of step 32 .*stats.pkl holds those of step 96.*--normalizer.*--inexact"):
        roll_out(policy)
    for chosen in policy.with_normalizer(tmp_path / "stats.pkl"), policy.inexact():
        chosen.check_allowed(chosen.mismatches)
        assert "statistics of step 96 (stats.pkl)" in chosen.warnings[0]


@pytest.mark.parametrize(
    ("algorithm", "env"), [(PPO, None), (SAC, None), (SAC, "Hopper-v5"), (DQN, "MountainCar-v0"), (DQN, "Acrobot-v1")]
)
def test_the_zip_tells_whether_it_misses_a_normaliser(tmp_path, algorithm, env):
    train(tmp_path, algorithm, env=env)
    train(tmp_path, algorithm, "plain", normalize=False, env=env)
    assert [found(tmp_path / name) for name in ("plain.zip", "plain_32_steps.zip")] == [(None, True)] * 2
    forget(tmp_path, "*.pkl")
    assert [found(tmp_path / name) for name in ("m.zip", "m_32_steps.zip")] == [(None, False)] * 2
    assert found(tmp_path / "plain.zip") == (None, True)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_environment_tells_where_the_zip_does_not(tmp_path, normalize):
    env = make_vec_env("CartPole-v1", seed=0, wrapper_class=Unbounded)
    small(DQN, VecNormalize(env) if normalize else env, buffer_size=9).learn(40).save(tmp_path / "m.zip")
    policy = saved_policy(tmp_path / "m.zip", env="CartPole-v1").with_wrappers([f"{__name__}.Unbounded"], typed=True)
    assert not policy.mismatches
    assert played(policy.inexact()).details["inexact"] == normalize


@EVERY_KIND
def test_a_neighbours_statistics_of_the_same_step_are_not_taken(tmp_path, algorithm):
    train(tmp_path, algorithm, "first", seed=1)
    train(tmp_path, algorithm, "second", seed=2)
    forget(tmp_path, "first*.pkl")
    assert found(tmp_path / "second.zip") == ("stats.pkl", True)
    assert [found(tmp_path / name) for name in ("first.zip", "first_32_steps.zip")] == [(None, False)] * 2
    given = saved_policy(tmp_path / "first.zip", env="Any-v0").with_normalizer(tmp_path / "stats.pkl")
    assert "another training" in given.warnings[0]
    forget(tmp_path, "second*.zip")
    assert not found(tmp_path / "first.zip")[1]


@EVERY_KIND
def test_the_step_does_not_matter_where_only_rewards_are_normalised(tmp_path, algorithm):
    train(tmp_path, algorithm, norm_obs=False)
    forget(tmp_path, "*_steps.pkl")
    assert found(tmp_path / "m_32_steps.zip") == ("stats.pkl", True)


def test_statistics_beneath_a_frame_stack_are_verified(tmp_path):
    for seed in 0, 1:
        env = VecNormalize(make_vec_env("Pendulum-v1", seed=seed))
        small(PPO, VecFrameStack(env, 3), seed=seed, **BRIEF).learn(16).save(tmp_path / f"{seed}.zip")
        env.save(tmp_path / f"{'ba'[seed]}.pkl")
    assert [found(tmp_path / f"{seed}.zip") for seed in (0, 1)] == [("b.pkl", True), ("a.pkl", True)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["LinearPolicy", "MlpPolicy"])
def test_ars_plays_as_the_library_does(tmp_path, kind):
    env = VecNormalize(make_vec_env("Pendulum-v1", seed=0), norm_reward=False)
    ARS(kind, env, n_delta=1, zero_policy=False, seed=0).learn(1).save(tmp_path / "ars.zip")
    env.save(tmp_path / "vecnormalize.pkl")
    signals = played(saved_policy(tmp_path / "ars.zip", env="Pendulum-v1"))
    assert_plays_as(signals, in_the_library(ARS, tmp_path / "ars.zip", tmp_path / "vecnormalize.pkl"))
    assert not signals.details["inexact"]


@pytest.mark.slow
def test_every_question_is_refused_alike(tmp_path):
    train(tmp_path)
    exact = saved_policy(tmp_path / "m.zip", env="Pendulum-v1").trusted()
    signals = played(exact)
    forget(tmp_path, "*_steps.pkl")
    early = saved_policy(tmp_path / "m_32_steps.zip").as_when_it_played(signals.details).trusted()
    for ask in (
        lambda: before_and_after([exact, early], 0),
        lambda: what_if(early, signals, 1, {"": [0.0]}),
        lambda: predict_on_episode(early, signals),
        lambda: saliency(early, signals),
    ):
        with pytest.raises(InputError, match="--inexact"):
            ask()

    train(tmp_path, name="later", seed=3)
    with pytest.raises(InputError, match="overwritten"):
        played(exact)
    assert saved_policy(tmp_path / "m.zip").as_when_it_played(signals.details).mismatches[0].refusal


@pytest.mark.slow
def test_an_episode_with_other_statistics_is_labelled_wherever_it_shows(tmp_path, capsys):
    train(tmp_path)
    early, final = tmp_path / "m_32_steps.zip", tmp_path / "stats.pkl"
    arguments = [early, "--env", "Pendulum-v1", "--wrapper", "TimeLimit(3)", "--normalizer", final]
    run_command("rollout", [*map(str, arguments), "--out", str(tmp_path / "out"), "--trust", "--json"])
    said = capsys.readouterr()
    assert json.loads(said.out)["inexact"]
    assert "Inexact: it plays with the VecNormalize statistics of step 96" in said.err
    (run,) = rollscope.load(tmp_path / "out")
    (video,) = run.videos
    assert (video.tag, video.frames) == ("inexact rollout", 4)
    assert ComparedEpisode.of(run, video).title.endswith("inexact")
    again = saved_policy(early).as_when_it_played(details := read_signals(video.signals_file).details)
    assert (again.normalizer_file, again.warnings) == (final, details["warnings"])
    assert list(map(str, again.wrappers)) == ["TimeLimit(3)"]


@EVERY_KIND
def test_a_zip_without_the_private_attribute_is_not_taken_to_have_had_no_normaliser(tmp_path, algorithm):
    env = VecNormalize(make_vec_env(ENVS[algorithm]))
    model = small(algorithm, env, **BRIEF if algorithm is PPO else {"buffer_size": 100}).learn(16)
    model.save(tmp_path / "m.zip", exclude=["_last_original_obs"])
    with pytest.raises(InputError, match=r"m\.zip does not tell.*lacks _last_original_obs.*--normalizer.*--inexact"):
        roll_out(saved_policy(tmp_path / "m.zip", env=ENVS[algorithm]).trusted())
    env.save(tmp_path / "stats.pkl")
    assert found(tmp_path / "m.zip") == ("stats.pkl", True)

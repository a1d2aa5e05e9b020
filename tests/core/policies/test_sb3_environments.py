import json
from dataclasses import replace
from functools import partial, reduce

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import RescaleAction, TimeLimit
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.envs import InvalidActionEnvMultiDiscrete
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO, SAC
from stable_baselines3.common import atari_wrappers as atari
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import Progress
from rollscope.core.envs.limits import step_limit
from rollscope.core.envs.wrappers import Wrapper, parse_wrappers
from rollscope.core.formats.rollscope.signals_file import read_signals, write_signals
from rollscope.core.policies import checkpoint_run
from rollscope.core.policies.probing import _predictions, _saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.sb3.agent import Sb3Agent
from rollscope.core.policies.what_if import _branch
from support.policies import CORRIDOR
from support.sb3_models import BRIEF, assert_plays_as, played, predicted, sharpened, small


def saved(model, folder, env=None, wrappers=(), **zoo):
    model.save(folder / "model.zip")
    if zoo:
        (folder / "config.yml").write_text(json.dumps(zoo | {"env": env}))
    policy = saved_policy(folder / "model.zip", env=env)
    return policy.with_wrappers(wrappers, typed=True) if wrappers else policy


def test_a_model_of_rescaled_actions_is_refused_with_the_wrapper_that_makes_it_exact(tmp_path):
    env = make_vec_env("Pendulum-v1", wrapper_class=lambda env: RescaleAction(env, -1, 1))
    policy = saved(model := sharpened(small(PPO, env)), tmp_path, "Pendulum-v1")
    with pytest.raises(InputError, match=r"actions from -1 to 1, but Pendulum-v1 has -2 to 2") as refusal:
        played(policy)
    suggested = str(refusal.value).split('"')[1]
    assert_plays_as(played(policy.with_wrappers([suggested], typed=True)), predicted(model, env))
    anyway = played(policy.inexact()).details
    assert anyway["inexact"]
    assert "from -1 to 1" in anyway["warnings"][0]


def test_observations_that_a_wrapper_normalised_are_refused_with_and_without_it(tmp_path):
    policy = saved(small(PPO, gym.wrappers.NormalizeObservation(gym.make("Pendulum-v1"))), tmp_path, "Pendulum-v1")
    with pytest.raises(InputError, match=r"observations from -inf to inf.*--wrapper"):
        played(policy)
    with pytest.raises(InputError, match="fresh statistics"):
        played(policy.with_wrappers(["NormalizeObservation"], typed=True))


class Mirrored(VecEnvWrapper):
    def __init__(self, venv, gain):
        super().__init__(venv)
        self.gain = gain

    def reset(self):
        return -self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async(actions * self.gain)

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return -observations, *rest


@pytest.mark.slow
def test_the_zoos_vector_wrappers_lie_beneath_its_normaliser(tmp_path):
    env = VecNormalize(VecFrameStack(Mirrored(make_vec_env("Pendulum-v1"), 0.5), 2), norm_reward=False)
    model = sharpened(small(PPO, env, **BRIEF).learn(16))
    env.save(tmp_path / "vecnormalize.pkl")
    env.training = False
    stack = {"stable_baselines3.common.vec_env.VecFrameStack": {"n_stack": 2}}
    policy = saved(model, tmp_path, "Pendulum-v1", vec_env_wrapper=[{f"{__name__}.Mirrored": {"gain": 0.5}}, stack])
    assert f"the wrapper {__name__}.Mirrored" in policy.outside_code()
    assert_plays_as(played(policy, 5), predicted(model, env, 5))
    assert "without Mirrored" in policy.with_wrappers(["VecFrameStack(2)"], typed=True).warnings[0]


def test_the_last_frame_beneath_a_vector_wrapper_is_not_that_of_the_next_episode(tmp_path):
    model = small(PPO, VecFrameStack(make_vec_env(CORRIDOR), 2))
    torch.nn.init.constant_(model.policy.action_net.bias[1], 9)
    agent = Sb3Agent(saved(model, tmp_path, CORRIDOR, ["VecFrameStack(2)"]), [])
    episode = agent.episode(agent.make_env(), 0, {})
    assert [(frame.max() - 20) // 25 for frame in episode.frames()] == list(range(9))
    assert episode.signals().observations[""][-1, 1::3].tolist() == [7, 8]
    assert episode.signals().terminated


@pytest.mark.slow
def test_atari_is_scored_as_the_library_evaluates_it(tmp_path):
    # AtariWrapper's parts, but for its resizing, since pictures are slow.
    parts = [atari.NoopResetEnv, atari.MaxAndSkipEnv, atari.EpisodicLifeEnv, atari.FireResetEnv, atari.ClipRewardEnv]
    name, options = "SpaceInvadersNoFrameskip-v4", {"max_num_frames_per_episode": 1600, "obs_type": "ram"}
    wrap = partial(reduce, lambda env, part: part(env), parts)
    env = VecFrameStack(make_vec_env(f"ale_py:{name}", env_kwargs=options, wrapper_class=wrap), 2)
    model = small(PPO, env)
    torch.nn.init.constant_(model.policy.action_net.bias[4], 9)  # goes right and fires
    wrappers = [f"{part.__module__}.{part.__name__}" for part in parts]
    policy = saved(model, tmp_path, name, env_wrapper=wrappers, frame_stack=2, env_kwargs=options)
    signals = played(policy, 3)
    env.seed(3)
    assert signals.returns[-1] == evaluate_policy(model, env, 1)[0]
    assert signals.rewards.max() > 1
    assert signals.counters["lives"][-1] < 3


@pytest.mark.slow
def test_atari_frames_are_stacked_as_in_training_once_the_wrappers_are_named(tmp_path):
    name = "BreakoutNoFrameskip-v4"
    env = VecFrameStack(make_vec_env(f"ale_py:{name}", wrapper_class=atari.AtariWrapper), 4)
    model = PPO(
        "CnnPolicy",
        env,
        n_steps=8,
        batch_size=8,
        seed=0,
        policy_kwargs={"features_extractor_kwargs": {"features_dim": 4}},
    )
    model.save(file := tmp_path / "model.zip")
    policy = saved_policy(file, env=name).trusted()
    with pytest.raises(InputError, match=r'--wrapper AtariWrapper --wrapper "VecFrameStack\(4\)"'):
        played(policy, 3)
    signals = played(policy.with_wrappers(["AtariWrapper, TimeLimit(8), VecFrameStack(4)"], typed=True), 3)
    env.seed(3)
    observation = env.reset()
    for seen, action in zip(signals.observations[""], signals.actions[""], strict=False):
        assert np.array_equal(seen, observation[0])
        assert model.predict(observation, deterministic=True)[0] == action
        observation = env.step([action])[0]
    env.close()


class Masked(gym.Wrapper):
    """Allows one action in turn, and both at every third step."""

    def action_masks(self):
        return [[True, False], [False, True], [True, True]][self.unwrapped.steps % 3]


def test_maskable_ppo_gets_its_masks_in_play_and_in_questions(tmp_path):
    env = make_vec_env(CORRIDOR, wrapper_class=Masked)
    model = small(MaskablePPO, env)
    policy = saved(model, tmp_path, CORRIDOR, [f"{__name__}:Masked"])
    write_signals(tmp_path / "signals.npz", played(policy))
    signals = read_signals(tmp_path / "signals.npz")
    assert_plays_as(signals, predicted(model, env, masks=get_action_masks))
    assert signals.action_probabilities[:2].tolist() == [[1, 0], [0, 1]]
    sampled = played(policy, greedy=False).actions[""]
    assert (set(sampled[0::3]), set(sampled[1::3])) == ({0}, {1})

    agent = Sb3Agent(policy.without_env(), [])
    assert np.array_equal(_predictions(signals, agent, Progress())["actions"][""], signals.actions[""])
    depends = _saliency(signals, agent, Progress())["action"].vectors[""].any(axis=1)
    assert depends[:3].tolist() == [False, False, True]
    with pytest.raises(InputError, match="recorded without them"):
        _predictions(replace(signals, action_masks=None), agent, Progress())
    with pytest.raises(InputError, match="forbids action 1 in frame 0"):
        _branch(signals, 0, {"": np.int64(1)}, tmp_path, Sb3Agent(policy, []), Progress())
    with pytest.raises(InputError, match=r"has no action_masks\(\).*--wrapper"):
        played(policy.with_wrappers([], typed=True))


def test_maskable_ppo_with_several_choices_a_step(tmp_path):
    agent = Sb3Agent(saved(small(MaskablePPO, InvalidActionEnvMultiDiscrete([3, 4])), tmp_path, "Any-v0"), [])
    agent.mask = np.array([0, 0, 1, 0, 1, 0, 0], bool)
    assert agent.decide(np.array([0, 0])).action.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("algorithm", "settings", "draws"),
    [
        (PPO, {"sde_sample_freq": 4}, [4, 8]),
        (PPO, {"n_steps": 6, "batch_size": 6}, [6]),
        (SAC, {"train_freq": 5, "buffer_size": 1}, [5]),
        (SAC, {"train_freq": (1, "episode"), "buffer_size": 1}, []),
    ],
)
def test_gsdes_noise_is_seeded_and_drawn_as_often_as_in_training(tmp_path, algorithm, settings, draws):
    policy = saved(small(algorithm, "Pendulum-v1", use_sde=True, **settings), tmp_path, "Pendulum-v1")

    def actions(seed):
        agent, generator, memory = Sb3Agent(policy, []), torch.Generator().manual_seed(seed), None
        for _ in range(10):
            action, _, _, memory = agent.decide(np.full(3, 0.1, np.float32), memory, generator)
            yield action.item()

    first, again, other = (list(actions(seed)) for seed in (1, 1, 2))
    assert first == again
    assert first[0] != other[0]
    assert (np.flatnonzero(np.diff(first)) + 1).tolist() == draws


def test_a_recurrent_policy_keeps_its_memory(tmp_path):
    env = make_vec_env("Pendulum-v1", wrapper_class=lambda env: TimeLimit(env, 20))
    model = sharpened(small(RecurrentPPO, env, "MlpLstmPolicy"))
    assert_plays_as(played(saved(model, tmp_path, "Pendulum-v1", ["TimeLimit(20)"])), predicted(model, env))


def test_sampling_from_q_values_explores_as_much_as_the_model_did_at_its_step(tmp_path):
    model = small(QRDQN, env := make_vec_env(CORRIDOR), buffer_size=1)
    model.exploration_rate = 0.5
    signals = played(saved(model, tmp_path, CORRIDOR))
    assert_plays_as(signals, predicted(model, env))
    assert sorted(signals.action_probabilities[0]) == [0.25, 0.75]


def test_a_rollout_runs_to_a_limit_that_lies_beneath_a_vector_wrapper(tmp_path):
    model = small(PPO, VecFrameStack(make_vec_env(CORRIDOR), 2))
    agent = Sb3Agent(saved(model, tmp_path, CORRIDOR, ["TimeLimit(7000), VecFrameStack(2)"]), [])
    assert step_limit(agent.make_env()) == 7000


@pytest.mark.parametrize(
    ("monitors", "models"), [("monitor", "."), ("monitor", "checkpoints"), (".", "saved/best"), ("monitors", "eval")]
)
def test_the_command_line_finds_the_environment_that_the_window_finds(tmp_path, monitors, models):
    env = make_vec_env("CartPole-v1", monitor_dir=str(tmp_path / "run" / monitors))
    (file := tmp_path / "run" / models / "model.zip").parent.mkdir(parents=True, exist_ok=True)
    small(PPO, env, **BRIEF).learn(48).save(file)
    env.close()
    (run,) = rollscope.load(tmp_path)
    assert saved_policy(file).env == saved_policy(file, run).env == "CartPole-v1"


def test_of_a_large_folder_only_the_monitor_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint_run, "MOST_FOLDERS", 1)
    env = make_vec_env("CartPole-v1", monitor_dir=str(tmp_path / "monitor"))
    small(PPO, env, **BRIEF).learn(48).save(tmp_path / "model.zip")
    env.close()
    assert saved_policy(tmp_path / "model.zip").env == "CartPole-v1"


def test_wrappers_are_read_as_plain_values():
    wrappers = parse_wrappers("a.b:C(-1, size=(2, 3))", " D, E('x') ")
    assert wrappers == (Wrapper("a.b.C", (-1,), {"size": (2, 3)}), Wrapper("D"), Wrapper("E", ("x",)))
    assert parse_wrappers(", ".join(map(str, wrappers))) == wrappers
    for text in "A(open('x'))", "A(", "A()()", "A(**{})", "3":
        with pytest.raises(InputError, match="is no wrapper"):
            parse_wrappers(text)

import base64
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TimeAwareObservation, TimeLimit
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from rollscope.core.base.errors import InputError
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.sb3.agent import Sb3Agent
from support.policies import CORRIDOR
from support.sb3_models import small


@pytest.fixture
def trained(tmp_path):
    env = VecNormalize(make_vec_env("CartPole-v1", monitor_dir=str(tmp_path), seed=0))
    model = small(PPO, env, n_steps=32, batch_size=32, n_epochs=1).learn(32)
    (tmp_path / "checkpoints").mkdir()
    model.save(tmp_path / "checkpoints/rl_model_32_steps.zip")
    env.save(tmp_path / "checkpoints/rl_model_vecnormalize_32_steps.pkl")
    env.close()
    return model, env, tmp_path / "checkpoints/rl_model_32_steps.zip"


@pytest.mark.slow
def test_it_plays_as_the_library_does_with_its_normaliser_and_only_with_trust(trained):
    model, normalizer, file = trained
    policy = saved_policy(file)
    assert (policy.env, policy.step, policy.warnings) == ("CartPole-v1", 32, [])
    with pytest.raises(InputError, match=r"rl_model_32_steps.zip.*vecnormalize.*--trust"):
        roll_out(policy)
    signals = read_signals(roll_out(policy.trusted(), seed=3).videos[0].signals_file)
    seen = normalizer.normalize_obs(signals.observations[""])
    assert np.array_equal(signals.observations[""][0], gym.make("CartPole-v1").reset(seed=3)[0])
    assert np.array_equal(signals.actions[""], model.predict(seen[:-1], deterministic=True)[0])
    values = model.policy.predict_values(model.policy.obs_to_tensor(seen)[0])
    assert np.allclose(signals.values, values.detach().ravel(), atol=1e-5)


@pytest.mark.parametrize("normalize", [False, True])
def test_the_zoos_wrappers_and_frame_stack_give_it_what_it_saw_in_training(tmp_path, normalize):
    env = make_vec_env("Pendulum-v1", wrapper_class=lambda env: TimeAwareObservation(TimeLimit(env, 10)))
    stacked = VecFrameStack(env := VecNormalize(env) if normalize else env, 3)
    model = small(PPO, stacked, n_steps=8, batch_size=8, n_epochs=1).learn(8)
    model.save(tmp_path / "model.zip")
    if normalize:
        env.save(tmp_path / "vecnormalize.pkl")
        env.training = False
    wrappers = [{"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 10}}, "gymnasium.wrappers.TimeAwareObservation"]

    def policy_with(**settings):
        (tmp_path / "config.yml").write_text(json.dumps({"env": "Pendulum-v1", "frame_stack": 3} | settings))
        return saved_policy(tmp_path / "model.zip")

    policy = policy_with(env_wrapper=wrappers)
    assert not policy.warnings
    assert policy.outside_code()[-2] == f"the wrapper {wrappers[1]}"
    agent = Sb3Agent(policy, [])
    signals = agent.episode(agent.make_env(), 4, {}).play()
    assert signals.steps == 10
    stacked.seed(4)
    seen = stacked.reset()
    for action in signals.actions[""]:
        assert action == pytest.approx(model.predict(seen, deterministic=True)[0][0], abs=1e-6)
        seen, *_ = stacked.step(action[None])

    with pytest.raises(InputError, match=r"wrapper gone\.Wrapper cannot be made.*--env"):
        Sb3Agent(policy_with(env_wrapper="gone.Wrapper"), []).make_env()
    with pytest.raises(InputError, match=r"env_wrapper cannot be read.*--wrapper"):
        roll_out(policy_with(env_wrapper=[3]).trusted())


def with_pickle(file, key, pickled):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    data = json.loads(members["data"])
    data[key] = {":type:": "", ":serialized:": base64.b64encode(pickled).decode()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (members | {"data": json.dumps(data)}).items():
            archive.writestr(name, content)
    return saved_policy(file).trusted()


def test_what_cannot_be_loaded_or_does_not_fit_says_so(trained):
    *_, file = trained
    absent = b"cgone_module\nThing\n."
    policy = with_pickle(file, "lr_schedule", absent)  # playing does not need it
    with pytest.raises(InputError, match=r"does not fit .* of Acrobot-v1"):
        Sb3Agent(policy.in_env("Acrobot-v1", typed=True), []).make_env()
    with pytest.raises(InputError, match=r"cannot be loaded here \(Python.*gone_module"):
        Sb3Agent(with_pickle(file, "policy_class", absent), [])


def test_code_that_ends_its_process_does_not_end_ours(trained, tmp_path):
    (plugin := tmp_path / "crashing.py").write_text("import os; os._exit(7)")
    with pytest.raises(InputError, match=r"by this Python.*status 7"):
        roll_out(saved_policy(trained[2], plugins=[plugin]).trusted())


def test_cancelling_ends_the_process(trained, rollscope_home):
    progress = Progress()
    progress.cancel()
    with pytest.raises(CancelledError):
        roll_out(saved_policy(trained[2]).trusted(), progress=progress)
    assert not list(rollscope_home.rglob("episode*"))


@pytest.mark.parametrize(
    ("algorithm", "env", "options"), [(DQN, CORRIDOR, {}), (SAC, "Pendulum-v1", {}), (DQN, CORRIDOR, {"image": True})]
)
def test_other_algorithms_and_images(tmp_path, algorithm, env, options):
    env = gym.make(env, **options)
    model = small(algorithm, env, buffer_size=1)
    model.save(tmp_path / "model.zip")
    agent, (observation, _) = Sb3Agent(saved_policy(tmp_path / "model.zip"), []), env.reset(seed=0)
    decision, slopes = agent.decide(observation), agent.slopes(observation, None)
    assert np.array_equal(decision.action, model.predict(observation, deterministic=True)[0])
    assert env.action_space.contains(decision.action)
    assert slopes.action[""].any()
    assert slopes.value[""].any()

"""Small real Stable-Baselines3 models, and what the library's own loop does with them."""

import numpy as np
import torch

from rollscope.core.policies.sb3.agent import Sb3Agent

BRIEF = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}


def small(algorithm, env, policy="MlpPolicy", seed=0, **settings):
    return algorithm(policy, env, policy_kwargs={"net_arch": [8]}, seed=seed, device="cpu", **settings)


def sharpened(model):
    """An untrained policy hardly looks at its observation."""
    with torch.no_grad():
        model.policy.action_net.weight *= 100
    return model


def played(policy, seed=0, **how):
    """In this process, which is quicker than a rollout."""
    agent = Sb3Agent(policy, [])
    return agent.episode(agent.make_env(), seed, {}, **how).play()


def predicted(model, vec_env, seed=0, masks=None):
    """The actions and the return of one episode."""
    vec_env.seed(seed)
    observation, state, done, actions, total = vec_env.reset(), None, [False], [], 0.0
    while not done[0]:
        masking = {"action_masks": masks(vec_env)} if masks else {}
        action, state = model.predict(observation, state, deterministic=True, **masking)
        observation, reward, done, _ = vec_env.step(action)
        actions.append(action[0])
        total += float(reward[0])
    return np.array(actions), total


def assert_plays_as(signals, expected):
    actions, total = expected
    np.testing.assert_allclose(signals.actions[""], actions, atol=1e-6)
    np.testing.assert_allclose(signals.returns[-1], total, rtol=1e-6)

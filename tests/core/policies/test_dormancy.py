import gymnasium as gym
import numpy as np
import pytest
import torch

from rollscope.core.policies.dormancy import dormant_shares
from rollscope.core.training.algorithms.registry import algorithm_class
from rollscope.core.training.config.presets import make_config


@pytest.mark.parametrize(("activation", "bias"), [("relu", -100), ("tanh", 100)])
def test_dead_and_saturated_units_are_counted_in_their_own_layer(activation, bias):
    config = make_config("ppo", settings={"hidden": [16, 16], "activation": activation})
    spaces = gym.spaces.Box(-9, 9, (4,)), gym.spaces.Discrete(2)
    policy = algorithm_class("ppo").policy_class(config, *spaces, torch.device("cpu"), torch.Generator().manual_seed(0))
    policy.networks.state_dict()["actor.hidden.0.bias"][:4] = bias
    shares = dormant_shares(policy, np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32))
    assert (shares["actor.hidden.0"], shares["critic.hidden.0"]) == (0.25, 0)
    assert len(shares) == 4

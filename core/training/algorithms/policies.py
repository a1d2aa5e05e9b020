"""Policies outside a run: a saved one to play with, or a fresh one to look at."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from gymnasium.spaces import Space

from ...base.errors import InputError
from ...envs.action_bounds import bounded_action_space
from ...envs.making import Env, EnvSource, make_env
from ...models.config import custom_code
from ...models.summary import ModelSummary, summarize
from ..config.algorithm_config import AlgorithmConfig
from ..config.devices import find_device
from .policy import Policy, uses_action_bounds
from .registry import algorithm_class, saved_config
from .saved_spaces import check_spaces_fit, rebuild_spaces
from .state_files import POLICY_FILE, read_state
from .team.policy import OwnPart, new_policy


def load_policy(checkpoint: Path, env: Env | None = None, *, device: str = "cpu", trust: bool = False) -> Policy:
    """The folder alone is enough. Given an environment, a policy that does not fit it is refused with the reason.

    A custom model that was named by a dotted path is imported only with `trust`.
    """
    saved = read_state(checkpoint / POLICY_FILE)
    config = saved_config(saved["algo"], saved["config"])
    for name in custom_code(config.model_config()):
        if not trust and ("." in name or ":" in name):
            raise InputError(f"{checkpoint} needs the code {name}: give --trust to import and run it")
    if env is None:
        observation_space, action_space = rebuild_spaces(saved["spaces"])
    else:
        observation_space, action_space = _spaces(env, config)
        check_spaces_fit(checkpoint, saved["spaces"], observation_space, action_space)
    policy_class = algorithm_class(config.algo).policy_class
    policy = new_policy(policy_class, config, observation_space, action_space, find_device(device), torch.Generator())
    policy.restore(checkpoint)
    return policy


def _spaces(env: Env, config: AlgorithmConfig) -> tuple[Space[Any], Space[Any]]:
    return env.observation_space, bounded_action_space(env) if uses_action_bounds(config) else env.action_space


def describe_network(source: EnvSource, config: AlgorithmConfig) -> ModelSummary:
    """What a run with these settings would train, or the `InputError` with which it would be refused.

    The name is that of the network that chooses actions; the layers and the count cover the critics too.
    """
    find_device(config.device)
    with closing(make_env(source, config.env_kwargs, trust=True, wrappers=config.wrappers)) as env:
        policy_class = algorithm_class(config.algo).policy_class
        policy = new_policy(policy_class, config, *_spaces(env, config), torch.device("cpu"), torch.Generator())
    actor = next(each for each in next(policy.networks.children()).modules() if not isinstance(each, OwnPart))
    return replace(summarize(policy.networks), name=type(actor).__name__)

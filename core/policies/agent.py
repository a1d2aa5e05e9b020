"""A loaded policy, whoever trained it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import gymnasium as gym
import torch
from gymnasium import spaces
from torch import Tensor

from ..base.errors import InputError, describe
from ..envs.making import Env, EnvSource, make_env
from ..envs.nested import Leaves, to_leaves, value_at
from ..models.preprocessors import Chained
from ..models.spaces import FlatBox, is_continuous, leaf_values, unflatten
from ..runs.signals import EpisodeSignals
from ..training.algorithms.playing import LiveEpisode
from ..training.algorithms.policies import load_policy
from ..training.algorithms.policy import Decision
from ..training.algorithms.saved_spaces import check_spaces_fit, describe_spaces
from ..training.jobs.trust import find_code
from .bounds import compare_bounds
from .departures import Departure
from .saved_policy import SavedPolicy
from .wrappers import Wrapper

MOST_ACTION_PARTS = 32


class Outputs(NamedTuple):
    action: Tensor
    """Numbers that say which action it prefers."""
    value: Tensor
    memory: Any = None


class Slopes(NamedTuple):
    """In one observation: the network's inputs, and the size of the action's and the value's gradient at each."""

    inputs: Leaves
    action: Leaves
    value: Leaves
    memory: Any


class Agent(ABC):
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    gamma: float
    values_are_scaled: bool
    max_episode_steps = 0
    _CURE_FOR_SHAPES = "Name its environment (--env) and the wrappers that it was trained with (--wrapper)"

    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        """Only once the user has allowed all of `saved.outside_code()`."""
        self.saved, self._plugins = saved, plugins
        self.departures = saved.departures
        """With those that show only as it is used."""

    @abstractmethod
    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision: ...

    def along(self, played: EpisodeSignals) -> Iterator[Any]:
        """Its recorded observations in turn, to be asked about as they come."""
        return (value_at(self.observation_space, played.observations, frame) for frame in range(played.steps + 1))

    @abstractmethod
    def _inputs(self, observation: Any, memory: Any) -> dict[str, Tensor]:
        """Batches of one, keyed like the observation's parts."""

    @abstractmethod
    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs: ...

    @abstractmethod
    def _networks(self) -> torch.nn.Module: ...

    @property
    def warnings(self) -> list[str]:
        broken = [name for name, weights in self._networks().named_parameters() if not weights.isfinite().all()]
        found = [departure.warning for departure in self.departures]
        if not broken:
            return found
        where = broken[0] + f" and {len(broken) - 1} more" * (len(broken) > 1)
        name = self.saved.checkpoint.name
        return [*found, f"{name} has NaN or infinite weights ({where}), so its actions may mean nothing."]

    def make_env(self) -> Env:
        saved = self.saved
        function = saved.code.env_function
        source: EnvSource = find_code(function, self._plugins, saved.consent) if function else str(saved.env)
        env = make_env(source, saved.env_kwargs, self.max_episode_steps, render=True, trust=True)
        try:
            env = self._wrapped(env)
            self._check_fit(env)
        except InputError:
            env.close()
            raise
        return env

    def episode(self, env: Env, seed: int, details: dict[str, Any], **how: Any) -> LiveEpisode:
        saved = self.saved
        about = {
            "gamma": self.gamma,
            "values_are_scaled": self.values_are_scaled,
            "checkpoint": str(saved.checkpoint),
            "env": saved.env,
            "normalizer": str(saved.sb3.normalizer) if saved.sb3 and saved.sb3.normalizer else None,
            "wrappers": list(map(str, saved.wrappers)) if saved.has_other_wrappers else None,
            "inexact": bool(self.departures),
            "warnings": self.warnings,
        }
        return self._episode(env, seed, max_steps=self.max_episode_steps, details=about | details, **how)

    def slopes(self, observation: Any, memory: Any) -> Slopes:
        inputs = {key: part.float().requires_grad_() for key, part in self._inputs(observation, memory).items()}
        action, value, memory = self._outputs(inputs, memory)
        return Slopes(
            {key: part[0].numpy(force=True) for key, part in inputs.items()},
            _steepness(action.flatten()[:MOST_ACTION_PARTS], inputs),
            _steepness(value.flatten(), inputs),
            memory.detach() if isinstance(memory, Tensor) else memory,
        )

    def _episode(self, env: Env, seed: int, **how: Any) -> LiveEpisode:
        return LiveEpisode(env, self, seed, **how)

    def _depart(self, departures: Iterable[Departure]) -> None:
        found = [each for each in departures if each not in self.departures]
        self.saved.check_allowed(found)
        self.departures += found

    def _check_fit(self, env: Env) -> None:
        saved, trained_for = self.saved, describe_spaces(self.observation_space, self.action_space)
        seen = self._as_seen(env.observation_space)
        try:
            check_spaces_fit(saved.checkpoint, trained_for, seen, env.action_space)
        except InputError as error:
            raise InputError(f"{error} of {saved.env_title}. {self._CURE_FOR_SHAPES}") from None
        self._depart(self._other_bounds("action", self.action_space, env.action_space))
        self._depart(self._other_bounds("observation", self.observation_space, seen))

    def _other_bounds(self, role: str, trained: spaces.Space[Any], given: spaces.Space[Any]) -> Iterable[Departure]:
        return compare_bounds(self.saved.checkpoint.name, role, trained, given, self.saved.env_title)

    def _wrapped(self, env: Env) -> Env:
        for wrapper in self.saved.wrappers:
            try:
                env = self._wrap(env, wrapper, wrapper.find(self._plugins))
            except Exception as error:
                raise InputError(
                    f"the wrapper {wrapper} cannot be made: {describe(error)}. Install its package, define it in a "
                    "plugin (--plugin, --wrapper), or name an environment that has it built in (--env)"
                ) from error
        return env

    def _wrap(self, env: Env, wrapper: Wrapper, make: Callable[..., Any]) -> Env:
        wrapped = make(env, *wrapper.args, **wrapper.kwargs)
        if not isinstance(wrapped, gym.Env):
            raise InputError(f"it gives a {type(wrapped).__name__}, not an environment")
        return wrapped

    def _as_seen(self, observation_space: spaces.Space[Any]) -> spaces.Space[Any]:
        """An environment's space as the policy would have been given it in training."""
        return observation_space


class OwnAgent(Agent):
    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        super().__init__(saved, plugins)
        # The policy's own file may name code that the recipe, which the user was asked about, does not.
        self._policy = policy = load_policy(saved.checkpoint, trust=saved.consent.trust)
        self.observation_space, self.action_space = policy.observation_space, policy.action_space
        self.gamma, self.values_are_scaled = policy.config.gamma, policy.config.normalize_reward
        self.max_episode_steps = policy.config.max_episode_steps
        self._env_warnings: list[str] = []

    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision:
        return self._policy.decide(observation, memory, generator)

    def _networks(self) -> torch.nn.Module:
        return self._policy.networks

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(env)
        self._env_warnings = self._policy.env_warnings(env)
        return self._policy.playing_env(env)

    @property
    def warnings(self) -> list[str]:
        return [*super().warnings, *self._env_warnings]

    def _other_bounds(self, role: str, trained: spaces.Space[Any], given: spaces.Space[Any]) -> Iterable[Departure]:
        # It knows its own environment, so one that the user names is meant to differ.
        is_chosen = self.saved.env_is_typed or self.saved.wrappers_are_typed
        return [Departure(each.label) if is_chosen else each for each in super()._other_bounds(role, trained, given)]

    def _inputs(self, observation: Any, memory: Any) -> dict[str, Tensor]:
        whole, space = self._policy.inputs_for(observation), self._policy.feature_space
        if isinstance(self._policy.preprocessor, Chained):
            return {"preprocessed": whole}
        if not isinstance(space, FlatBox):
            return {"": whole}
        parts = leaf_values(space.original_space, unflatten(space.original_space, whole))
        return dict(zip(to_leaves(self.observation_space, observation), parts, strict=True))

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        whole = torch.cat([part.flatten() for part in inputs.values()]).view(1, *self._policy.feature_space.shape)
        outputs, distribution, values, memory = self._policy.assess(whole, memory)
        if isinstance(self.action_space, spaces.Discrete):
            return Outputs(preference(outputs), values, memory)
        return Outputs(distribution.mode() if is_continuous(self.action_space) else outputs, values, memory)


def preference(scores: Tensor) -> Tensor:
    """How far the best action's logit or value stands above the mean: what lifts all alike changes no choice."""
    return scores.max() - scores.mean()


def _steepness(outputs: Tensor, inputs: dict[str, Tensor]) -> Leaves:
    """Output by output, since gradients of opposite signs would cancel."""
    totals = {key: torch.zeros_like(part) for key, part in inputs.items()}
    for output in outputs if outputs.requires_grad else ():
        gradients = torch.autograd.grad(output, list(inputs.values()), retain_graph=True, materialize_grads=True)
        for total, gradient in zip(totals.values(), gradients, strict=True):
            total += gradient.abs()
    return {key: total[0].nan_to_num(posinf=0).numpy() for key, total in totals.items()}

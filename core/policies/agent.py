"""A loaded policy, whoever trained it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import gymnasium as gym
import torch
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation

from ..base.errors import InputError, describe
from ..envs.frames import render_warning
from ..envs.making import Env, EnvSource, layers_of, make_env
from ..envs.nested import Leaves, value_at
from ..envs.wrappers import Wrapper
from ..runs.signals import EpisodeSignals
from ..training.algorithms.episodes.playing import LiveEpisode
from ..training.algorithms.policy import Decision
from ..training.algorithms.saved_spaces import check_spaces_fit, describe_spaces
from ..training.jobs.trust import find_code
from .bounds import compare_bounds
from .mismatches import Mismatch
from .saved_policy import SavedPolicy


class Slopes(NamedTuple):
    """In one observation: the network's inputs, and the size of the action's and the value's gradient at each."""

    inputs: Leaves
    action: Leaves
    value: Leaves | None
    memory: Any


class Agent(ABC):
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    gamma: float | None
    values_are_scaled: bool
    max_episode_steps = 0
    transposes_images = False
    """Whether it moves an image's channels to the front by itself."""
    env_function: Callable[..., Env] | None = None
    """Makes its environment, where this process has been handed that."""
    _HINT_FOR_SHAPES = "Name its environment (--env) and the wrappers that it was trained with (--wrapper)"

    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        """Only once the user has allowed all of `saved.outside_code()`."""
        self.saved, self._plugins = saved, plugins
        self.mismatches = saved.mismatches
        """With those that show only as it is used."""

    @abstractmethod
    def decide(
        self, observation: object, memory: object = None, generator: torch.Generator | None = None
    ) -> Decision: ...

    def along(self, played: EpisodeSignals) -> Iterator[Any]:
        """Its recorded observations in turn, to be asked about as they come."""
        return (value_at(self.observation_space, played.observations, frame) for frame in range(played.steps + 1))

    @property
    def warnings(self) -> list[str]:
        broken = self._broken_weights()
        found = [mismatch.warning for mismatch in self.mismatches]
        if not broken:
            return found
        where = broken[0] + f" and {len(broken) - 1} more" * (len(broken) > 1)
        name = self.saved.checkpoint.name
        return [*found, f"{name} has NaN or infinite weights ({where}), so its actions may mean nothing."]

    def make_env(self) -> Env:
        saved = self.saved
        function = saved.code.env_function
        source: EnvSource = self.env_function or (
            find_code(function, self._plugins, saved.consent) if function else str(saved.env)
        )
        env = make_env(source, saved.env_kwargs, self.max_episode_steps, render=True, trust=True)
        try:
            env = self._wrapped(env)
            self._check_fit(env)
        except InputError:
            env.close()
            raise
        return env

    def episode(self, env: Env, seed: int, details: dict[str, Any], **how: object) -> LiveEpisode:
        saved, warnings = self.saved, self.warnings
        about = {
            "gamma": self.gamma,
            "values_are_scaled": self.values_are_scaled,
            "checkpoint": str(saved.checkpoint),
            "env": saved.env,
            "normalizer": str(saved.normalizer_file) if saved.normalizer_file else None,
            "wrappers": list(map(str, saved.wrappers)) if saved.has_other_wrappers else None,
            **({"answers": dict(saved.answers)} if saved.answers else {}),
            "inexact": bool(self.mismatches),
            "warnings": warnings,
        }
        return self._episode(
            env,
            seed,
            max_steps=self.max_episode_steps,
            details=about | details,
            on_render_failure=lambda error: warnings.append(render_warning(env, error)),
            **how,
        )

    def slopes(self, observation: object, memory: object) -> Slopes:
        raise InputError(
            f"saliency needs gradients, and {self.saved.loader} gives none for {self.saved.checkpoint.name}. "
            "It would if its load gave a torch module"
        )

    @abstractmethod
    def _broken_weights(self) -> list[str]:
        """The names of those that hold NaN or infinity."""

    def _check_no_fresh_statistics(self, env: Env, cause: str) -> None:
        if any(isinstance(layer, NormalizeObservation) and layer.update_running_mean for layer in layers_of(env)):
            label = "its NormalizeObservation starts from fresh statistics"
            refusal = f"{label}, as {cause}. Name a wrapper that restores and freezes them (--wrapper)"
            self._add_mismatches([Mismatch(label, refusal)])

    def _episode(self, env: Env, seed: int, **how: Any) -> LiveEpisode:
        return LiveEpisode(env, self, seed, **how)

    def _add_mismatches(self, mismatches: Iterable[Mismatch]) -> None:
        found = [each for each in mismatches if each not in self.mismatches]
        self.saved.check_allowed(found)
        self.mismatches += found

    def _check_fit(self, env: Env) -> None:
        saved, trained_for = self.saved, describe_spaces(self.observation_space, self.action_space)
        seen = self._as_seen(env.observation_space)
        try:
            check_spaces_fit(saved.checkpoint, trained_for, seen, env.action_space)
        except InputError as error:
            raise InputError(f"{error} of {saved.env_title}. {self._HINT_FOR_SHAPES}") from None
        self._add_mismatches(self._other_bounds("action", self.action_space, env.action_space))
        self._add_mismatches(self._other_bounds("observation", self.observation_space, seen))

    def _other_bounds(self, role: str, trained: spaces.Space[Any], given: spaces.Space[Any]) -> Iterable[Mismatch]:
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

    def _wrap(self, env: Env, wrapper: Wrapper, make: Callable[..., object]) -> Env:
        wrapped = make(env, *wrapper.args, **wrapper.kwargs)
        if not isinstance(wrapped, gym.Env):
            raise InputError(f"it gives a {type(wrapped).__name__}, not an environment")
        return wrapped

    def _as_seen(self, observation_space: spaces.Space[Any]) -> spaces.Space[Any]:
        """An environment's space as the policy would have been given it in training."""
        return observation_space

"""A policy that a plugin's `PolicyLoader.load` gives as a function."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray

from ..base.errors import InputError, UnreadableError
from ..envs.making import Env
from ..envs.nested import from_leaves, misfit, to_leaves
from ..envs.true_episodes import with_true_rewards
from ..formats.checkpoints.opening import open_weights
from ..training.algorithms.policy import Decision
from .agent import Agent
from .saved_policy import SavedPolicy

Load = Callable[[Path, spaces.Space[Any], spaces.Space[Any]], Callable[[Any, Any], Decision]]

_SUM_TOLERANCE = 1e-2
"""Probabilities in half precision sum to 1 no better."""


class FunctionAgent(Agent):
    """It checks each decision, since a wrong shape or logits in place of probabilities would otherwise be recorded."""

    values_are_scaled = False

    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType], load: Load) -> None:
        super().__init__(saved, plugins)
        saved.check_env_is_known()
        with closing(self.make_env()) as env:
            self.observation_space, self.action_space = env.observation_space, env.action_space
        self.gamma = saved.gamma
        self._policy = load(saved.checkpoint, self.observation_space, self.action_space)
        if not callable(self._policy):
            raise self._fault(f"is a {type(self._policy).__name__}, not a function")
        self._broken: list[str] = []
        with suppress(UnreadableError):  # only the plugin may know the format
            for name, tensor in open_weights(saved.checkpoint).tensors.items():
                if name.endswith(("weight", "bias")) and not np.isfinite(tensor.load()).all():
                    self._broken.append(name)

    @torch.no_grad()
    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision:
        decision: object = self._policy(observation, memory)
        if not isinstance(decision, Decision):
            raise self._fault(f"returns a {type(decision).__name__}, not a rollscope.Decision")
        action, probabilities = self._action(decision.action), self._probabilities(decision.probabilities)
        if generator is not None:
            if probabilities is None:
                raise self._fault("gives no probabilities, so its actions cannot be sampled. Play greedy ones")
            assert isinstance(self.action_space, spaces.Discrete)
            drawn = torch.multinomial(torch.from_numpy(probabilities), 1, generator=generator)
            action = self.action_space.start + int(drawn)
        value = None if decision.value is None else float(_array(decision.value).item())
        return Decision(action, value, probabilities, decision.memory)

    def _action(self, given: Any) -> Any:
        space = self.action_space
        action = _array(given) if isinstance(given, torch.Tensor) else given
        if reason := misfit(space, action):
            raise self._fault(f"gives an action that does not fit {space}: {reason}")
        if isinstance(space, spaces.Discrete) and action not in range(space.start, space.start + space.n):
            raise self._fault(f"gives the action {action}, which lies outside {space}")
        return from_leaves(space, {key: leaf[()] for key, leaf in to_leaves(space, action).items()})

    def _probabilities(self, given: Any) -> NDArray[np.float64] | None:
        if given is None:
            return None
        space, probabilities = self.action_space, _array(given).astype(np.float64)
        if not (isinstance(space, spaces.Discrete) and probabilities.shape == (space.n,)):
            raise self._fault(f"gives probabilities of shape {probabilities.shape}, not one for each action of {space}")
        if (probabilities < 0).any() or abs(probabilities.sum() - 1) > _SUM_TOLERANCE:
            raise self._fault("gives probabilities that are negative or do not sum to 1")
        return probabilities

    def _fault(self, cause: str) -> InputError:
        return InputError(
            f"the policy from {type(self.saved.loader).__name__} for {self.saved.checkpoint.name} {cause}"
        )

    def _broken_weights(self) -> list[str]:
        return self._broken

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(env)
        self._check_no_fresh_statistics(env, "the loader does not restore them")
        return with_true_rewards(env)

    def _check_fit(self, env: Env) -> None:
        """Its spaces are the environment's, and `load` refuses those that do not fit."""


def _array(value: Any) -> NDArray[Any]:
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else np.asarray(value)

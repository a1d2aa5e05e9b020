"""A policy that a plugin's `PolicyLoader.load` gives as a function or a torch module."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor

from ..base.errors import InputError, UnreadableError
from ..envs.making import Env
from ..envs.nested import from_leaves, misfit, to_leaves
from ..envs.true_episodes import with_true_rewards
from ..formats.checkpoints.opening import open_weights
from ..training.algorithms.policy import Decision
from .agent import Agent, Slopes
from .differentiable_agent import DifferentiableAgent, Outputs, preference
from .saved_policy import SavedPolicy

Load = Callable[[Path, spaces.Space[Any], spaces.Space[Any]], Callable[..., Any]]

_SUM_TOLERANCE = 1e-2
"""Probabilities in half precision sum to 1 no better."""


class FunctionAgent(DifferentiableAgent):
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
            raise self._fault(f"is of type {type(self._policy).__name__}, not a function")
        self._module = _as_network(self._policy)

    @torch.no_grad()
    def decide(self, observation: object, memory: object = None, generator: torch.Generator | None = None) -> Decision:
        decision: object = self._policy(observation, memory) if self._module is None else self._greedy(observation)
        if not isinstance(decision, Decision):
            raise self._fault(f"must return rollscope.Decision(action), not {type(decision).__name__}")
        action, probabilities = self._action(decision.action), self._probabilities(decision.probabilities)
        if generator is not None:
            if probabilities is None:
                raise self._fault("gives no probabilities, so its actions cannot be sampled. Play greedy ones")
            assert isinstance(self.action_space, spaces.Discrete)
            drawn = torch.multinomial(torch.from_numpy(probabilities), 1, generator=generator)
            action = self.action_space.start + int(drawn)
        value = None if decision.value is None else float(_array(decision.value).item())
        return Decision(action, value, probabilities, decision.memory)

    def slopes(self, observation: Any, memory: Any) -> Slopes:
        return (Agent if self._module is None else DifferentiableAgent).slopes(self, observation, memory)

    def _inputs(self, observation: Any, memory: Any) -> dict[str, Tensor]:
        leaves = to_leaves(self.observation_space, observation)
        return {key: torch.tensor(leaf, dtype=torch.float32)[None] for key, leaf in leaves.items()}

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        outputs, value = self._forward(inputs)
        return Outputs(preference(outputs) if isinstance(self.action_space, spaces.Discrete) else outputs, value)

    def _forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor | None]:
        space, result = self.action_space, self._policy(inputs.get("", inputs))
        if not isinstance(space, spaces.Discrete | spaces.Box):
            raise self._fault(f"is a torch module, which cannot choose in {space}. Give a function")
        match result if isinstance(result, tuple) else (result, None):
            case (Tensor() as outputs, Tensor() | None as value) if value is None or value.numel() == 1:
                if outputs.numel() != spaces.flatdim(space):
                    raise self._fault(f"has {outputs.numel()} outputs, which do not fit {space}")
                return outputs.flatten(), value
        raise self._fault("returns neither a tensor of outputs, nor that and a value")

    def _greedy(self, observation: Any) -> Decision:
        space, (outputs, value) = self.action_space, self._forward(self._inputs(observation, None))
        is_discrete = isinstance(space, spaces.Discrete)
        action = (
            getattr(space, "start", 0) + int(outputs.argmax()) if is_discrete else outputs.reshape(space.shape or ())
        )
        return Decision(action, None if value is None else float(value))

    def _action(self, given: object) -> Any:
        space = self.action_space
        action = _array(given) if isinstance(given, torch.Tensor) else given
        if reason := misfit(space, action):
            raise self._fault(f"gives an action that does not fit {space}: {reason}")
        if isinstance(space, spaces.Discrete) and action not in range(space.start, space.start + space.n):
            raise self._fault(f"gives the action {action}, which lies outside {space}")
        return from_leaves(space, {key: leaf[()] for key, leaf in to_leaves(space, action).items()})

    def _probabilities(self, given: object) -> NDArray[np.float64] | None:
        if given is None:
            return None
        space, probabilities = self.action_space, _array(given).astype(np.float64)
        if not (isinstance(space, spaces.Discrete) and probabilities.shape == (space.n,)):
            raise self._fault(f"gives probabilities of shape {probabilities.shape}, not one for each action of {space}")
        if (probabilities < 0).any() or abs(probabilities.sum() - 1) > _SUM_TOLERANCE:
            raise self._fault("gives probabilities that are negative or do not sum to 1")
        return probabilities

    def _fault(self, cause: str) -> InputError:
        return InputError(f"the policy from {self.saved.loader} for {self.saved.checkpoint.name} {cause}")

    def _named_weights(self) -> Iterable[tuple[str, Tensor]]:
        with suppress(UnreadableError):  # only the plugin may know the format
            for name, tensor in open_weights(self.saved.checkpoint).tensors.items():
                if name.endswith(("weight", "bias")):
                    yield name, torch.tensor(tensor.load())

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(env)
        self._check_no_fresh_statistics(env, "the loader does not restore them")
        return with_true_rewards(env)

    def _check_fit(self, env: Env) -> None:
        """Its spaces are the environment's, and `load` refuses those that do not fit."""


def _as_network(policy: object) -> torch.nn.Module | None:
    """A module that takes a memory is a function like any other."""
    if not isinstance(policy, torch.nn.Module):
        return None
    parameters = inspect.signature(policy.forward).parameters
    needed = [each for each in parameters.values() if each.default is each.empty]
    return None if len(needed) > 1 or "memory" in parameters else policy.eval()


def _array(value: object) -> NDArray[Any]:
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else np.asarray(value)

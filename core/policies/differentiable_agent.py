"""A loaded policy whose torch networks Rollscope can look into, which saliency needs."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..envs.nested import Leaves
from .agent import Agent, Slopes

MOST_ACTION_PARTS = 32


class Outputs(NamedTuple):
    action: Tensor
    """Numbers that say which action it prefers."""
    value: Tensor | None
    """None for a policy without a critic."""
    memory: Any = None


class DifferentiableAgent(Agent):
    def slopes(self, observation: object, memory: object) -> Slopes:
        inputs = {key: part.float().requires_grad_() for key, part in self._inputs(observation, memory).items()}
        action, value, memory = self._outputs(inputs, memory)
        return Slopes(
            {key: part[0].numpy(force=True) for key, part in inputs.items()},
            _steepness(action.flatten()[:MOST_ACTION_PARTS], inputs),
            None if value is None else _steepness(value.flatten(), inputs),
            memory.detach() if isinstance(memory, Tensor) else memory,
        )

    @abstractmethod
    def _inputs(self, observation: object, memory: object) -> dict[str, Tensor]:
        """Batches of one, keyed like the observation's parts."""

    @abstractmethod
    def _outputs(self, inputs: dict[str, Tensor], memory: object) -> Outputs: ...

    @abstractmethod
    def _named_weights(self) -> Iterable[tuple[str, Tensor]]: ...

    def _broken_weights(self) -> list[str]:
        return [name for name, weights in self._named_weights() if not weights.isfinite().all()]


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

"""Distributions over whole numbers. Their inputs are logits, of which -inf rules a choice out."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor
from torch.nn import functional

from .config import ModelConfig
from .distributions import ActionDistribution
from .seeding import noise
from .spaces import UnsupportedSpaceError, choices

_MOST_VALUES_IN_A_BOX = 2**16


class Categorical(ActionDistribution):
    start: int

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        self.log_probs = inputs.log_softmax(-1)

    @staticmethod
    def required_model_output_shape(action_space: Any, model_config: ModelConfig) -> int:
        return int(action_space.n)

    @classmethod
    def _constants(cls, action_space: Any) -> dict[str, Any]:
        return {"start": int(action_space.start)}

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        chosen = _draw(self.log_probs, generator)
        return chosen + self.start if self.start else chosen

    def mode(self) -> Tensor:
        return self.inputs.argmax(-1) + self.start

    def log_prob(self, actions: Tensor) -> Tensor:
        return _pick(self.log_probs, actions.long() - self.start if self.start else actions.long())

    def entropy(self) -> Tensor:
        return _entropy(self.log_probs)

    def input_slopes(self, actions: Tensor, at_log_probs: Tensor, at_entropies: Tensor | None) -> Tensor:
        """A loss's derivatives by the inputs, from those by each `log_prob` and the one by every `entropy`."""
        chosen = (actions - self.start if self.start else actions)[:, None]
        slopes = torch.zeros_like(self.log_probs).scatter_(1, chosen, at_log_probs[:, None])
        if at_entropies is not None:
            probabilities = self.log_probs.exp()
            slopes -= at_entropies * probabilities + at_entropies * self.log_probs.nan_to_num(neginf=0) * probabilities
        return torch._log_softmax_backward_data(slopes, self.log_probs, 1, slopes.dtype)


class MultiCategorical(ActionDistribution):
    """A choice for each element of a MultiDiscrete or of an integer Box, all worked out in one padded table."""

    columns: Tensor  # (element, choice): where its logit is among the inputs
    impossible: Tensor  # (element, choice): padding, or outside the element's bounds
    lowest: Tensor  # (element,): the value of its first choice

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        self.lowest = self.lowest.to(inputs.device)
        logits = inputs[..., self.columns.to(inputs.device)]
        self.log_probs = logits.masked_fill(self.impossible.to(inputs.device), -math.inf).log_softmax(-1)

    @staticmethod
    def required_model_output_shape(action_space: object, model_config: ModelConfig) -> int:
        return int(_logit_layout(action_space)[1].sum())

    @classmethod
    def _constants(cls, action_space: object) -> dict[str, Any]:
        lowest, counts = _logit_layout(action_space)
        choice = np.arange(counts.max())
        impossible = choice >= counts[:, None]
        columns = np.where(impossible, 0, (np.cumsum(counts) - counts)[:, None] + choice)
        if isinstance(action_space, Box):
            values = lowest[:, None] + choice
            impossible = (values < action_space.low.reshape(-1, 1)) | (values > action_space.high.reshape(-1, 1))
        arrays = {"columns": columns, "impossible": impossible, "lowest": lowest}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        return self._as_actions(_draw(self.log_probs, generator))

    def mode(self) -> Tensor:
        return self._as_actions(self.log_probs.argmax(-1))

    def log_prob(self, actions: Tensor) -> Tensor:
        return _pick(self.log_probs, actions.reshape(self.log_probs.shape[:-1]).long() - self.lowest).sum(-1)

    def entropy(self) -> Tensor:
        return _entropy(self.log_probs).sum(-1)

    def _as_actions(self, chosen: Tensor) -> Tensor:
        return (chosen + self.lowest).reshape((*chosen.shape[:-1], *self.action_space.shape))


class Bernoulli(ActionDistribution):
    @staticmethod
    def required_model_output_shape(action_space: Any, model_config: ModelConfig) -> int:
        return math.prod(action_space.shape)

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        return self._as_actions(noise(torch.rand, self.inputs, generator) < self.inputs.sigmoid())

    def mode(self) -> Tensor:
        return self._as_actions(self.inputs > 0)

    def log_prob(self, actions: Tensor) -> Tensor:
        is_on = actions.reshape(self.inputs.shape).bool()
        return functional.logsigmoid(torch.where(is_on, self.inputs, -self.inputs)).sum(-1)

    def entropy(self) -> Tensor:
        return _entropy(functional.logsigmoid(torch.stack([self.inputs, -self.inputs], dim=-1))).sum(-1)

    def _as_actions(self, is_on: Tensor) -> Tensor:
        return is_on.long().reshape((*is_on.shape[:-1], *self.action_space.shape))


def _logit_layout(space: object) -> tuple[np.ndarray, np.ndarray]:
    """For each element, the value of its first logit and how many it has. A Box's elements share one range."""
    if not isinstance(space, Box):
        return choices(space)
    lowest = int(space.low.min())
    count = int(space.high.max()) - lowest + 1
    if count > _MOST_VALUES_IN_A_BOX:
        raise UnsupportedSpaceError("action", space, "too many values to choose from; narrow it or use a float Box")
    return np.full(space.low.size, lowest, np.int64), np.full(space.low.size, count, np.int64)


def _draw(log_probs: Tensor, generator: torch.Generator | None) -> Tensor:
    """The Gumbel-max trick, as a race of exponential clocks."""
    uniform = noise(torch.rand, log_probs, generator).clamp_(min=torch.finfo(log_probs.dtype).tiny)
    return (log_probs.detach().exp() / uniform.log_()).argmin(-1)


def _pick(log_probs: Tensor, chosen: Tensor) -> Tensor:
    return log_probs.gather(-1, chosen.reshape(*log_probs.shape[:-1], 1)).squeeze(-1)


def _entropy(log_probs: Tensor) -> Tensor:
    # An impossible choice adds nothing, where 0 * -inf would be NaN.
    return -(log_probs.exp() * log_probs.masked_fill(log_probs.isneginf(), 0.0)).sum(-1)

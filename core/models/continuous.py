"""Distributions over the real numbers of a Box, whatever its shape."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .config import ModelConfig
from .distributions import ActionDistribution
from .seeding import noise
from .spaces import UnsupportedSpaceError, is_vector

_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_LOG_STD_RANGE = (-20.0, 2.0)
_NEAR_ZERO = 1e-6
_NODES, _WEIGHTS = (torch.from_numpy(array) for array in np.polynomial.hermite_e.hermegauss(96))


class _OverBox(ActionDistribution):
    """The maths is done on flat actions."""

    @staticmethod
    def required_model_output_shape(action_space: Any, model_config: ModelConfig) -> int:
        return math.prod(action_space.shape)

    def _shaped(self, flat: Tensor) -> Tensor:
        return flat.reshape((*flat.shape[:-1], *self.action_space.shape))

    def _flat(self, actions: Tensor) -> Tensor:
        return actions.reshape(*self.inputs.shape[:-1], -1).to(self.inputs.dtype)


class DiagGaussian(_OverBox):
    """The inputs are the means, then the logarithms of the standard deviations."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        self.mean, self.log_std = inputs.chunk(2, dim=-1)

    @staticmethod
    def required_model_output_shape(action_space: Any, model_config: ModelConfig) -> int:
        return 2 * math.prod(action_space.shape)

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        return self._shaped(self._at(noise(torch.randn, self.mean, generator)).detach())

    def mode(self) -> Tensor:
        return self._shaped(self.mean)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_density((self._flat(actions) - self.mean) / self.log_std.exp())

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + _HALF_LOG_TAU)).sum(-1)

    def input_slopes(self, actions: Tensor, at_log_probs: Tensor, at_entropies: Tensor | None) -> Tensor:
        """A loss's derivatives by the inputs, from those by each `log_prob` and the one by every `entropy`."""
        std, slopes = self.log_std.exp(), at_log_probs[:, None]
        deviations = (self._flat(actions) - self.mean) / std
        pulls = slopes * deviations
        directly = -slopes if at_entropies is None else at_entropies - slopes
        return torch.cat([pulls / std, directly + pulls * (deviations / std) * std], dim=1)

    def _at(self, deviations: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), deviations)

    def _log_density(self, deviations: Tensor) -> Tensor:
        return -(0.5 * deviations.square() + self.log_std + _HALF_LOG_TAU).sum(-1)


class SquashedGaussian(DiagGaussian):
    """A Gaussian passed through tanh and stretched over the Box (Haarnoja et al. 2018, appendix C)."""

    low: Tensor
    high: Tensor

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        self.log_std = self.log_std.clamp(*_LOG_STD_RANGE)
        kind: type = type(self)
        self.low, self.high, self.radius, self.log_radius = _bounds(kind, inputs.dtype, inputs.device)

    @classmethod
    def _constants(cls, action_space: Any) -> dict[str, Any]:
        if not action_space.is_bounded() or (action_space.low == action_space.high).any():
            raise UnsupportedSpaceError("action", action_space, "a squashed Gaussian needs finite bounds that differ")
        return {"low": torch.tensor(action_space.low.ravel()), "high": torch.tensor(action_space.high.ravel())}

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        return self._squashed(self._at(noise(torch.randn, self.mean, generator)).detach())

    def sample_with_log_prob(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Gradients flow through both, and the log-probability stays exact where tanh saturates."""
        deviations = noise(torch.randn, self.mean, generator)
        raw = self._at(deviations)
        self._drawn = deviations, raw
        return self._squashed(raw), self._log_density(deviations) - self._log_slope(raw)

    def sample_slopes(self, at_actions: Tensor, at_log_probs: Tensor) -> Tensor:
        """A loss's derivatives by the inputs, from those by what the last `sample_with_log_prob` gave."""
        (deviations, raw), at_log_probs = self._drawn, at_log_probs[:, None]
        squashed, twice = raw.tanh(), 2 * at_log_probs.expand_as(raw)
        is_within = torch.addcmul(self.low, self.radius, squashed + 1) <= self.high
        at_raw = twice - 2 * torch.ops.aten.softplus_backward.default(twice, -2 * raw, 1, 20)
        at_raw += torch.ops.aten.tanh_backward.default(self._flat(at_actions) * is_within * self.radius, squashed)
        at_log_std = at_raw * deviations * self.log_std.exp() - at_log_probs
        return torch.cat([at_raw, at_log_std * (self.log_std == self.inputs.chunk(2, dim=1)[1])], dim=1)

    def mode(self) -> Tensor:
        return self._squashed(self.mean)

    def log_prob(self, actions: Tensor) -> Tensor:
        unit = (self._flat(actions) - self.low) / self.radius - 1
        raw = unit.clamp(_NEAR_ZERO - 1, 1 - _NEAR_ZERO).atanh()
        return super().log_prob(raw) - self._log_slope(raw)

    def entropy(self) -> Tensor:
        """There is no closed form, so the squashing's share is integrated by Gauss-Hermite quadrature."""
        raw = self._at(_NODES.to(self.mean).reshape(-1, *[1] * self.mean.ndim))
        return super().entropy() + self._log_slope(raw).movedim(0, -1) @ (_WEIGHTS / _WEIGHTS.sum()).to(raw)

    def _squashed(self, raw: Tensor) -> Tensor:
        # Rounding can carry the sum just past the upper bound.
        return self._shaped(torch.addcmul(self.low, self.radius, raw.tanh() + 1).clamp(max=self.high))

    def _log_slope(self, raw: Tensor) -> Tensor:
        return (2 * (math.log(2) - raw - functional.softplus(-2 * raw)) + self.log_radius).sum(-1)


@lru_cache(maxsize=16)
@torch.inference_mode(False)
def _bounds(kind: Any, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    low, high = kind.low.to(device, dtype), kind.high.to(device, dtype)
    radius = (high - low) / 2
    return low, high, radius, radius.log()


class Deterministic(_OverBox):
    """The inputs are the action."""

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        return self.mode()

    def mode(self) -> Tensor:
        return self._shaped(self.inputs)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.entropy()

    def entropy(self) -> Tensor:
        return self.inputs.new_zeros(self.inputs.shape[:-1])


class Dirichlet(_OverBox):
    """Shares that sum to one. The inputs are the logarithms of the concentrations."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        self.concentration = inputs.exp().clamp(min=_NEAR_ZERO)

    @classmethod
    def _constants(cls, action_space: Any) -> dict[str, Any]:
        if not is_vector(action_space) or (action_space.low > 0).any() or (action_space.high < 1).any():
            raise UnsupportedSpaceError("action", action_space, "a Dirichlet needs one axis with room for 0 to 1")
        return {}

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        # torch has no public way to draw these from a generator, so ours seeds numpy's.
        device = "cpu" if generator is None else generator.device
        random = np.random.default_rng(int(torch.randint(2**62, (), generator=generator, device=device)))
        alpha = self.concentration.detach().cpu().double().numpy()
        # Gamma(a) is Gamma(a + 1) * U ** (1 / a), whose logarithm survives a concentration near zero.
        log_gammas = np.log(random.standard_gamma(alpha + 1)) - random.standard_exponential(alpha.shape) / alpha
        return torch.from_numpy(log_gammas).softmax(-1).to(self.inputs)

    def mode(self) -> Tensor:
        """The mean stands in where the density has no peak inside the simplex."""
        peaked = (self.concentration > 1).all(-1, keepdim=True)
        weights = torch.where(peaked, self.concentration - 1, self.concentration)
        return weights / weights.sum(-1, keepdim=True)

    def log_prob(self, actions: Tensor) -> Tensor:
        log_shares = self._flat(actions).clamp(min=torch.finfo(self.inputs.dtype).tiny).log()
        return ((self.concentration - 1) * log_shares).sum(-1) - self._log_beta()

    def entropy(self) -> Tensor:
        expected_log_shares = self.concentration.digamma() - self.concentration.sum(-1, keepdim=True).digamma()
        return self._log_beta() - ((self.concentration - 1) * expected_log_shares).sum(-1)

    def _log_beta(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

"""Running normalisation of observations and rewards. Applying one never updates it, so evaluation changes nothing."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor

from ..base.errors import InputError

_EPSILON = 1e-8


class _RunningMoments:
    """Mean and variance, merged a batch at a time (Chan, Golub and LeVeque 1979)."""

    def __init__(self, shape: tuple[int, ...], clip: float) -> None:
        self.clip = clip
        self.mean = np.zeros(shape)
        self.variance = np.ones(shape)
        self.count = 1e-4  # a faint prior, which keeps the variance of the first batch above zero

    def state_dict(self) -> dict[str, Tensor]:
        state = {"mean": self.mean, "variance": self.variance, "count": self.count}
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in state.items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        if (shape := tuple(state["mean"].shape)) != self.mean.shape:
            raise InputError(f"the saved normaliser is for shape {shape}, not {self.mean.shape}")
        self.mean, self.variance = (state[name].numpy(force=True).copy() for name in ("mean", "variance"))
        self.count = float(state["count"])

    def _merge(self, batch: np.ndarray) -> None:
        self.count += len(batch)
        share = len(batch) / self.count
        shift = batch.mean(axis=0, dtype=np.float64) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * batch.var(axis=0, dtype=np.float64)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return cast(
            np.ndarray, (values / np.sqrt(self.variance + _EPSILON)).clip(-self.clip, self.clip).astype(np.float32)
        )


class ObservationNormalizer(_RunningMoments):
    def __init__(self, shape: tuple[int, ...], clip: float = 10.0, exempt: np.ndarray | None = None) -> None:
        """`exempt` marks the elements that pass as they are."""
        super().__init__(shape, clip)
        self._exempt = exempt

    def update(self, batch: np.ndarray) -> None:
        self._merge(batch)

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        scaled = self._scaled(obs - self.mean)
        return scaled if self._exempt is None else np.where(self._exempt, obs, scaled)


class RewardNormalizer(_RunningMoments):
    """Divides rewards by the spread of the discounted return. Shifting them too would change the best policy."""

    def __init__(self, n_envs: int, gamma: float, clip: float = 10.0) -> None:
        super().__init__((), clip)
        self.gamma = gamma
        self.returns = np.zeros(n_envs)

    def update(self, rewards: np.ndarray, dones: np.ndarray) -> None:
        returns = self.gamma * self.returns + rewards
        self._merge(returns)
        self.returns = np.where(dones, 0.0, returns)

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        return self._scaled(rewards)

    def state_dict(self) -> dict[str, Tensor]:
        return {**super().state_dict(), "returns": torch.tensor(self.returns)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """A fork with another number of environments keeps the spread, and starts its returns afresh."""
        super().load_state_dict(state)
        returns = state["returns"].numpy(force=True)
        self.returns = returns.copy() if returns.shape == self.returns.shape else np.zeros_like(self.returns)

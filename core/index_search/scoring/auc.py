"""The area under the ROC curve: quickly for many expressions on a sample, and in full for a few.

Ties count half. So does every pair with a pixel whose value is NaN or infinite: such a pixel tells nothing, under
either sign, and spoils nothing.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_LEVELS = 2**16
_HIGHEST = np.finfo(np.float32).max


def sign_free_aucs(values: NDArray[np.float32], is_target: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each row of values, which it overwrites.

    The label takes the place of a value's last two bits, so that a plain sort carries it along, several times faster
    than an argsort. Every other target gets 0 and the rest 2, with other pixels at 1: ties count half, on average.
    """
    pixels, targets = len(is_target), int(is_target.sum())
    others = pixels - targets
    values += np.float32(0)  # does away with -0
    losses = np.zeros(len(values))
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
        blank = ~np.isfinite(values[row])
        np.putmask(values[row], blank, _HIGHEST)
        blank_targets = np.count_nonzero(blank & is_target)
        losses[row] = (blank_targets * others - (np.count_nonzero(blank) - blank_targets) * targets) / 2
    ranks, bits = np.arange(pixels, dtype=np.uint32), values.view(np.uint32)
    bits &= ~np.uint32(3)
    bits |= np.where(is_target, (ranks & 1) * 2, 1)
    values.sort(axis=1)
    bits &= 1
    losses += np.einsum("ij,j->i", bits, ranks) - others * (others - 1) / 2
    return 0.5 + np.abs(losses / (targets * others) - 0.5)


@dataclass
class Tally:
    """How many target and other pixels have each value.

    It is exact up to MOST_LEVELS distinct values. Beyond that, neighbouring values merge, so its memory is bounded.
    """

    parts: list[NDArray[np.float64]] = field(default_factory=list)
    """Each has three rows: values, targets, others."""
    blank_targets: int = 0
    blank_others: int = 0

    def add(self, values: NDArray[np.float64], is_target: NDArray[np.bool_]) -> None:
        finite = np.isfinite(values)
        self.blank_targets += int(np.count_nonzero(is_target & ~finite))
        self.blank_others += int(np.count_nonzero(~is_target & ~finite))
        self.parts.append(np.stack([values[finite], is_target[finite], ~is_target[finite]]))
        if len(self.parts) > 256 or sum(part.shape[1] for part in self.parts) > 3 * MOST_LEVELS:
            self.parts = [_thinned(self.levels())]

    def levels(self) -> NDArray[np.float64]:
        """Distinct values in rising order, and the targets and others at each."""
        joined = np.concatenate([np.empty((3, 0)), *self.parts], axis=1)
        values, places = np.unique(joined[0], return_inverse=True)
        return np.stack([values, *(np.bincount(places, counts) for counts in joined[1:])])

    def auc(self) -> float | None:
        """That high values mean the target. None without pixels of both kinds."""
        _, targets, others = self.levels()
        pairs = (targets.sum() + self.blank_targets) * (others.sum() + self.blank_others)
        lead = (targets * (2 * others.cumsum() - others - others.sum())).sum()
        return float(0.5 + lead / pairs / 2) if pairs else None


def _thinned(levels: NDArray[Any]) -> NDArray[np.float64]:
    """Groups of equal weight, each at its median, so that a value that many pixels share stays as it is."""
    values, targets, others = levels
    if len(values) <= MOST_LEVELS:
        return levels
    weights = targets / max(targets.sum(), 1) + others / max(others.sum(), 1)
    reached = weights.cumsum()
    before = reached - weights
    starts = np.flatnonzero(np.diff(np.floor(before / reached[-1] * (MOST_LEVELS // 2)), prepend=-1) > 0)
    middles = np.searchsorted(reached, before[starts] + np.add.reduceat(weights, starts) / 2)
    return np.stack([values[middles], np.add.reduceat(targets, starts), np.add.reduceat(others, starts)])

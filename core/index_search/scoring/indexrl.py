"""IndexRL's two rewards, for comparison. One mostly measures scale, and the other ranks backwards."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..expressions.tree import Expression

REWARDS = SEARCH, FINAL = "indexrl-search", "indexrl-final"
OFFSET = 1e-5
"""Added to every band."""
FAILED = -1.0

_THRESHOLDS = np.arange(-1, 1, 0.1)


def refuses(reward: str, tree: Expression) -> bool:
    """A lone band."""
    return reward == SEARCH and isinstance(tree, int)


def threshold_counts(reward: str, values: NDArray[Any], is_target: NDArray[np.bool_]) -> NDArray[np.float64]:
    """From values shaped (expressions, rows, width), the others and targets between each two thresholds.

    The counts of a tile's parts add up. They are NaN where an expression fails on any pixel.
    """
    failed = ~np.isfinite(values).all(axis=(1, 2))
    views = [values]
    if reward == FINAL:
        with np.errstate(all="ignore"):
            z = (values - values.mean(axis=2, keepdims=True)) / (values.std(axis=2, keepdims=True) + 1e-7)
        unit = (np.clip(z, -3, 3) + 3) / 6
        views = [unit, 1 - unit]
    shape = len(values), 2, len(_THRESHOLDS) + 1
    first_bins = (np.arange(len(values))[:, None, None] * 2 + is_target) * shape[2]
    bins = [(first_bins + np.searchsorted(_THRESHOLDS, view)).ravel() for view in views]
    counts = np.stack([np.bincount(each, minlength=np.prod(shape)).reshape(shape) for each in bins], axis=1)
    return np.where(failed[:, None, None, None], np.nan, counts)


def rewards_from(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean F1 over the thresholds, under the worse of the signs."""
    at_least = counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    false, true, targets = at_least[..., 0, 1:], at_least[..., 1, 1:], at_least[..., 1, :1]
    precision, recall = true / (true + false + 1e-4), true / (targets + 1e-4)
    f1 = 2 * precision * recall / (precision + recall + 1e-4)
    return cast(NDArray[np.float64], np.nan_to_num(f1.mean(axis=-1).min(axis=-1), nan=FAILED))

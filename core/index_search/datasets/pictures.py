"""A tile's values and mask as pictures, and an expression's values as a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.files import written_whole
from ..expressions.tree import Expression, evaluate_on
from .store import NO_DATA, TARGET, Dataset

LONGEST_SIDE = 1024
Colour = Sequence[int]


@dataclass(frozen=True)
class TileView:
    """An expression on one tile. Of a large tile, only every few pixels."""

    values: NDArray[np.float64]
    mask: NDArray[np.uint8]
    low: float
    high: float
    """The values that get the ends of the colours: the outer 2 % lie beyond."""

    @classmethod
    def of(cls, dataset: Dataset, tile: int, tree: Expression) -> "TileView":
        image, mask = dataset.read(tile)
        every = -(-max(mask.shape) // LONGEST_SIDE)
        values = evaluate_on(tree, image[:, ::every, ::every])
        finite = values[np.isfinite(values)]
        low, high = np.quantile(finite, [0.02, 0.98]) if finite.size else (0, 0)
        return cls(values, np.array(mask[::every, ::every]), float(low), float(high))

    def shaded(self, ramp: NDArray[Any], blank: Colour) -> NDArray[np.uint8]:
        """`ramp` has colours from low to high."""
        finite = np.isfinite(self.values)
        shares = np.where(finite, np.clip(self.values, self.low, self.high) - self.low, 0) / (self.high - self.low or 1)
        places = np.where(finite, (shares * (len(ramp) - 1)).astype(np.intp), len(ramp))
        return np.vstack([ramp, blank]).astype(np.uint8)[places]

    def masked(self, other: Colour, target: Colour, blank: Colour) -> NDArray[np.uint8]:
        return np.array([other, target, blank], np.uint8)[self.mask]

    def judged(self, threshold: float, sign: int, colours: Sequence[Colour]) -> NDArray[np.uint8]:
        """The colours are for rightly left, missed, falsely found, rightly found, and no data."""
        passes = np.isfinite(self.values) & (sign * self.values >= sign * threshold)
        kinds = np.where(self.mask == NO_DATA, 4, 2 * passes + (self.mask == TARGET))
        return np.array(colours, np.uint8)[kinds]


def save_values(dataset: Dataset, tile: int, tree: Expression, path: Path) -> None:
    """As (H, W) of float32."""
    with written_whole(path) as draft, draft.open("wb") as file, np.errstate(over="ignore"):
        np.save(file, evaluate_on(tree, dataset.read(tile)[0]).astype(np.float32))

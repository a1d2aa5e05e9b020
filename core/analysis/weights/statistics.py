"""What a tensor's values look like. All of it works piece by piece, so a large tensor is never copied whole."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.progress import Progress
from ...runs import Floats, Ints

CHUNK_ELEMENTS = 1 << 18
_LARGEST_EDGE = 1e307


@dataclass(frozen=True)
class TensorStatistics:
    """The measures are over the finite values, and NaN where there are none. Complex values count by magnitude."""

    count: int
    nan_count: int
    inf_count: int
    zero_count: int
    min: float
    max: float
    mean: float
    std: float
    norm: float


def chunks(array: NDArray[Any]) -> Iterator[Floats]:
    """All the values in row-major order, as flat arrays. Tensors of one shape are cut at the same places."""
    if array.size <= CHUNK_ELEMENTS:
        yield _real(array).ravel()
    elif len(array) == 1:
        yield from chunks(array[0])
    else:
        rows = max(CHUNK_ELEMENTS * len(array) // array.size, 1)
        for start in range(0, len(array), rows):
            yield from chunks(array[start : start + rows])


def statistics(array: NDArray[Any], progress: Progress | None = None) -> TensorStatistics:
    progress = progress or Progress()
    nans = zeros = seen = 0
    low, high, mean, spread = math.inf, -math.inf, 0.0, 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in chunks(array):
            progress.check()
            nans += int(np.isnan(chunk).sum())
            zeros += int((chunk == 0).sum())
            if len(finite := chunk[np.isfinite(chunk)]):
                low, high = min(low, float(finite.min())), max(high, float(finite.max()))
                # Merging means and spreads, unlike summing squares, stays exact for large values close together.
                shift, share = float(finite.mean()) - mean, len(finite) / (seen + len(finite))
                spread += float(finite.var()) * len(finite) + shift * seen * shift * share
                mean += shift * share
                seen += len(finite)
    counts = array.size, nans, array.size - nans - seen, zeros
    if not seen:
        return TensorStatistics(*counts, math.nan, math.nan, math.nan, math.nan, math.nan)
    return TensorStatistics(*counts, low, high, mean, math.sqrt(spread / seen), math.sqrt(spread + seen * mean * mean))


def histogram(array: NDArray[Any], bins: int = 64, progress: Progress | None = None) -> tuple[Floats, Ints]:
    """The edges and counts of equal bins over the finite values."""
    progress = progress or Progress()
    summary = statistics(array, progress)
    low, high = np.clip(np.nan_to_num([summary.min, summary.max]), -_LARGEST_EDGE, _LARGEST_EDGE)
    if high - low < 4 * bins * np.spacing(max(abs(low), abs(high))):  # too narrow for distinct edges
        margin = max(abs(low), 1e-300) / 2 if low else 0.5
        low, high = low - margin, high + margin
    counts = np.zeros(bins, np.int64)
    for chunk in chunks(array):
        progress.check()
        counts += np.histogram(chunk[np.isfinite(chunk)].clip(low, high), bins, (low, high))[0]
    return np.linspace(low, high, bins + 1), counts


def heat_map(
    array: NDArray[Any], rows: int = 256, columns: int = 256, progress: Progress | None = None
) -> NDArray[np.float32]:
    """The first axis down and the others across, in at most that many cells.

    A cell has the value of the largest magnitude among those that it covers, or NaN if any is: no outlier is lost.
    """
    if not array.size:
        return np.empty((0, 0), np.float32)
    matrix = array if array.ndim > 1 else array.reshape(1, -1)
    width = matrix.size // len(matrix)
    starts = _bounds(width, columns)[:-1]
    progress, cells = progress or Progress(), []
    with np.errstate(over="ignore", invalid="ignore"):
        for top, bottom in pairwise(_bounds(len(matrix), rows)):
            progress.check()
            band = np.abs(matrix[top:bottom]) if array.dtype.kind == "c" else matrix[top:bottom]
            low = np.minimum.reduceat(band.min(axis=0).ravel(), starts).astype(np.float32)
            high = np.maximum.reduceat(band.max(axis=0).ravel(), starts).astype(np.float32)
            cells.append(np.where(-low > high, low, high))
    return np.stack(cells)


def _bounds(size: int, most_parts: int) -> Ints:
    parts = min(size, most_parts)
    return np.arange(parts + 1) * size // parts


def _real(array: NDArray[Any]) -> Floats:
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return np.asarray(np.abs(array) if array.dtype.kind == "c" else array, np.float64)

"""How the tensors of two checkpoints differ. They are read a band of rows at a time, however large they are."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate, product, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError, describe
from ...base.numbers import counted
from ...base.progress import Progress
from ...formats.checkpoints.tensor import StoredTensor
from ...formats.checkpoints.weights import Weights
from .statistics import chunks, heat_map

BAND_ELEMENTS = 1 << 22
MOST_CELLS = 256


class TensorStatus(StrEnum):
    KEPT = "kept"
    ADDED = "added"
    REMOVED = "removed"
    RESHAPED = "reshaped"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Sums:
    """Over the values of a tensor, or of a layer's tensors, before and after."""

    before_squared: float = 0.0
    after_squared: float = 0.0
    difference_squared: float = 0.0
    product: float = 0.0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def norm(self) -> float:
        return math.sqrt(self.after_squared)

    @property
    def relative_change(self) -> float:
        """The norm of the difference over the norm before: infinite for a change from all zeros."""
        if not self.difference_squared:
            return 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.sqrt(np.float64(self.difference_squared) / self.before_squared))

    @property
    def cosine(self) -> float | None:
        """None where either is all zeros."""
        lengths = math.sqrt(self.before_squared) * self.norm
        return float(np.clip(self.product / lengths, -1, 1)) if lengths else None


@dataclass(frozen=True)
class TensorChange:
    name: str
    status: TensorStatus
    before: StoredTensor | None
    after: StoredTensor | None
    sums: Sums | None = None
    """Of a tensor that was kept."""
    problem: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        tensor = self.after or self.before
        return tensor.shape if tensor else ()


def compare_weights(before: Weights, after: Weights, progress: Progress | None = None) -> list[TensorChange]:
    """In the order of the first's tensors, and then those that were added."""
    progress, changes = progress or Progress(), []
    done, total = 0, before.parameters
    later = _named_like(before, after)
    for name in {**before.tensors, **later}:
        progress.report(done, total)
        old, new = before.tensors.get(name), later.get(name)
        done += old.size if old else 0
        if not (old and new and old.shape == new.shape):
            changes.append(
                TensorChange(
                    name,
                    TensorStatus.RESHAPED if old and new else TensorStatus.ADDED if new else TensorStatus.REMOVED,
                    old,
                    new,
                )
            )
            continue
        try:
            changes.append(TensorChange(name, TensorStatus.KEPT, old, new, sums_of(old, new, progress)))
        except (InputError, OSError) as error:
            changes.append(TensorChange(name, TensorStatus.UNREADABLE, old, new, problem=describe(error)))
    return changes


def _named_like(before: Weights, after: Weights) -> Mapping[str, StoredTensor]:
    """A wrapper such as torch.compile or DataParallel puts a prefix before every name, which is no change."""
    for old, new in product(_shared_prefixes(before), _shared_prefixes(after)):
        renamed = {old + name.removeprefix(new): tensor for name, tensor in after.tensors.items()}
        if not before.tensors.keys().isdisjoint(renamed):
            return renamed
    return after.tensors


def _shared_prefixes(weights: Weights) -> list[str]:
    """From the empty one to the longest that leaves each tensor its layer's name."""
    levels = zip(*(name.split(".")[:-2] for name in weights.tensors), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, levels)
    return list(accumulate((f"{words[0]}." for words in shared), initial=""))


def summary_text(changes: Sequence[TensorChange]) -> str:
    tally = Counter(
        ("changed" if change.sums.difference_squared else "unchanged") if change.sums else change.status.value
        for change in changes
    )
    return f"{counted(len(changes), 'tensor')}: " + ", ".join(
        f"{count:,} {word}" for word, count in tally.most_common()
    )


def sums_of(before: StoredTensor, after: StoredTensor, progress: Progress) -> Sums:
    sums = Sums()
    with np.errstate(over="ignore", invalid="ignore"):
        for bands in _bands(before, after, progress):
            for old, new in zip(*(chunks(_parts(band, bands)) for band in bands), strict=True):
                progress.check()
                step = _difference(old, new)
                sums += Sums(
                    *(float(np.einsum("i,i", *pair)) for pair in ((old, old), (new, new), (step, step), (old, new)))
                )
    return sums


def difference_map(before: StoredTensor, after: StoredTensor, progress: Progress) -> NDArray[np.float32]:
    """`heat_map` of after minus before."""
    maps = []
    rows = after.shape[0] if after.shape else 1
    rows_per_cell = math.ceil(rows / MOST_CELLS) or 1
    with np.errstate(over="ignore", invalid="ignore"):
        for old, new in _bands(before, after, progress, rows_per_cell):
            wide = np.result_type(old, new, np.float32)
            cells = math.ceil(len(np.atleast_1d(new)) / rows_per_cell)
            step = _difference(old.astype(wide, copy=False), new.astype(wide, copy=False))
            maps.append(heat_map(step, cells, cells if step.ndim < 2 else MOST_CELLS, progress))
    return np.concatenate(maps, axis=0 if len(after.shape) > 1 else 1)


def _difference(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    """An infinity that stays, as in an attention mask, is no change."""
    return np.where(old == new, 0, new - old)


def _parts(band: NDArray[Any], bands: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    """A complex value counts as its two parts, so that a turn of its phase is a change."""
    return np.stack([band.real, band.imag], axis=-1) if any(map(np.iscomplexobj, bands)) else band


def _bands(
    before: StoredTensor, after: StoredTensor, progress: Progress, multiple: int = 1
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    # The rows of a transposed tensor lie all over its storage, so a band would cost as much as the whole.
    if before.size <= BAND_ELEMENTS or any(each.strides[0] != max(each.strides) for each in (before, after)):
        yield before.load(), after.load()
        return
    rows = before.shape[0]
    height = max(BAND_ELEMENTS * rows // before.size // multiple, 1) * multiple
    for top in range(0, rows, height):
        progress.check()
        yield before.rows(top, min(height, rows - top)).load(), after.rows(top, min(height, rows - top)).load()

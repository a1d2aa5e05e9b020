"""The observation statistics that CleanRL's continuous PPO needs, and does not save."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...formats.fileio.damage import errors_naming
from ..mismatches import Mismatch

EPSILON = 1e-8
CLIP = 10
ESTIMATION_STEPS = 3000


class MeanAndVariance(NamedTuple):
    mean: NDArray[Any]
    variance: NDArray[Any]


@dataclass(frozen=True)
class UnsavedStatistics:
    file: Path | None = None
    is_answered: bool = False
    title = "an .npz with its mean and var"

    @property
    def mismatch(self) -> Mismatch | None:
        if self.is_answered:
            return None
        return Mismatch(
            "CleanRL did not save its observation normaliser, so the statistics are estimated "
            f"from {ESTIMATION_STEPS:,} steps of its own play",
            "CleanRL's continuous PPO does not save its observation normaliser, so this model cannot play as it was "
            "trained. If you saved the mean and var, name their .npz (--normalizer; none if your script had none)",
        )

    def given(self, file: Path | None) -> Self:
        return replace(self, file=file, is_answered=True)


def read_statistics(file: Path, size: int) -> MeanAndVariance:
    arrays: dict[str, NDArray[Any]] = {}
    if file.suffix.lower() == ".npz":
        with errors_naming(file), np.load(file) as stored:
            arrays = dict(stored)
    if any(np.size(arrays.get(name, ())) != size for name in ("mean", "var")):
        raise InputError(f"{file} must be an .npz whose mean and var have {size} numbers each")
    return MeanAndVariance(arrays["mean"].ravel(), arrays["var"].ravel())

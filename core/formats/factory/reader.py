"""marl-factory-grid's `monitor.pick`: a pickled DataFrame with a row per episode."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Series, StepUnit
from ..fileio.damage import errors_naming
from ..internal import InternalUpdate, InternalWholeReader
from ..pickles.frames import columns_of
from ..pickles.loading import read_pickle
from ..reader import File, Folder, RunKey
from ..step_maps import LARGEST_STEP

_BOOKKEEPING = ("episode", "index")


class FactoryMonitorReader(InternalWholeReader):
    format = "factory"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".pick") and "monitor" in name

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        with errors_naming(file.path):
            saved = read_pickle(file.path, file.progress)
            columns = {name: _numbers(column) for name, column in columns_of(saved).items()}
            series = [
                _series(name, column, columns.get("episode"))
                for name, column in columns.items()
                if name not in _BOOKKEEPING
            ]
        yield InternalUpdate(RunKey(file.folder.path), series=series)


def _numbers(column: NDArray[Any]) -> Floats:
    """Appending to an empty frame leaves numbers in columns of objects."""
    if column.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            return column.astype(np.float64)
    return np.array(
        [cell if isinstance(cell, int | float | np.integer | np.floating) else np.nan for cell in column], float
    )


def _series(name: str, values: Floats, episodes: Floats | None) -> Series:
    steps = np.arange(len(values)) if episodes is None else episodes
    # NaN means that the key never came up in that episode.
    written = ~np.isnan(values) & (np.abs(steps) < LARGEST_STEP)
    return Series.of(name, steps[written], values[written], step_unit=StepUnit.EPISODE)

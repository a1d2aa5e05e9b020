"""An episode's observations. Those of a long game of Atari take gigabytes, so they move to a temporary file."""

import weakref
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ....envs.nested import Leaves, stacked

MOST_BYTES_IN_MEMORY = 2**27


class ObservationSpool:
    def __init__(self) -> None:
        self._rows: list[Leaves] = []
        """All of them, or only the first once there are files."""
        self._count = 0
        self._files: dict[str, IO[bytes]] = {}
        self._opened = ExitStack()
        weakref.finalize(self, self._opened.close)

    def append(self, row: Leaves) -> None:
        self._count += 1
        if self._files:
            self._write(row)
            return
        self._rows.append(row)
        if self._count * sum(part.nbytes for part in row.values()) > MOST_BYTES_IN_MEMORY:
            self._files = {key: self._opened.enter_context(TemporaryFile()) for key in row}  # noqa: SIM115
            for each in self._rows:
                self._write(each)
            del self._rows[1:]

    def stacked(self) -> Leaves:
        if not self._files:
            return stacked(self._rows)
        arrays: Leaves = {}
        for key, file in self._files.items():
            file.flush()
            first = self._rows[0][key]
            shape = (self._count, *first.shape)
            arrays[key] = np.memmap(file, first.dtype, "r", shape=shape) if first.size else np.empty(shape, first.dtype)
        return arrays

    def _write(self, row: Leaves) -> None:
        for key, file in self._files.items():
            file.write(row[key].tobytes())

"""Short texts that stay in the bytes they came in, so that Arrow can compare and convert them there."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Ints
from ..grouping import places_by_code, places_by_key

FEWEST_FOR_ARROW = 5000
"""A log with fewer in a batch is read sooner than Arrow is imported."""

_BEGINS_A_NUMBER = np.isin(np.arange(256), list(b"-0123456789"))


@dataclass(frozen=True, eq=False)
class Texts:
    """They lie in order in the data, and do not overlap."""

    data: bytes
    starts: Ints
    ends: Ints

    def at(self, places: Ints) -> "Texts":
        return Texts(self.data, self.starts[places], self.ends[places])

    def listed(self) -> list[bytes]:
        return [self.data[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def places_of_each(self) -> dict[bytes, Ints]:
        """For each distinct text, in the order of first appearance, the places at which it stands."""
        if len(self.starts) < FEWEST_FOR_ARROW:
            groups = places_by_key(self.listed())
        else:
            codes = _from_arrow(self._in_arrow().dictionary_encode().indices, np.int32)
            groups = places_by_code(codes.astype(np.min_scalar_type(codes.max())))
        firsts = np.array([places[0] for places in groups], np.int64)
        return dict(zip(self.at(firsts).listed(), groups, strict=True))

    def plain_numbers(self) -> Floats:
        """Those that are quick to read, exactly as `float` reads them. NaN stands for all others."""
        numbers = np.full(len(self.starts), np.nan)
        initials = np.frombuffer(self.data, np.uint8).take(self.starts, mode="clip")
        places = np.flatnonzero(_BEGINS_A_NUMBER.take(initials) & (self.starts < self.ends))
        if len(places) >= FEWEST_FOR_ARROW:
            with suppress(ValueError):
                numbers[places] = _from_arrow(self.at(places)._in_arrow().cast("float64"), np.float64)
        return numbers

    def _in_arrow(self) -> Any:
        """Arrow's texts lie end to end. So it is given what lies between ours too, and takes every other one."""
        import pyarrow as pa

        edges = np.stack([self.starts, self.ends], axis=1, dtype=np.int32)
        even = np.arange(0, edges.size, 2, dtype=np.int32)
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(self.data)]
        every = pa.Array.from_buffers(pa.binary(), edges.size - 1, buffers)
        return every.take(pa.Array.from_buffers(pa.int32(), len(even), [None, pa.py_buffer(even)]))


def _from_arrow(array: Any, dtype: type) -> NDArray[Any]:
    """Arrow's own conversion would import pandas."""
    return np.frombuffer(array.buffers()[1], dtype, len(array))

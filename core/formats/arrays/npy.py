"""`.npy` and `.npz` files, read without running a pickle. An array's header is looked at before its data."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.errors import IncompleteError, UnreadableError

LARGEST_ARRAY_BYTES = 256 << 20
MOST_ARRAYS = 2000


class Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]

    @property
    def holds_numbers(self) -> bool:
        return self.dtype.kind in "biuf"

    @property
    def axes(self) -> tuple[int, ...]:
        """The lengths of those that are not 1."""
        return tuple(length for length in self.shape if length != 1)


def read_header(stream: IO[bytes]) -> Header:
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    return Header(*read(stream))


def read_values(stream: IO[bytes], header: Header) -> NDArray[Any]:
    """Of a flat array that is cut short, what is there."""
    count, item_bytes = math.prod(header.shape), header.dtype.itemsize
    if header.dtype.hasobject:
        raise UnreadableError("it holds Python objects, which only running a pickle would load: save plain numbers")
    if not 0 <= count * max(item_bytes, 8) <= LARGEST_ARRAY_BYTES:
        raise UnreadableError(f"it unpacks to more than {LARGEST_ARRAY_BYTES >> 20} MB")
    data = stream.read(count * item_bytes)
    values = np.frombuffer(data, header.dtype, len(data) // item_bytes)
    if len(values) == count:
        return values.reshape(header.shape, order="F" if header.is_fortran else "C")
    if len(header.axes) != 1:
        raise IncompleteError("it ends early")
    return values


@contextmanager
def opened_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise IncompleteError(f"it is not a whole npz archive ({error})") from None
    with archive:
        if len(archive.filelist) > MOST_ARRAYS:
            raise UnreadableError(f"it holds more than {MOST_ARRAYS:,} arrays")
        yield archive

"""Files that were compressed one by one, such as `progress.csv.gz`."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from ...base.errors import IncompleteError, UnreadableError

GZIP_SUFFIX = ".gz"
LARGEST_UNPACKED_BYTES = 2 << 30


def is_gzipped(name: str) -> bool:
    return name.lower().endswith(GZIP_SUFFIX)


def plain_name(name: str) -> str:
    """The name that the file would have unpacked."""
    return name[: -len(GZIP_SUFFIX)] if is_gzipped(name) else name


def plain_chunks(path: Path, size: int) -> Iterator[bytes]:
    """The contents of a file, gzipped or not. All that precedes any damage comes before the error."""
    if not is_gzipped(path.name):
        with path.open("rb") as file:
            yield from iter(lambda: file.read(size), b"")
        return
    chunk = bytearray()
    fault: UnreadableError | None = None
    with gzip.open(path) as packed:
        try:
            while piece := packed.read1(size):
                chunk += piece
                if packed.tell() > LARGEST_UNPACKED_BYTES:
                    fault = UnreadableError(f"it unpacks to more than the limit of {LARGEST_UNPACKED_BYTES >> 30} GB")
                    break
                if len(chunk) >= size:
                    yield bytes(chunk)
                    chunk.clear()
        except EOFError:
            fault = IncompleteError("its compressed data ends early")
        except (gzip.BadGzipFile, zlib.error) as error:
            fault = UnreadableError(f"its compressed data is damaged ({error})")
    if chunk:
        yield bytes(chunk)
    if fault:
        raise fault

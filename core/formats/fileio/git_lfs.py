"""The few lines that stand in a file's place in a clone made without Git LFS."""

from contextlib import suppress
from pathlib import Path

_START = b"version https://git-lfs.github.com/spec/"
_SIZES = range(125, 145)
"""Of a version, a SHA-256 and a size, with either kind of line end."""


def is_lfs_pointer(folder: Path, name: str, size: int) -> bool:
    if size in _SIZES:
        with suppress(OSError), (folder / name).open("rb") as file:
            return file.read(len(_START)) == _START
    return False

"""Each host's home folder, by which `host:runs` and `host:/home/me/runs` are known to be one folder."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from ..base.files import written_whole
from .address import SSH, Address, address_of, store_folder


def note_home(address: Address, home: bytes) -> None:
    """It is stored, for when the host is out of reach."""
    with suppress(OSError):
        store_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with written_whole(_home_file(address)) as draft:
            draft.write_bytes(home)


def other_spelling(path: Path) -> Path | None:
    """Where the same remote file is mirrored when it is named from the root instead of from home, or the reverse."""
    if (address := address_of(path)) and address.scheme == SSH:
        with suppress(OSError, ValueError):
            home, given = PurePosixPath(os.fsdecode(_home_file(address).read_bytes())), PurePosixPath(address.path)
            other = given.relative_to(home) if given.is_absolute() else home / given
            return address.at(str(other) if other.parts else "").local
    return None


def _home_file(address: Address) -> Path:
    return store_folder() / "homes" / quote(address.host, safe="@")

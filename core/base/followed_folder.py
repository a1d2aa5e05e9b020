"""A folder that is being written, and that the user may rename, move or delete meanwhile."""

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .errors import InputError


class FolderLostError(InputError):
    def __init__(self, folder: Path, when_lost: str = "was deleted, or moved to another disk,") -> None:
        super().__init__(f"{folder} {when_lost} while it was being written")

    def __reduce__(self) -> tuple[object, ...]:
        return InputError, self.args


class FollowedFolder:
    """Knows the folder by an open handle. Windows needs none: it renames no folder in which a file is open."""

    def __init__(self, path: Path) -> None:
        self.last_seen = path.absolute()
        self._handle = None if sys.platform == "win32" else os.open(path, os.O_RDONLY)
        self._fixed_path: Path | None = None
        if self._handle is not None:
            weakref.finalize(self, os.close, self._handle).atexit = False  # loggers are closed at exit
            stat = os.fstat(self._handle)
            offered = Path(f"/proc/self/fd/{self._handle}"), Path(f"/.vol/{stat.st_dev}/{stat.st_ino}")
            self._fixed_path = next(filter(self.is_at, offered), None)

    def find(self) -> Path:
        """Its present path, or a `FolderLostError`."""
        if not self.is_at(self.last_seen):
            found = next(filter(self.is_at, self._likely_paths()), None)
            if found is None:
                raise FolderLostError(self.last_seen)
            self.last_seen = found
        return self.last_seen

    @property
    def for_writing(self) -> Path:
        """A path that also survives a rename in the middle of a write. It is not for showing or keeping."""
        return self._fixed_path or self.find()

    def is_at(self, path: Path) -> bool:
        try:
            return path.is_dir() if self._handle is None else os.path.samestat(path.stat(), os.fstat(self._handle))
        except OSError:
            return False

    def _likely_paths(self) -> Iterator[Path]:
        if self._handle is None:
            return
        with suppress(OSError):
            if sys.platform == "darwin":
                import fcntl

                yield Path(os.fsdecode(fcntl.fcntl(self._handle, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")))
            else:
                yield Path(f"/proc/self/fd/{self._handle}").readlink()
        # The system is not told of a rename that another machine made on a shared disk.
        for above in self.last_seen.parents:
            with suppress(OSError):
                rest = self.last_seen.relative_to(above).parts[1:]
                yield from (other.joinpath(*rest) for other in above.iterdir())
                return

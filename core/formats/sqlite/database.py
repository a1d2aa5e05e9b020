"""Reading an SQLite database that another process may be writing, without creating or changing a file beside it."""

import shutil
import sqlite3
import tempfile
import time
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError
from ...base.files import uri_of
from ..reader import Stamp

MAGIC = b"SQLite format 3\0"
WAL_SUFFIX, JOURNAL_SUFFIX = "-wal", "-journal"
WAIT_FOR_WRITER_S = 2.0
LONGEST_COMMIT_S = 0.5
COPY_ATTEMPTS = 3
_WAL_FLAG_AT = 18


class Database:
    """Even a read-only connection writes side files in WAL mode, so what is still in the log is read from a copy."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scratch: Path | None = None
        self._copied: Stamp | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Database, (self.path,)

    @property
    def in_wal_mode(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(_WAL_FLAG_AT + 1)[_WAL_FLAG_AT:] == b"\2"

    def stamps(self) -> tuple[Stamp | None, Stamp | None]:
        return self._stamp(), self._stamp(WAL_SUFFIX)

    def glance(self, question: Callable[[sqlite3.Connection], bool]) -> bool:
        """Asks about its tables. It takes no lock, so it suits any program's database.

        Only a young one, whose tables are all in its log still, is copied for that.
        """
        with closing(_connect(self.path, "immutable=1")) as connection:
            if tables(connection) or not self._stamp(WAL_SUFFIX):
                return question(connection)
        with closing(self.connect()) as connection:
            return question(connection)

    def connect(self) -> sqlite3.Connection:
        if self.in_wal_mode:
            log = self._stamp(WAL_SUFFIX)
            return self._connect_to_copy(WAL_SUFFIX) if log and log.size else _connect(self.path, "immutable=1")
        return self._connect_to_copy(JOURNAL_SUFFIX) if self._was_cut_off() else _connect(self.path, "mode=ro")

    def _was_cut_off(self) -> bool:
        """Whether a journal stands still, as when its writer was killed within a transaction."""
        journal = self._stamp(JOURNAL_SUFFIX)
        if not (journal and journal.size):
            return False
        while journal.age_s < LONGEST_COMMIT_S and journal == self._stamp(JOURNAL_SUFFIX):
            time.sleep(0.005)
        return journal == self._stamp(JOURNAL_SUFFIX)

    def _connect_to_copy(self, suffix: str) -> sqlite3.Connection:
        if self._scratch is None or not self._scratch.is_dir():
            self._scratch, self._copied = Path(tempfile.mkdtemp(prefix="rollscope-")), None
            weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        copy = self._scratch / "copy"
        for _ in range(COPY_ATTEMPTS):
            for side_file in self._scratch.glob("copy-*"):
                side_file.unlink()
            if (stamp := self._stamp()) != self._copied:
                shutil.copyfile(self.path, copy)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{self.path}{suffix}", f"{copy}{suffix}")
            # Rolling a journal back changes the copy. Reading a log does not, so the next read only copies the log.
            self._copied = stamp if suffix == WAL_SUFFIX else None
            if stamp == self._stamp():
                return _connect(copy, "mode=ro" if suffix == WAL_SUFFIX else "mode=rw")
        raise IncompleteError("it kept changing while it was being read")

    def _stamp(self, suffix: str = "") -> Stamp | None:
        try:
            return Stamp.of(Path(f"{self.path}{suffix}").stat())
        except FileNotFoundError:
            return None


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def tables(connection: sqlite3.Connection) -> set[str]:
    """Without views, which are programs."""
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    # A read that was abandoned is closed by whichever thread collects it.
    connection = sqlite3.connect(f"{uri_of(path)}?{mode}", timeout=WAIT_FOR_WRITER_S, uri=True, check_same_thread=False)
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection

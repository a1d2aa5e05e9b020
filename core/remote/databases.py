"""An SQLite database and its log are only right together, so they are mirrored as of one moment."""

import shutil
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ..base.files import DRAFT_PREFIX, rename, uri_of
from ..base.progress import Progress
from .address import Address
from .connections import HostConnection
from .kinds import DATABASE_SIDE_FILES
from .transport import Entry, Span
from .updating import Copy, update_copies

ATTEMPTS = 3
_WAL_HEADER_BYTES = 32


def update_database(
    connection: HostConnection,
    database: Address,
    is_current: Callable[[str, Entry], bool],
    progress: Progress,
    on_bytes: Callable[[int, int], object],
) -> dict[str, Entry]:
    """Gives the files as they were mirrored. If it raises `OSError`, the last state stays."""
    main, *sides = paths = [database.path + suffix for suffix in ("", *DATABASE_SIDE_FILES)]
    local = {path: database.at(path).local for path in paths}
    after = connection.call(lambda transport: transport.look(paths))
    with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=database.local.parent) as scratch:
        staged = {path: Path(scratch, local[path].name) for path in paths}
        for attempt in range(1, ATTEMPTS + 1):
            for file in list(Path(scratch).iterdir()):
                file.unlink()
            before = after
            changed = [path for path, entry in before.items() if not is_current(path, entry)]
            copies = [Copy(path, before[path], local[path], staged[path]) for path in changed]
            failures = update_copies(connection, copies, progress, on_bytes)
            after = connection.call(lambda transport: transport.look(paths))
            if error := failures.get(main):
                raise error
            if not failures and before.get(main) == after.get(main) and _log_goes_on(connection, sides[0], staged):
                break
            # A writer that commits many times a second never leaves the file alone for a round trip.
            if attempt == ATTEMPTS and not _is_sound({path: local[path] for path in before}, staged):
                raise OSError(0, "it kept changing while it was being fetched")
        # A log must never lie beside another version of its database.
        for path in sides:
            if path not in before or (main in changed and path in changed):
                local[path].unlink(missing_ok=True)
        for path in paths:
            if path in changed and staged[path].exists():
                rename(staged[path], local[path])
    return before


def _log_goes_on(connection: HostConnection, log: str, staged: Mapping[str, Path]) -> bool:
    """Whether it was only added to. Its header changes when it is begun afresh."""
    if not staged[log].exists():
        return True
    (header,) = connection.call(lambda transport: transport.read([Span(log, 0, _WAL_HEADER_BYTES)]))
    with staged[log].open("rb") as file:
        return file.read(_WAL_HEADER_BYTES) in (header, b"")


def _is_sound(local: Mapping[str, Path], staged: Mapping[str, Path]) -> bool:
    try:
        for path, file in local.items():
            if not staged[path].exists() and file.exists():
                shutil.copy2(file, staged[path])
        with closing(sqlite3.connect(f"{uri_of(next(iter(staged.values())))}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.Error:
        return False

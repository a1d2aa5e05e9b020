"""Whether a folder's writer is alive: by its lock, and where locks fail or stay on one machine, by a file."""

import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError
from ...remote.address import address_of
from ...remote.clock import now_at
from ..reader import Stamp
from .documents import read_document
from .layout import LOCK_FILE, WRITER_FILE

TOUCH_EVERY_S = 5.0
SILENT_FOR_GOOD_S = 60.0


@dataclass(frozen=True, kw_only=True)
class WriterRecord:
    token: str
    machine: str
    pid: int
    started: str | None
    """Tells the process from a later one with its pid."""
    has_lock: bool
    inode: int
    """Of this file."""


@dataclass(frozen=True)
class WriterCheck:
    is_alive: bool | None
    """None where only the touches of its file can tell."""
    stamp: Stamp | None = None


def has_writer(folder: Path) -> bool:
    """Writes nothing."""
    seen = check_writer(folder, is_locked(folder))
    if seen.is_alive is None and seen.stamp:
        return abs(now_at(folder) - seen.stamp.modified_ns / 1e9) < SILENT_FOR_GOOD_S
    return bool(seen.is_alive)


def check_writer(folder: Path, locked: bool | None) -> WriterCheck:
    if locked:
        return WriterCheck(True)
    try:
        with (folder / WRITER_FILE).open("rb") as file:  # opening makes NFS ask its server
            stamp = Stamp.of(os.fstat(file.fileno()))
    except OSError:
        return WriterCheck(False)
    writer = read_writer(folder)
    if writer is None and locked is not None:  # it was killed as it began
        return WriterCheck(False)
    if writer is None or writer.machine != this_machine() or address_of(folder):
        return WriterCheck(None, stamp)
    started = process_start(writer.pid)
    if (writer.has_lock and locked is not None) or started is None or (started and started != writer.started):
        return WriterCheck(False)
    # A process that is suspended touches nothing, and nobody touches a copy of the folder.
    return WriterCheck(True if started and writer.inode == stamp.inode else None, stamp)


def read_writer(folder: Path) -> WriterRecord | None:
    try:
        return read_document(folder / WRITER_FILE, WriterRecord)
    except (InputError, OSError):
        return None


def is_locked(folder: Path) -> bool | None:
    """Probes the writer's `filelock` through a read-only handle. None where the file system cannot say."""
    try:
        with (folder / LOCK_FILE).open("rb") as file:
            if sys.platform == "win32":
                file.read(1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    except OSError as error:
        return False if isinstance(error, FileNotFoundError | NotADirectoryError) else None
    return False


def this_machine() -> str:
    """Equal wherever a pid means the same process. Containers may share a host's name, and clones a name too."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(parts)


def process_start(pid: int) -> str | None:
    """None where there is no such process, and empty where the system does not tell when it began."""
    with suppress(OSError):
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return None if state == b"Z" else fields[18].decode()
    if sys.platform != "win32":
        try:
            os.kill(pid, 0)
        except (ProcessLookupError, OverflowError, TypeError):
            return None
        except PermissionError:
            pass
    return ""

"""A crash in native code leaves each thread's Python traceback in a file, which the next launch tells of."""

import atexit
import faulthandler
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from .home import data_folder

KEPT_S = 30 * 24 * 3600
"""How long a file without a crash stays. Its process was killed, or still runs, perhaps on another machine."""
MOST_BYTES = 1 << 18

_PENDING = ".pending"
_own_file: tuple[Path, int, int] | None = None
"""With its descriptor, and the process that opened it."""


@dataclass(frozen=True)
class Crash:
    file: Path
    program: str
    trace: str
    crashed_at: float

    @property
    def summary(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.crashed_at))
        cause = self.trace.splitlines()[0].removeprefix("Fatal Python error: ")
        return f"{self.program} crashed on {when} ({cause}). The traceback is in {self.file}"


def new_crash_file() -> Path:
    return data_folder("logs") / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:8]}{_PENDING}"


def record_crashes(program: str, file: Path | None = None) -> None:
    """For the rest of this process, which `program` names to the user. PYTHONFAULTHANDLER keeps them on stderr."""
    global _own_file
    if faulthandler.is_enabled():
        return
    file = file or new_crash_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(" ".join(program.splitlines()) + "\n", encoding="utf-8", errors="backslashreplace")
        descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
    except OSError:
        with suppress(RuntimeError, OSError):  # there may be no standard error either
            faulthandler.enable()
        return
    faulthandler.enable(descriptor)
    _own_file = file, descriptor, os.getpid()
    atexit.register(stop_recording_crashes)


def stop_recording_crashes() -> None:
    """Call it before ending in a way that skips `atexit`."""
    global _own_file
    if _own_file and _own_file[2] == os.getpid():
        (file, descriptor, _), _own_file = _own_file, None
        faulthandler.disable()
        with suppress(OSError):
            os.close(descriptor)
            file.unlink()


def read_crash(file: Path) -> Crash | None:
    try:
        with file.open(encoding="utf-8", errors="replace") as stream:
            program, trace = stream.readline().strip(), stream.read(MOST_BYTES).strip()
        return Crash(file, program, trace, file.stat().st_mtime) if trace else None
    except OSError:
        return None


def take_crash(file: Path) -> Crash | None:
    """The caller tells the user, so no later launch will."""
    if not read_crash(file):
        return None
    try:
        return read_crash(file.rename(file.with_suffix(".log")))
    except OSError:  # another launch has taken it
        return None


def take_crashes() -> list[Crash]:
    """Those that nobody has been told of, newest first."""
    crashes = []
    for file in data_folder("logs").glob(f"crash-*{_PENDING}"):
        with suppress(OSError):
            if crash := take_crash(file):
                crashes.append(crash)
            elif time.time() - file.stat().st_mtime > KEPT_S:
                file.unlink()
    return sorted(crashes, key=lambda crash: -crash.crashed_at)

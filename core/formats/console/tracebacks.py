"""The traceback with which a run ended."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...runs import Run, Status
from .terminal_text import shown_text

START = "Traceback (most recent call last):"
LAST_BYTES = 128 << 10
LINES_AFTER = 30
"""Trackers and SLURM have their last words after a crash. More than this, and the program went on."""


class LoggedCrash(NamedTuple):
    traceback: str
    file: Path | None = None
    """The log that it was found in. None where the run itself recorded it."""


def crash_of(run: Run, logs: Iterable[Path]) -> LoggedCrash | None:
    """Event files and tables do not say that their run failed, so there the end of a log has to."""
    if run.error and run.status is Status.FAILED:
        return LoggedCrash(run.error.strip())
    if run.status in (Status.FINISHED, Status.STOPPED, Status.PAUSED):
        return None
    for file in (file for file in logs if file.suffix != ".wandb"):
        with suppress(OSError), file.open("rb") as opened:
            opened.seek(max(opened.seek(0, 2) - LAST_BYTES, 0))
            traceback, lines_after = _last_traceback(shown_text(opened.read(LAST_BYTES)))
            if traceback and (run.status is Status.FAILED or lines_after <= LINES_AFTER):
                return LoggedCrash(traceback, file)
    return None


def _last_traceback(text: str) -> tuple[str, int]:
    before, start, rest = text.rpartition(START)
    if not start:
        return "", 0
    prefix = before.rpartition("\n")[2]  # such as "[rank0]: "
    lines = [line.removeprefix(prefix) for line in rest.split("\n")[1:]]
    end = next((at for at, line in enumerate(lines) if line[:1].strip()), len(lines)) + 1
    return "\n".join([START, *lines[:end]]).strip(), len(lines) - end

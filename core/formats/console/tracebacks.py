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
        with suppress(OSError):
            traceback, lines_after = _last_traceback(_end_of(file))
            if traceback and (run.status is Status.FAILED or lines_after <= LINES_AFTER):
                return LoggedCrash(traceback, file)
    return None


def last_words(log: Path) -> str | None:
    """Of a program that failed: its traceback, or else the end of what it printed."""
    try:
        text = _end_of(log)
    except OSError:
        return None
    traceback, lines_after = _last_traceback(text)
    return traceback if traceback and lines_after <= LINES_AFTER else "\n".join(text.strip().split("\n")[-LINES_AFTER:])


def _end_of(log: Path) -> str:
    with log.open("rb") as opened:
        opened.seek(max(opened.seek(0, 2) - LAST_BYTES, 0))
        return shown_text(opened.read(LAST_BYTES))


def _last_traceback(text: str) -> tuple[str, int]:
    before, start, rest = text.rpartition(START)
    if not start:
        return "", 0
    prefix = before.rpartition("\n")[2]  # such as "[rank0]: "
    lines = [line.removeprefix(prefix) for line in rest.split("\n")[1:]]
    end = next((at for at, line in enumerate(lines) if line[:1].strip()), len(lines)) + 1
    return "\n".join([START, *lines[:end]]).strip(), len(lines) - end

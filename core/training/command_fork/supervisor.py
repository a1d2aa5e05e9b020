"""The process that runs a fork's command, stops it on request and records how it ended, with or without a window."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.errors import InputError
from ...base.redaction import command_text
from ...base.stop_signals import kill_group
from ...formats.command_fork.record import CONSOLE_FILE, FORK_FILE, ForkRecord
from ...formats.console.tracebacks import last_words
from ...formats.rollscope.documents import write_document
from ...recording.run_lock import RunLock
from ...runs import Status
from ..execution.child_process import ParentLink

STARTED = "started"
STOP_FILE = ".stop-fork"
POLL_S = 0.2
PATIENCE_S = 30.0
"""After Ctrl-C, and again after SIGTERM. A trainer may be saving a checkpoint."""


def stop_command(folder: Path) -> None:
    """Asks the supervisor of the fork in `folder`, whichever program started it."""
    (folder / STOP_FILE).touch()


def supervise(
    arguments: Sequence[str], working_folder: Path, folder: Path, record: ForkRecord, parent: ParentLink
) -> None:
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:  # With a handler here, the command does not inherit an ignored Ctrl-C.
        signal.signal(number, lambda number, _: signals.append(number))
    folder.mkdir(parents=True, exist_ok=True)
    with RunLock(folder) as lock:
        process = _start(arguments, working_folder, folder / CONSOLE_FILE)
        try:
            write_document(folder / FORK_FILE, record)
            parent.send(STARTED)
            while not (_has_ended(process, POLL_S) or signals or (lock.folder.for_writing / STOP_FILE).exists()):
                pass
        finally:
            if was_stopped := process.poll() is None:
                _stop(process)
        folder = lock.folder.for_writing
        (folder / STOP_FILE).unlink(missing_ok=True)
        code = process.wait()
        status = Status.STOPPED if was_stopped else Status.FAILED if code else Status.FINISHED
        error = last_words(folder / CONSOLE_FILE) if status is Status.FAILED else None
        write_document(folder / FORK_FILE, replace(record, status=status, exit_status=code, error=error))


def _start(arguments: Sequence[str], working_folder: Path, console: Path) -> subprocess.Popen[bytes]:
    with console.open("ab", buffering=0) as output:
        output.write(f"$ {command_text(arguments)}\n".encode(errors="backslashreplace"))
        try:
            return subprocess.Popen(
                arguments,
                cwd=working_folder,
                env={"PYTHONUNBUFFERED": "1", **os.environ, "PWD": str(working_folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
    console.unlink()
    raise InputError(f"{arguments[0]} could not be started: {cause}")


def _stop(process: subprocess.Popen[bytes]) -> None:
    """As Ctrl-C in a terminal, which reaches all that the command has started; then less and less gently."""
    if sys.platform == "win32":
        kill_group(process.pid)
        return
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
        with suppress(OSError):  # all of it has ended
            os.killpg(process.pid, number)
        _has_ended(process, PATIENCE_S)


def _has_ended(process: subprocess.Popen[bytes], within_s: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(within_s)
    return process.returncode is not None

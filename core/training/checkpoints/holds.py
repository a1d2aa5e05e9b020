"""Keeps retention off a checkpoint that a fork or a rollout has yet to read, whichever process or machine trains."""

import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self
from uuid import uuid4

from ...base.errors import InputError
from ...formats.rollscope.layout import CHECKPOINT_FILE
from ...formats.rollscope.run_file import LIVE, read_run_file

_MARK_PREFIX = ".held-"
MARK_LASTS_S = 7 * 24 * 3600
"""A killed holder leaves its mark behind. A job may wait for days in a cluster's queue."""


class CheckpointHold:
    """Lasts until it is released or dropped. A pickled copy holds too, so a job takes it along to its worker.

    It is a shared lock, which needs no right to write, and in a live run also a hidden file, which needs no locks.
    Anything but a checkpoint of ours is left alone.
    """

    def __init__(self, checkpoint: Path, name: str = "") -> None:
        self._checkpoint, self._name = checkpoint, name or uuid4().hex[:12]
        held = ExitStack()
        self._release = weakref.finalize(self, held.close)
        with suppress(OSError, InputError):  # whoever reads the checkpoint says what is wrong with it
            _try_lock(held.enter_context((checkpoint / CHECKPOINT_FILE).open("rb")), exclusive=False)
            if read_run_file(checkpoint.parent).status in LIVE:
                mark = checkpoint / f"{_MARK_PREFIX}{self._name}"
                mark.touch()
                held.callback(_remove_mark, mark)

    def __reduce__(self) -> tuple[Any, ...]:
        self._release.atexit = False  # the worker may start after this program has ended, and then removes the mark
        return CheckpointHold, (self._checkpoint, self._name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        self._release()


@contextmanager
def free_to_remove(checkpoint: Path) -> Iterator[bool]:
    """Whether nobody holds it. Windows tells by refusing to remove it."""
    with ExitStack() as opened:
        is_free = True
        if sys.platform != "win32":
            with suppress(OSError):
                # NFS gives an exclusive lock only on a file that is open for writing.
                is_free = _try_lock(opened.enter_context((checkpoint / CHECKPOINT_FILE).open("r+b")), exclusive=True)
        yield is_free and not any(map(_is_recent, checkpoint.glob(f"{_MARK_PREFIX}*")))


def _try_lock(file: BinaryIO, *, exclusive: bool) -> bool:
    """False only where someone else has it: a file system may have no locks."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
    return True


def _is_recent(mark: Path) -> bool:
    try:
        return time.time() - mark.stat().st_mtime < MARK_LASTS_S
    except FileNotFoundError:
        return False


def _remove_mark(mark: Path) -> None:
    with suppress(OSError):
        mark.unlink()

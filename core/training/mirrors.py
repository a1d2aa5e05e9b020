"""Repeats a run's log to other loggers. One that fails is dropped: it must not cost the run."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ..base.errors import InputError, describe
from ..base.followed_folder import FolderLostError
from ..formats.rollscope.layout import MIRROR_FOLDER

FLUSH_EVERY_S = 1.0
"""For some loggers a flush is a request to a server."""


def check_mirrors(wanted: Iterable[object]) -> None:
    for mirror in wanted:
        if isinstance(mirror, str):
            from ..recording.loggers import check_logger

            check_logger(mirror)
        elif not hasattr(mirror, "log_frames"):
            raise InputError(f"a mirror is a logger from get_logger, or the name of a kind, not {mirror!r}")


class Mirrors:
    """A kind is opened within the run's folder, and closed with the run. A logger stays its owner's to close.

    Both end with the run's status.
    """

    def __init__(self, wanted: Iterable[object], run_folder: Path, on_failure: Callable[[str], None]) -> None:
        self._on_failure = on_failure
        self._loggers: list[Any] = []
        self._own: list[Any] = []
        self._next_flush = 0.0
        for mirror in wanted:
            if isinstance(mirror, str):
                self._attempt(mirror, partial(self._open, mirror, run_folder))
            else:
                self._loggers.append(mirror)
        self._all = list(self._loggers)

    def each(self, action: Callable[[Any], object]) -> None:
        for logger in list(self._loggers):
            if not self._attempt(type(logger).__name__, partial(action, logger)):
                self._loggers.remove(logger)

    def flush_if_due(self) -> None:
        if time.monotonic() >= self._next_flush:
            self.each(lambda logger: logger.flush())
            self._next_flush = time.monotonic() + FLUSH_EVERY_S

    def restart(self, first_superseded_step: int) -> None:
        """Only our own: the user's logger may hold other things too."""
        for logger in self._own:
            self._attempt(type(logger).__name__, partial(logger._note_restart, first_superseded_step))

    def close(self, ending: BaseException | None) -> None:
        self.each(lambda logger: logger.flush())
        for logger in self._all:
            if hasattr(logger, "_ending"):
                logger._ending = ending
        for logger in self._own:
            self._attempt(type(logger).__name__, logger.close)

    def _open(self, kind: str, run_folder: Path) -> None:
        from ..recording.loggers import get_logger

        logger = get_logger(kind, run_folder / MIRROR_FOLDER / kind, run_folder.name)
        self._loggers.append(logger)
        self._own.append(logger)

    def _attempt(self, name: str, action: Callable[[], object]) -> bool:
        try:
            action()
        except Exception as error:
            if isinstance(error, InputError) and not isinstance(error, FolderLostError):  # such as a tag
                self._on_failure(f"mirroring to {name} leaves something out: {error}")
                return True
            self._on_failure(f"mirroring to {name} ended early: {describe(error)}")
            return False
        return True

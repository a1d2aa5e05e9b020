"""What `Trainings` and `Sweeps` share."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from psygnal import Signal

from ...base.errors import InputError, describe
from ...formats.rollscope.documents import FORMAT
from ...runs import Run
from ..open_runs import OpenRuns

StartCallback = Callable[[str | None], bool]
"""Gets why a start was refused, or None once it is under way. It returns whether it has told the user."""

log = logging.getLogger(__name__)


class Tracker(ABC):
    """Tracks what this program starts, and what it finds in the open folders.

    It belongs to the workspace's thread, which also gets its signals and never waits, except in `close`. It has no
    timer: the follower's thread calls `_poll`, which reads the disk and posts what has changed.

    :param workspace: The open folders. What is started opens there.
    """

    changed = Signal()
    failed = Signal(str)
    """An error for the user."""

    def __init__(self, workspace: OpenRuns) -> None:
        self._workspace = workspace
        self._after_quit: Callable[[], object] | None = None
        self._library_runs: Sequence[Run] = ()
        self._polled_runs: dict[Path, Run] = {}
        """For the follower's thread, as is `_library_runs`."""

    @property
    def is_quitting(self) -> bool:
        """Whether `quit` is still waiting."""
        return self._after_quit is not None

    def quit(self, then: Callable[[], object]) -> None:
        """Stops, with a checkpoint, all that would end with this program.

        :param then: Called once nothing of that is left.
        """
        self._after_quit = then
        self._continue_quitting()

    def _continue_quitting(self) -> None:
        if self._after_quit and self._stop_for_quit():
            self._workspace.post(self._after_quit)
            self._after_quit = None

    @abstractmethod
    def _stop_for_quit(self) -> bool:
        """Asks the rest to stop, and returns whether none is left."""

    @abstractmethod
    def _poll(self, roots: Collection[Path], runs: Mapping[Path, Run], changed: set[Path]) -> None:
        """On the follower's thread. `runs` are Rollscope's own; `changed` are those that came, went or grew."""

    def _watch(self, roots: Collection[Path], runs: Sequence[Run]) -> None:
        before, changed = self._polled_runs, set()
        if runs is not self._library_runs:
            self._library_runs, self._polled_runs = runs, own_runs(runs)
            changed = {
                path for path in before | self._polled_runs if before.get(path) is not self._polled_runs.get(path)
            }
        self._poll(roots, self._polled_runs, changed)


def own_runs(runs: Collection[Run]) -> dict[Path, Run]:
    """Those of `runs` that are in Rollscope's format, by their folders."""
    return {run.path: run for run in runs if FORMAT in run.formats}


def error_message(error: Exception) -> str:
    """Describes an `error` that a thread has caught, and logs it if it is a bug."""
    if not isinstance(error, InputError | OSError):
        log.error("Background work failed", exc_info=error)
    return describe(error)


def start_thread(name: str, work: Callable[[], object], *, daemon: bool = True) -> threading.Thread:
    """Does the `work` in a thread of that `name`. The program waits for one that is no `daemon`."""
    thread = threading.Thread(target=work, name=f"rollscope-{name}", daemon=daemon)
    thread.start()
    return thread

"""Where the workspace's objects run slow work: in the window's workers, or in a script's own thread."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from ..base.progress import Progress

T = TypeVar("T")
Post = Callable[[Callable[[], object]], None]
"""Hands a call from any thread to the one that the workspace belongs to."""


class LatestTask(Protocol):
    """Runs one task at a time, and may skip all that wait but the newest."""

    def run(self, work: Callable[[Progress], T], done: Callable[[T], object], /) -> None:
        """Calls `work`, perhaps in a worker, and then `done` with its result in the workspace's thread."""


class InlineTask:
    """A `LatestTask` that has finished when `run` returns."""

    def run(self, work: Callable[[Progress], T], done: Callable[[T], object], /) -> None:
        done(work(Progress()))

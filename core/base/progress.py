"""How long work tells how far it is, and learns that it should stop."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

from .paint_gate import paint_gate

T = TypeVar("T")


class CancelledError(Exception):
    """Raised inside long work, at its next report, once it has been cancelled."""


class Progress:
    """Handed to long work, which calls `report` or `check` often. Any thread may read it or cancel it.

    Python code should check every millisecond or so, since it holds the GIL. Code that spends its time in calls that
    release the GIL, as numpy's and FFmpeg's do, need only check often enough to be cancelled.
    """

    def __init__(self, on_report: Callable[[float, float], None] | None = None) -> None:
        self.fraction: float | None = None
        self.cancelled = False
        self._on_report = on_report

    def cancel(self) -> None:
        self.cancelled = True

    def check(self) -> None:
        """Waits while the window paints, and raises `CancelledError` once cancelled. Hold no lock."""
        paint_gate.give_way()
        paint_gate.wait()
        if self.cancelled:
            raise CancelledError

    def report(self, done: float, total: float) -> None:
        self.fraction = min(done / total, 1.0) if total else None
        if self._on_report:
            self._on_report(done, total)
        self.check()

    def over(self, items: Iterable[T]) -> Iterator[T]:
        """Yields the items, reporting before each."""
        total = len(items) if isinstance(items, Sized) else 0
        for done, item in enumerate(items):
            self.report(done, total)
            yield item

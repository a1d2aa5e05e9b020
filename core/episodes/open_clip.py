"""What is being played stays open between the jobs that decode it."""

import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from ..base.progress import CancelledError


class _Closable(Protocol):
    def close(self) -> None: ...


Wanted = TypeVar("Wanted")
Opened = TypeVar("Opened", bound=_Closable)


class OpenClip(Generic[Wanted, Opened]):
    """Keeps what was last asked for open, such as an episode. Any thread may use it."""

    def __init__(self, opener: Callable[[Wanted], Opened]) -> None:
        self._opener = opener
        self._lock = threading.Lock()
        self._held: tuple[Wanted, Opened] | None = None
        self._closed = False

    def load(self, wanted: Wanted) -> Opened:
        with self._lock:
            if self._closed:
                raise CancelledError
            if not (self._held and self._held[0] == wanted):
                self._release()
                self._held = wanted, self._opener(wanted)
            return self._held[1]

    def unload(self, for_good: bool = False) -> None:
        with self._lock:
            self._closed |= for_good
            self._release()

    def _release(self) -> None:
        if self._held:
            self._held[1].close()
        self._held = None

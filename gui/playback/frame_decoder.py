"""Decodes the pictures that a view wants, and then the frames ahead of them."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Generic, Protocol, TypeVar

from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ...core.episodes.playback import Playhead
from ..shell.jobs import Jobs, LatestJobRunner

READY_PICTURES = 8
"""While playing, pictures are made in batches: waking a worker for each costs more than making it."""

Decoded = TypeVar("Decoded")
_Decoded_co = TypeVar("_Decoded_co", covariant=True)


class FrameRequest(Protocol[_Decoded_co]):
    """What a view wants to show. Equal requests give equal pictures. All methods are called in a worker."""

    def decode(self) -> _Decoded_co: ...

    def approach(self) -> _Decoded_co | None:
        """As `FrameSource.approach`."""

    def prefetch(self) -> bool:
        """As `FrameSource.prefetch`."""


class FrameDecoder(Generic[Decoded]):
    """Follows a playhead. `request_for` is given a frame's number, and `show` what was decoded for the playhead's."""

    def __init__(
        self,
        jobs: Jobs,
        playhead: Playhead,
        request_for: Callable[[int], FrameRequest[Decoded] | None],
        show: Callable[[Decoded], object],
        fail: Callable[[str], object],
    ) -> None:
        self.runner = LatestJobRunner(jobs)
        self._jobs, self._playhead, self._request_for, self._show, self._fail = jobs, playhead, request_for, show, fail
        self._request: FrameRequest[Decoded] | None = None
        self._ready: deque[tuple[FrameRequest[Decoded], Decoded]] = deque()
        """Made ahead by a worker, which stops once this is replaced."""
        self._shown_at_once = 0
        """Counts the pictures that came from `_ready`. One that a worker sent before any of them is outdated."""
        playhead.changed.connect(self.follow)
        playhead.stepped.connect(self.follow)

    def follow(self) -> None:
        request = self._request_for(self._playhead.frame)
        if request is None or request == self._request:
            return
        self._request, ready = request, self._ready
        while ready and ready[0][0] != request:
            ready.popleft()
        if ready:
            self._shown_at_once += 1
            self._show(ready.popleft()[1])
            if len(ready) < READY_PICTURES // 2 and not self.runner.busy:
                self.runner.run(partial(self._work_ahead, self._upcoming()[len(ready) :], ready))
        else:
            self._ready = ready = deque()
            self.runner.run(partial(self._work, request, self._upcoming(), ready), failed=self._fail)

    def cancel(self) -> None:
        self._request, self._ready = None, deque()
        self.runner.cancel()

    def _upcoming(self) -> list[FrameRequest[Decoded]]:
        return list(filter(None, map(self._request_for, self._playhead.upcoming(READY_PICTURES))))

    def _work(
        self,
        request: FrameRequest[Decoded],
        upcoming: Sequence[FrameRequest[Decoded]],
        ready: deque[tuple[FrameRequest[Decoded], Decoded]],
        progress: Progress,
    ) -> None:
        shown_at_once = self._shown_at_once

        def show(decoded: Decoded) -> None:
            self._jobs.post(lambda: progress.cancelled or shown_at_once != self._shown_at_once or self._show(decoded))

        while (near := request.approach()) is not None:
            show(near)
            if request is not self._request:
                return
        show(request.decode())
        self._work_ahead(upcoming, ready, progress)
        with suppress(InputError, OSError):
            while not upcoming and request is self._request and request.prefetch():
                progress.check()

    def _work_ahead(
        self,
        upcoming: Sequence[FrameRequest[Decoded]],
        ready: deque[tuple[FrameRequest[Decoded], Decoded]],
        progress: Progress,
    ) -> None:
        with suppress(InputError, OSError):  # Damage ahead is told when its frame is asked for.
            for request in upcoming:
                if ready is not self._ready:
                    return
                ready.append((request, request.decode()))
                progress.check()

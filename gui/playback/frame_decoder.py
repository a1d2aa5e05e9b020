"""Decodes the pictures that a view wants, and then the frames ahead of them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Generic, Protocol, TypeVar

from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ..shell.jobs import Jobs, LatestJobRunner


class _DecodeRequest(Protocol):
    def prefetch(self) -> bool:
        """As `FrameSource.prefetch`. It is called in a worker."""


Request = TypeVar("Request", bound=_DecodeRequest)
Decoded = TypeVar("Decoded")


class FrameDecoder(Generic[Request, Decoded]):
    def __init__(
        self,
        jobs: Jobs,
        decode: Callable[[Request], Decoded],
        show: Callable[[Request, Decoded], object],
        fail: Callable[[str], object],
        approach: Callable[[Request], Decoded | None] = lambda _: None,
    ) -> None:
        """`decode` is called in a worker, and `show` is given a request and what was decoded.

        Before that, `approach` gives stand-ins, as `FrameSource.approach` does.
        """
        self.runner = LatestJobRunner(jobs)
        self._jobs, self._decode, self._show, self._fail = jobs, decode, show, fail
        self._approach = approach
        self._request: Request | None = None

    def ask(self, request: Request) -> None:
        if request != self._request:
            self._request = request
            self.runner.run(partial(self._work, request), failed=self._fail)

    def cancel(self) -> None:
        self._request = None
        self.runner.cancel()

    def _work(self, request: Request, progress: Progress) -> None:
        def show(decoded: Decoded) -> None:
            self._jobs.post(lambda: progress.cancelled or self._show(request, decoded))

        while (near := self._approach(request)) is not None:
            show(near)
            if request is not self._request:
                return
        show(self._decode(request))
        with suppress(InputError, OSError):  # Damage ahead is told when its frame is asked for.
            while request is self._request and request.prefetch():
                progress.check()

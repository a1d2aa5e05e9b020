"""Decodes the pictures that a view wants, and then the frames ahead of them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ..shell.jobs import Jobs, LatestJobRunner


class _DecodeRequest(Protocol):
    """Both are called in a worker."""

    def decode(self) -> object: ...

    def prefetch(self) -> bool:
        """As `FrameSource.prefetch`."""


Request = TypeVar("Request", bound=_DecodeRequest)


class FrameDecoder(Generic[Request]):
    def __init__(self, jobs: Jobs, show: Callable[[Request, Any], object], fail: Callable[[str], object]) -> None:
        """`show` is given a request and what it decoded."""
        self.runner = LatestJobRunner(jobs)
        self._jobs, self._show, self._fail = jobs, show, fail
        self._request: Request | None = None

    def ask(self, request: Request) -> None:
        if request != self._request:
            self._request = request
            self.runner.run(partial(self._work, request), failed=self._fail)

    def cancel(self) -> None:
        self._request = None
        self.runner.cancel()

    def _work(self, request: Request, progress: Progress) -> None:
        decoded = request.decode()
        self._jobs.post(lambda: progress.cancelled or self._show(request, decoded))
        with suppress(InputError, OSError):  # Damage ahead is told when its frame is asked for.
            while request is self._request and request.prefetch():
                progress.check()

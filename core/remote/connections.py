"""One connection to each host or bucket, which all its mirrors share, so that a password is asked for once."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, ClassVar, TypeVar

from ..base.progress import Progress
from .address import SSH, Address
from .transport import SignInError, Span, Transport, UnreachableError

if TYPE_CHECKING:
    from .askpass import Asker

T = TypeVar("T")
BATCH_S = 0.5
"""About how long one read should take, since polls and Cancel wait for it."""
FIRST_BATCH_BYTES = 4 << 20
SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES = 256 << 10, 64 << 20
MOST_SPANS = 2000


class HostConnection:
    """Any thread may use it."""

    asker: ClassVar["Asker | None"] = None
    """Set by the window. With none, `ssh` asks on the terminal."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._connecting = threading.Lock()
        self._batch_bytes = FIRST_BATCH_BYTES
        self.transport: Transport | None = None
        self.refusal: SignInError | None = None
        """Until it is cleared, only a call that may ask tries again."""

    def connect(self, progress: Progress, may_ask: bool = True) -> None:
        while not self._connecting.acquire(timeout=0.1):
            progress.check()
            may_ask = False  # the user has just been asked
        try:
            if self.refusal and not may_ask:
                raise self.refusal
            if not self.transport:
                self.transport, self.refusal = self._open(progress, may_ask), None
        except SignInError as error:
            self.refusal = error
            raise
        finally:
            self._connecting.release()

    def call(self, action: Callable[[Transport], T]) -> T:
        with self._lock:
            if not (transport := self.transport):
                raise UnreachableError(f"there is no connection to {self._address.host}")
            try:
                return action(transport)
            except (UnreachableError, KeyboardInterrupt):
                self.close()
                raise

    def read(self, spans: Iterable[Span], progress: Progress) -> Iterator[tuple[Span, bytes | OSError]]:
        """In order, a long span in several pieces, and many short ones in one round trip."""
        with ThreadPoolExecutor(1) as ahead:  # the next batch travels while the last is written
            coming = None
            for batch in self._batches(spans):
                results = coming.result() if coming else ()
                progress.check()
                coming = ahead.submit(self._read, batch)
                yield from results
            yield from coming.result() if coming else ()

    def close(self) -> None:
        transport, self.transport = self.transport, None
        if transport:
            transport.close()

    def _batches(self, spans: Iterable[Span]) -> Iterator[list[Span]]:
        batch: list[Span] = []
        room = self._batch_bytes
        for span in spans:
            while span.size > room or len(batch) == MOST_SPANS:
                if span.size > self._batch_bytes and room and len(batch) < MOST_SPANS:
                    batch.append(Span(span.path, span.start, room))
                    span = span._replace(start=span.start + room, size=span.size - room)
                yield batch
                batch, room = [], self._batch_bytes
            batch.append(span)
            room -= span.size
        if batch:
            yield batch

    def _read(self, batch: list[Span]) -> Iterable[tuple[Span, bytes | OSError]]:
        began = time.monotonic()
        results = self.call(lambda transport: transport.read(batch)) if batch else []
        if (size := sum(span.size for span in batch)) > self._batch_bytes / 2:
            fitting = int(size * BATCH_S / max(time.monotonic() - began, 1e-3))
            self._batch_bytes = min(max(fitting, SMALLEST_BATCH_BYTES), LARGEST_BATCH_BYTES)
        return zip(batch, results, strict=True)

    def _open(self, progress: Progress, may_ask: bool) -> Transport:
        if self._address.scheme != SSH:
            from .bucket_files import BucketFiles

            return BucketFiles(self._address)
        from .ssh_files import SshFiles

        ask = HostConnection.asker if may_ask else lambda question: question.reply(None)
        return SshFiles(self._address, ask, progress)


_connections: dict[tuple[str, str, str | None], HostConnection] = {}


def connection_to(address: Address) -> HostConnection:
    key = address.scheme, address.host, os.environ.get("ROLLSCOPE_SSH")
    return _connections.setdefault(key, HostConnection(address))


def close_connections() -> None:
    while _connections:
        _connections.popitem()[1].close()

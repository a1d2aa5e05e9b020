"""Keeping a mirror up to date: once for a script, or in a thread for as long as it is open."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from ..base.errors import InputError, describe
from ..base.numbers import duration_text
from ..base.progress import CancelledError, Progress
from .address import Address
from .transport import SignInError, UnreachableError

RETRY_AFTER_S = (0.5, 1, 2, 4, 8, 15)
SHOW_BYTES_EVERY_S = 0.2
LISTING_SHARE = 0.25
"""Of the time, at most. A login node and its file server are shared with others."""

log = logging.getLogger(__name__)


class MirrorPhase(Enum):
    CONNECTING = auto()
    FETCHING = auto()
    """For the first time since it was opened."""
    LIVE = auto()
    RETRYING = auto()
    STOPPED = auto()
    """It waits for the user."""


@dataclass(frozen=True)
class MirrorStatus:
    address: Address
    phase: MirrorPhase = MirrorPhase.CONNECTING
    synced_at: float | None = field(default=None, compare=False)
    """Unix seconds, when it was last the same as the host's folder."""
    cause: str = ""
    """Why it is not followed."""
    fetched_bytes: int = 0
    total_bytes: int = 0
    problems: dict[Path, str] = field(default_factory=dict)

    @property
    def is_loading(self) -> bool:
        return self.phase in (MirrorPhase.CONNECTING, MirrorPhase.FETCHING)

    @property
    def is_offline(self) -> bool:
        return self.phase in (MirrorPhase.RETRYING, MirrorPhase.STOPPED)

    @property
    def age_text(self) -> str:
        if self.synced_at is None:
            return "it has not been fetched whole"
        age_s = max(round(time.time() - self.synced_at), 1)
        return f"this is how it was {duration_text(age_s if age_s < 60 else age_s // 60 * 60)} ago"


def sync_once(address: Address, progress: Progress) -> MirrorStatus:
    """If the host cannot be reached, an earlier state will do."""
    from .mirror import Mirror
    from .size_limit import in_use

    mirror = Mirror(address)
    try:
        with in_use(address):
            with suppress(UnreachableError):  # a connection that was left open may have died since
                if mirror.connection.transport:
                    mirror.sync(progress)
            if not mirror.connection.transport:
                mirror.connection.connect(progress)
                mirror.sync(progress)
    except UnreachableError as error:
        if mirror.synced_at is None:
            raise
        return MirrorStatus(address, MirrorPhase.STOPPED, mirror.synced_at, str(error))
    return MirrorStatus(address, MirrorPhase.LIVE, mirror.synced_at, problems=mirror.problems)


class MirrorFollower:
    """Every method returns at once. `on_change` is called on its thread, as `Mirror`'s is, and for a new `status`."""

    def __init__(self, address: Address, on_change: Callable[[bool], object]) -> None:
        self.status = MirrorStatus(address)
        self._on_change = on_change
        self._progress = Progress(self._note_bytes)
        self._bytes_shown_at = 0.0
        self._wake = threading.Event()
        self._may_ask, self._is_closed = True, False
        self._thread = threading.Thread(target=self._follow, name="rollscope-mirror", daemon=True)
        self._thread.start()

    def refresh(self) -> None:
        """Lists the folder now."""
        self._wake.set()

    def reconnect(self) -> None:
        """Tries now, and lets `ssh` ask its questions."""
        if self.status.is_offline:
            self._progress, self._may_ask = Progress(self._note_bytes), True
            self._show(phase=MirrorPhase.CONNECTING)
            self._wake.set()

    def cancel(self) -> None:
        self._progress.cancel()

    def close(self, disconnect: bool) -> None:
        from .connections import connection_to

        self._is_closed = True
        self.cancel()
        if disconnect:
            connection_to(self.status.address).close()
        self._wake.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _follow(self) -> None:
        from .mirror import Mirror
        from .size_limit import in_use

        mirror = Mirror(self.status.address, self._on_change)
        self._show(synced_at=mirror.synced_at)
        failures, listing_due, is_woken = 0, 0.0, False
        while not self._is_closed:
            wait_s: float | None
            try:
                with in_use(mirror.address):
                    may_ask, self._may_ask = self._may_ask, False
                    mirror.connection.connect(self._progress, may_ask)
                    if self.status.is_loading:
                        self._show(phase=MirrorPhase.FETCHING)
                    while transport := mirror.connection.transport:
                        began = time.monotonic()
                        if is_woken or began >= listing_due or self.status.phase is not MirrorPhase.LIVE:
                            mirror.sync(self._progress)
                            listing_due = began + mirror.listing_s / LISTING_SHARE
                        else:
                            mirror.sync_active(self._progress)
                        failures = 0
                        self._show(
                            total_bytes=0,
                            phase=MirrorPhase.LIVE,
                            synced_at=mirror.synced_at,
                            cause="",
                            problems=mirror.problems,
                        )
                        pause_s = transport.poll_s if mirror.active_files else transport.idle_poll_s
                        is_woken = self._wait(max(began + pause_s - time.monotonic(), pause_s / 4))
                        self._progress.check()
                    raise UnreachableError(f"the connection to {mirror.address.host} was lost")
            except CancelledError:
                wait_s = None
                self._show(phase=MirrorPhase.STOPPED, cause="fetching was cancelled")
            except Exception as error:  # following must outlive whatever a host does
                if not isinstance(error, InputError | OSError):
                    log.exception("Following %s failed", mirror.address)
                # After a refusal the connection tries nothing, until the user signs in for any of its folders.
                wait_s, failures = RETRY_AFTER_S[min(failures, len(RETRY_AFTER_S) - 1)], failures + 1
                if isinstance(error, SignInError):
                    mirror.connection.close()
                    mirror.connection.refusal, wait_s = error, 1.0
                phase = MirrorPhase.STOPPED if isinstance(error, SignInError) else MirrorPhase.RETRYING
                if not self._may_ask:
                    self._show(phase=phase, cause=describe(error))
            self._wait(wait_s)
            while self._progress.cancelled and not self._is_closed:
                self._show(phase=MirrorPhase.STOPPED)
                self._wait(None)

    def _wait(self, seconds: float | None) -> bool:
        is_woken = self._is_closed or self._wake.wait(seconds)
        self._wake.clear()
        return is_woken

    def _note_bytes(self, done: float, total: float) -> None:
        if self.status.is_loading and time.monotonic() > self._bytes_shown_at + SHOW_BYTES_EVERY_S:
            self._bytes_shown_at = time.monotonic()
            self._show(fetched_bytes=int(done), total_bytes=int(total))

    def _show(self, **changes: object) -> None:
        before, self.status = self.status, replace(self.status, **changes)  # type: ignore[arg-type]
        if self.status != before:
            self._on_change(False)

"""Making a call in a child process: a run's worker, a rollout, Ray's driver and their watchdogs all start here.

The call and later messages go down the child's standard input, which the system closes when the parent dies. Replies
are appended to a file, which needs no thread to drain it and does not break when a child outlives its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeVar
from uuid import uuid4

from ...base.crashes import new_crash_file, record_crashes, take_crash
from ...base.errors import InputError
from ...base.home import cache_folder
from ...base.progress import Progress
from ...base.stop_signals import kill_group
from .failure import Failure
from .serialization import pack, unpack

T = TypeVar("T")

POLL_S = 0.05


class ParentLink:
    """The child's end, which its call is given."""

    def __init__(self, requests: IO[bytes], replies: Path | None) -> None:
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        """What the parent sends, and None once it has gone."""
        self._replies = replies
        threading.Thread(target=self._listen, args=(requests,), name="rollscope-parent", daemon=True).start()

    def send(self, message: object) -> None:
        """To `ChildProcess.messages`. A `Failure` becomes its `failure` instead."""
        if replies := self._replies:
            with suppress(OSError), replies.open("ab") as file:  # on a full disk, the parent tells of a missing reply
                file.write(pickle.dumps(message))

    def _listen(self, requests: IO[bytes]) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self.inbox.put(pickle.load(requests))
        self._replies = None
        self.inbox.put(None)


class ChildProcess:
    """Starts at once, out of reach of the terminal's Ctrl-C and of its closing. Any thread may use it.

    :param name: What the user is told has crashed, such as "A run's process".
    :param call: What the child does. It is pickled.
    :param plugins: Files that the child runs before it unpickles the call.
    :param when_orphaned: Once this process has died, a watchdog calls this with the child's id, and then kills
        the child. None leaves the child to itself.
    :param folder: For its replies and what it prints. The default is `workers` in the cache.
    """

    def __init__(
        self,
        name: str,
        call: Callable[[ParentLink], object],
        *,
        plugins: Sequence[Path] = (),
        when_orphaned: Callable[[int], object] | None,
        folder: Path | None = None,
    ) -> None:
        self.failure: Failure | None = None
        """Its error or crash, once it has ended. A child that was killed, or just exited, has only a `status`."""
        self.status: int | None = None
        self.was_killed = self._was_terminated = False
        self.log = (folder or cache_folder() / "workers") / f"{uuid4().hex}.log"
        self._replies, self._read_bytes = self.log.with_suffix(".replies"), 0
        self._messages: deque[Any] = deque()
        self._crash_file = new_crash_file()
        self._reading, self._sending = threading.RLock(), threading.RLock()  # A signal handler may send.
        packed = pack(call, plugins)
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("wb") as log:
            self._process = _start(log, name, self._replies, self._crash_file)
        self._watchdog = _start(subprocess.DEVNULL) if when_orphaned else None
        if self._watchdog:
            _send(self._watchdog, pack(partial(_watch, self._process.pid, pack(when_orphaned))))
        self.send(packed)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def ending(self) -> str:
        """How it ended, in words."""
        status = self.status or 0
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def send(self, message: object) -> None:
        """To the child's `inbox`. If the child has gone, `wait` tells."""
        with self._sending:
            _send(self._process, message)

    def messages(self, while_waiting: Callable[[], object] = lambda: None) -> Iterator[Any]:
        """What the child sends, until it has ended. `while_waiting` is called often, and may raise."""
        while True:
            has_ended = self.wait(0)
            self._read_replies()
            while self._messages:
                yield self._messages.popleft()
            if has_ended:
                return
            while_waiting()
            time.sleep(POLL_S)

    def wait(self, timeout_s: float | None = None) -> bool:
        """Says whether it has ended."""
        try:
            status = self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return False
        with self._reading:
            if self.status is None:
                self.status = status
                self._collect()
        return True

    def terminate(self) -> None:
        """Sends SIGTERM, which a run takes as a request to save and stop. On Windows it cannot be caught."""
        self._was_terminated = True
        self._process.terminate()

    def kill(self) -> None:
        """With what it has started. A signal handler may call it."""
        if self._process.returncode is None:
            self.was_killed = True
            kill_group(self._process.pid)

    def _read_replies(self) -> None:
        # A reply may be half written.
        with self._reading, suppress(OSError, EOFError, pickle.UnpicklingError), self._replies.open("rb") as file:
            file.seek(self._read_bytes)
            while True:
                reply, self._read_bytes = pickle.load(file), file.tell()
                if isinstance(reply, Failure):
                    self.failure = reply
                else:
                    self._messages.append(reply)

    def _collect(self) -> None:
        for process in filter(None, (self._watchdog, self._process)):
            process.kill()
            process.wait()
            with self._sending, suppress(OSError):
                assert process.stdin is not None
                process.stdin.close()
        self._read_replies()
        if not self.failure and (crash := take_crash(self._crash_file)):
            self.failure = Failure(crash.summary, crash.trace, lost=True)
        exited_cleanly = not self.status or (self._was_terminated and self.status == -signal.SIGTERM)
        if not exited_cleanly and os.name != "nt":
            kill_group(self._process.pid)  # It died without closing its environments.
        for file in self._replies, self._crash_file:
            with suppress(OSError):  # Windows refuses while a process that the child started has it open
                file.unlink()
        with suppress(OSError):
            if exited_cleanly and not self.log.stat().st_size:
                self.log.unlink()


def call_in_child(name: str, call: Callable[[Progress], T], progress: Progress, refusal: str) -> T:
    """Waits for the result of a call in a child that ends when `progress` is cancelled, or this process dies.

    :param name: What the user is told has crashed.
    :param call: It and its result are pickled.
    :param progress: Hears the call's reports.
    :param refusal: Begins the message of an unexpected error or exit. Every failure raises `InputError`.
    """
    results: list[T] = []
    with TemporaryDirectory(prefix="rollscope-", ignore_cleanup_errors=True) as folder:
        child = ChildProcess(name, partial(_report, call), when_orphaned=kill_group, folder=Path(folder))
        try:
            for message in child.messages(progress.check):
                match message:
                    case "progress", done, total:
                        progress.report(done, total)
                    case "result", result:
                        results.append(result)
        finally:
            child.kill()
            child.wait()
        if failure := child.failure:
            raise InputError(failure.message if failure.refused or failure.lost else f"{refusal}: {failure.message}")
        if child.status or not results:
            printed = child.log.read_text(errors="replace") if child.log.exists() else ""
            raise InputError(": ".join([refusal, f"its process {child.ending}", *printed.strip().splitlines()[-1:]]))
    return results[0]


def _report(call: Callable[[Progress], object], parent: ParentLink) -> None:
    due = 0.0

    def report_progress(done: float, total: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + POLL_S
            parent.send(("progress", float(done), float(total)))

    parent.send(("result", call(Progress(report_progress))))


def _watch(pid: int, when_orphaned: bytes, parent: ParentLink) -> None:
    """A process of its own, since no thread can act in a child that hangs while it holds the GIL."""
    parent.inbox.get()
    try:
        unpack(when_orphaned)(pid)  # Unpickled only now, so that the watchdog stays small.
    finally:
        kill_group(pid)


def _start(output: int | IO[bytes], *arguments: str | Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        # -P: a `rollscope` or `torch` folder in the working directory must not pass for the package.
        [sys.executable, "-P", "-m", __name__, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
        # A hidden console. With none at all, a virtual environment's python.exe would open one for its child.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _send(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin is not None
    with suppress(OSError, ValueError, RuntimeError):  # it has gone, or a signal interrupted another message
        process.stdin.write(pickle.dumps(message))
        process.stdin.flush()


def _main(name: str = "", replies: str = "", crash_file: str = "") -> None:
    """A watchdog has no arguments, since nobody would be left to read its files."""
    if name:
        record_crashes(name, Path(crash_file))
    # The user's code, and what that starts, must find an empty input.
    parent = ParentLink(os.fdopen(os.dup(0), "rb"), Path(replies) if replies else None)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    try:
        if packed := parent.inbox.get():
            unpack(packed)(parent)
    except Exception as error:
        parent.send(Failure.of(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])

"""One `sh` on a host, reached by the system's `ssh`, which runs one batch of commands after another."""

import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, NamedTuple

from ..base.progress import Progress
from .address import Address
from .askpass import Asker, Askpass
from .transport import SignInError, UnreachableError

CONNECT_WITHIN_S = 45.0
ANSWER_WITHIN_S = 300.0
"""For a command that has begun: a busy file server can take minutes."""
BEGIN_WITHIN_S = 20.0
"""`ssh` notices a dead line by itself, but not in a connection that it shares."""

_TICK_S = 0.1
_OPTIONS = ("ServerAliveInterval=5", "ServerAliveCountMax=3", "ClearAllForwardings=yes", "RemoteCommand=none")
_REFUSALS = re.compile(r"Permission denied.*|Host key verification failed.*|Too many authentication failures.*")
_CHANGED_KEY = re.compile(r"Host key for .* has changed.*")


class ShellOutput(NamedTuple):
    data: bytes
    status: int
    errors: str


def ssh_command(address: Address) -> list[str]:
    """Without the command for the host. As with git's GIT_SSH_COMMAND, a shell reads ROLLSCOPE_SSH."""
    options = [word for option in _OPTIONS for word in ("-o", option)]
    arguments = ["-T", "-x", *options, *(["-p", address.port] if address.port else []), address.destination]
    if not (own := os.environ.get("ROLLSCOPE_SSH")):
        return ["ssh", *arguments]
    if sys.platform == "win32":
        return [*(word.strip('"') for word in shlex.split(own, posix=False)), *arguments]
    return ["/bin/sh", "-c", f'{own} "$@"', "ROLLSCOPE_SSH", *arguments]


class SshShell:
    """With no `ask`, `ssh` asks on the terminal as it always does."""

    def __init__(self, address: Address, ask: Asker | None) -> None:
        self._host = address.host
        self._token = secrets.token_hex(16).encode()
        self._askpass = Askpass(address.host, ask, self._give_up) if ask else None
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        self._received = bytearray()
        self._messages: deque[str] = deque(maxlen=40)
        self._has_answered = self._was_declined = False
        try:
            self._process = subprocess.Popen(
                [*ssh_command(address), "sh"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **self._askpass.environment()} if self._askpass else None,
                start_new_session=bool(ask),
            )
        except FileNotFoundError:
            raise SignInError("there is no ssh here: install OpenSSH, or name a program in ROLLSCOPE_SSH") from None
        threading.Thread(target=self._read_output, args=(self._process.stdout,), daemon=True).start()
        self._listener = threading.Thread(target=self._read_messages, args=(self._process.stderr,), daemon=True)
        self._listener.start()

    def run(self, commands: Sequence[str], progress: Progress | None = None, before: str = ":") -> list[ShellOutput]:
        """All in one round trip, each in a subshell. `before` runs first, in the shell itself."""
        mark = self._token.decode()
        # Whatever a login script prints lies outside the marks.
        framed = "".join(
            f'printf {mark}; {{ e=$({{ {command}\n}} 2>&1 >&3); }} 3>&1; printf "{mark}%s %s{mark}" $? "$e"\n'
            for command in commands
        )
        try:
            # In braces, it is all read before any of it prints, so that neither side waits for the other.
            self._send(os.fsencode(f"{{ {before}\n{framed}}} </dev/null\n"))
            return [self._output(progress) for _ in commands]
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._askpass and (question := self._askpass.question):
            question.reply(None)
        with suppress(OSError):
            if self._process.poll() is None and self._askpass and sys.platform != "win32":
                os.killpg(self._process.pid, signal.SIGTERM)
            self._process.terminate()
        with suppress(OSError):
            if self._process.stdin:
                self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._chunks.put(b"")

    def _give_up(self) -> None:
        self._was_declined = True
        self.close()

    def _send(self, script: bytes) -> None:
        with suppress(OSError, ValueError):  # reading then finds the end, and says why
            while script and self._process.stdin:
                script = script[self._process.stdin.write(script) :]

    def _output(self, progress: Progress | None) -> ShellOutput:
        self._up_to_mark(progress, BEGIN_WITHIN_S if self._has_answered else CONNECT_WITHIN_S)
        self._has_answered = True
        data, ending = (self._up_to_mark(progress, ANSWER_WITHIN_S) for _ in range(2))
        status, _, errors = ending.decode(errors="replace").partition(" ")
        return ShellOutput(data, int(status) if status.isdecimal() else 1, errors)

    def _up_to_mark(self, progress: Progress | None, patience_s: float) -> bytes:
        searched = 0
        while (end := self._received.find(self._token, searched)) < 0:
            searched = max(len(self._received) - len(self._token), 0)
            self._received += self._next_chunk(progress, patience_s)
        data = bytes(memoryview(self._received)[:end])
        del self._received[: end + len(self._token)]
        return data

    def _next_chunk(self, progress: Progress | None, patience_s: float) -> bytes:
        since = time.monotonic()
        while time.monotonic() < since + patience_s:
            with suppress(Empty):
                if chunk := self._chunks.get(timeout=_TICK_S):
                    return chunk
                self._chunks.put(b"")
                raise self._failure()
            if progress:
                progress.check()
            if self._askpass.question if self._askpass else not self._has_answered and os.isatty(0):
                since = time.monotonic()  # the user may be typing
        raise UnreachableError(f"{self._host} has not answered for {patience_s:.0f} s")

    def _failure(self) -> UnreachableError:
        if self._was_declined:
            return SignInError(f"{self._host} waits for you to sign in")
        self._listener.join(0.5)
        said = "\n".join(self._messages)
        if self._has_answered:
            return UnreachableError(f"the connection to {self._host} was lost")
        if refusal := _CHANGED_KEY.search(said) or _REFUSALS.search(said):
            return SignInError(f"ssh {self._host} failed: {refusal[0].rstrip('.')}")
        cause = said.rpartition("\n")[2].removeprefix("ssh: ").rstrip(".") or "it ended before a shell answered"
        return UnreachableError(f"ssh {self._host} failed: {cause}")

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(1 << 18):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def _read_messages(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if text := "".join(filter(str.isprintable, line.decode(errors="replace"))).strip():
                    self._messages.append(text)

"""Brings the questions of `ssh`, and of its jump hosts, into this process. Answers are passed on and never kept."""

import os
import secrets
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from weakref import WeakValueDictionary

from ..base.files import written_whole
from .address import store_folder

_WITHDRAWN_CHECK_S = 0.1
_SCRIPT = '#!/bin/sh\nexec "$ROLLSCOPE_PYTHON" -I -S "$ROLLSCOPE_ASKPASS" "$@"\n'


@dataclass(eq=False)
class SshQuestion:
    host: str
    text: str
    """In the words of `ssh`, or of the host."""
    hint: str
    """What `ssh` has in SSH_ASKPASS_PROMPT."""
    answer: str | None = field(default=None, repr=False)
    closed: threading.Event = field(default_factory=threading.Event)
    """Set once it is answered, declined, or withdrawn by `ssh`."""

    @property
    def is_yes_or_no(self) -> bool:
        return self.hint == "confirm" or "(yes/no" in self.text

    @property
    def is_notice(self) -> bool:
        """Such as a request to touch a security key."""
        return self.hint == "none"

    def reply(self, answer: str | None) -> None:
        """None declines, which ends the attempt to connect."""
        if not self.closed.is_set():
            self.answer = answer
            self.closed.set()


Asker = Callable[[SshQuestion], object]
"""Called on any thread. It shows the question and returns."""


class Askpass:
    """For one `ssh`. `give_up` must end that: left without an answer, it would try an empty password."""

    def __init__(self, host: str, ask: Asker, give_up: Callable[[], object]) -> None:
        self._host, self._ask, self._give_up = host, ask, give_up
        self.question: SshQuestion | None = None
        """The one that waits for its answer."""
        self._token = secrets.token_hex(8)
        _by_token[self._token] = self

    def environment(self) -> dict[str, str]:
        address, key = _listening()
        return {
            "SSH_ASKPASS": str(_program()),
            "SSH_ASKPASS_REQUIRE": "force",
            "DISPLAY": os.environ.get("DISPLAY") or "none",  # OpenSSH before 8.4 goes by this
            "ROLLSCOPE_PYTHON": sys.executable,
            "ROLLSCOPE_ASKPASS": str(Path(__file__).with_name("askpass_client.py")),
            "ROLLSCOPE_ASK_AT": address,
            "ROLLSCOPE_ASK_KEY": key.hex(),
            "ROLLSCOPE_ASK_FOR": self._token,
        }

    def answer(self, client: "Connection[object, object]", hint: str, text: str) -> None:
        self.question = question = SshQuestion(self._host, text.strip(), hint)
        try:
            self._ask(question)
            while not question.closed.wait(_WITHDRAWN_CHECK_S):
                if client.poll():
                    return
            if question.answer is not None:
                client.send_bytes(question.answer.encode())
            elif not question.is_notice:
                self._give_up()
        finally:
            question.closed.set()
            question.answer = self.question = None


_by_token: WeakValueDictionary[str, Askpass] = WeakValueDictionary()


def _program() -> Path:
    if sys.platform == "win32":  # A batch file would cut the host's words at a line break, and run what follows a &.
        return Path(sysconfig.get_path("scripts"), "rollscope-askpass.exe")
    script = store_folder() / "askpass.sh"
    with written_whole(script) as draft:
        draft.write_text(_SCRIPT, encoding="utf-8")
        draft.chmod(0o700)
    return script


@cache
def _listening() -> tuple[str, bytes]:
    """A socket in a private folder, or a named pipe."""
    key = secrets.token_bytes(32)
    listener = Listener(authkey=key)

    def accept() -> None:
        while True:
            with suppress(AuthenticationError, EOFError, OSError):
                threading.Thread(target=_serve, args=(listener.accept(),), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return str(listener.address), key


def _serve(client: "Connection[object, object]") -> None:
    with client, suppress(EOFError, OSError):
        token, hint, text = (client.recv_bytes().decode(errors="replace") for _ in range(3))
        if askpass := _by_token.get(token):
            askpass.answer(client, hint, text)

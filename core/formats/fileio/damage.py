"""Telling the user about a file's damage: by the file's name, and once, however much of it there is."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

from ...base.errors import UnreadableError
from ...runs import Problem

DAMAGE_ERRORS = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)
"""What zipfile, numpy and our own unpacking raise over damaged bytes."""


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turns whatever a file's contents make go wrong into one error that names the file."""
    try:
        yield
    except UnreadableError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from error
    except DAMAGE_ERRORS as error:
        raise UnreadableError(f"{path}: it is damaged ({str(error)[:200] or type(error).__name__})") from error


class Damage:
    """Keeps the first case of each kind. What it says thus does not depend on how the file was cut into reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._messages: dict[str, str] = {}
        self._reported = 0

    def note(self, kind: str, message: str) -> None:
        self._messages.setdefault(kind, message)

    def all(self) -> list[Problem]:
        return [Problem(self._path, message) for message in self._messages.values()]

    def new_problems(self) -> list[Problem]:
        """The problems noted since the last call."""
        unreported, self._reported = self.all()[self._reported :], len(self._messages)
        return unreported

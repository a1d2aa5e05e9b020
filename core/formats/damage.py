"""Telling the user about a file's damage once, however much of it there is."""

from pathlib import Path

from ..runs import Problem


class Damage:
    """Keeps the first case of each kind. What it says thus does not depend on how the file was cut into reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._messages: dict[str, str] = {}
        self._told = 0

    def note(self, kind: str, message: str) -> None:
        self._messages.setdefault(kind, message)

    def all(self) -> list[Problem]:
        return [Problem(self._path, message) for message in self._messages.values()]

    def news(self) -> list[Problem]:
        """The problems noted since the last call."""
        news, self._told = self.all()[self._told :], len(self._messages)
        return news

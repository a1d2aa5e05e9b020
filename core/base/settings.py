"""What the window remembers between launches: one JSON file of named sections."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from .errors import NewerFormatError, UnreadableError
from .files import write_text_whole
from .home import settings_folder

VERSION = 1
_ABSENT = {"absent": None}


class Settings:
    """Several windows may share the file: each overwrites only the entries that it changed."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or settings_folder() / "settings.json"
        self._set_aside = self.path.with_suffix(".damaged.json")
        self._known: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}

    def load(self) -> dict[str, Any]:
        self._known = self._read()
        return _plain(self._known)

    def note_defaults(self, sections: Mapping[str, object]) -> None:
        """How a window began. What the file lacked then is no change of this window's."""
        self._defaults = _plain(sections)

    def save(self, sections: Mapping[str, object]) -> None:
        """A damaged file is set aside first. One from a newer release is left alone."""
        changed = {
            name: section for name, section in _plain(sections).items() if not _same(section, self._known.get(name))
        }
        if not changed:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        from filelock import FileLock  # slow to import, and opening a folder only reads

        with FileLock(self.path.with_suffix(".lock"), timeout=5):
            try:
                stored = self._read()
            except NewerFormatError:
                return
            except UnreadableError:
                self.path.replace(self._set_aside)
                stored = {}
            before = self._defaults | self._known
            for name, section in changed.items():
                stored[name] = _merged(before.get(name), section, stored[name]) if name in stored else section
            write_text_whole(self.path, json.dumps({"version": VERSION, "sections": stored}, indent=1))
        self._known |= changed

    def _read(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.path.read_bytes())
            newer = stored["version"] > VERSION
            sections = {} if newer else dict(stored["sections"])
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            plan = f"starting with the default settings, and keeping it as {self._set_aside.name}"
            raise UnreadableError(f"{self.path} is damaged ({error}): {plan}") from error
        if newer:
            raise NewerFormatError(f"{self.path} was written by a newer Rollscope: it is neither used nor changed")
        return sections


def _plain(sections: Mapping[str, object]) -> dict[str, Any]:
    return cast(dict[str, Any], json.loads(json.dumps(sections)))


def _same(one: object, other: object) -> bool:
    """Unlike ==, it tells 0 from false, so that a value of the wrong type gets replaced."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _merged(before: Any, ours: Any, stored: Any) -> Any:
    """A section as this window has it, with what another has changed in the entries that this one left alone."""
    if not all(isinstance(section, dict) for section in (before, ours, stored)):
        return stored if _same(ours, before) else ours
    theirs = {key: value for key, value in stored.items() if _same(ours.get(key, _ABSENT), before.get(key, _ABSENT))}
    return ours | theirs

"""A view: what the window shows, as a small file that still opens after the folders have moved with it."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..base.errors import InputError, UnreadableError
from ..base.files import write_text_whole
from ..formats.configs.parsing import LARGEST_CONFIG_BYTES, parse_json
from ..formats.rollscope.documents import versioned_record
from ..remote.address import address_of, parse_address
from ..runs import Run

SUFFIX = "rollscope"
FORMAT = "rollscope-view"
VERSION = 1

_RUN, _PATH, _TEXT, _REMOTE = "@run:", "@path:", "@text:", "@remote:"


@dataclass(frozen=True)
class _ViewRun:
    path: str
    name: str


@dataclass(frozen=True)
class _ViewFile:
    folders: list[str]
    runs: list[_ViewRun]
    sections: dict[str, Any]


@dataclass(frozen=True)
class SavedView:
    file: Path
    folders: tuple[Path, ...]
    runs: tuple[tuple[Path, str], ...]
    """Where each is, and its name, since one file may hold several."""
    stored: Mapping[str, Any]

    def sections(self, runs: Iterable[Run]) -> dict[str, Any]:
        """The state that was saved, in terms of these runs as they were read."""
        ids = {f"{_RUN}{number}": run.id for number, run in enumerate(self.find(runs)) if run}

        def local(text: str) -> str:
            if text.startswith(_PATH):
                return str(_beside(self.file, text.removeprefix(_PATH)))
            return ids.get(text, text.removeprefix(_TEXT))

        return dict(_with_texts(self.stored, local))

    def find(self, runs: Iterable[Run]) -> list[Run | None]:
        """For each run of the view, which of these it is. A run's name changes with the folder that it is opened by."""
        by_path, listed = defaultdict(list), defaultdict(list)
        for run in runs:
            by_path[run.path].append(run)
        for path, name in self.runs:
            listed[path].append(name)
        return [
            next((run for run in by_path[path] if run.name == name or len(by_path[path] + listed[path]) == 2), None)
            for path, name in self.runs
        ]


def write_view(file: Path, folders: Sequence[Path], runs: Iterable[Run], sections: Mapping[str, object]) -> None:
    """Wherever `sections` has the id of one of the runs, or a path in one of the folders, it is made relative."""
    file = file.expanduser().resolve()
    by_id, numbers = {run.id: run for run in runs}, dict[str, int]()

    def portable(text: str) -> str:
        if text in by_id:
            return f"{_RUN}{numbers.setdefault(text, len(numbers))}"
        if any(map(Path(text).is_relative_to, folders)):
            return _PATH + _relative(Path(text), file)
        return _TEXT + text if text.startswith("@") else text

    stored = _with_texts(json.loads(json.dumps(sections)), portable)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "folders": [_relative(folder, file) for folder in folders],
        "runs": [{"path": _relative(by_id[run_id].path, file), "name": by_id[run_id].name} for run_id in numbers],
        "sections": stored,
    }
    write_text_whole(file, json.dumps(document, indent=1) + "\n")


def read_view(file: Path) -> SavedView:
    file = file.expanduser().resolve()
    if file.stat().st_size > LARGEST_CONFIG_BYTES:
        raise UnreadableError(f"{file}: it is too large to be a view")
    try:
        stored = parse_json(file.read_bytes())
    except UnreadableError as error:
        raise UnreadableError(f"{file}: the view is damaged ({error})") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise UnreadableError(f"{file}: it is not a Rollscope view")
    record = versioned_record(file, stored, _ViewFile, VERSION)
    try:
        return _view(file, record)
    except ValueError as error:
        raise UnreadableError(f"{file}: the view is damaged ({error})") from None


def _view(file: Path, stored: _ViewFile) -> SavedView:
    folders = tuple(_beside(file, folder).resolve() for folder in stored.folders)
    runs = tuple((_beside(file, run.path).resolve(), run.name) for run in stored.runs)
    view = SavedView(file, folders, runs, stored.sections)
    view.sections(())  # so that a bad path shows here
    return view


def _relative(path: Path, file: Path) -> str:
    if address := address_of(path):
        return f"{_REMOTE}{address}"
    try:
        return Path(os.path.relpath(path, file.parent)).as_posix()
    except ValueError:
        raise InputError(f"{file}: a view must be on the same drive as {path}") from None


def _beside(file: Path, relative: str) -> Path:
    """A whole path could name another machine, which merely looking for it would contact."""
    if relative.startswith(_REMOTE):
        if not (address := parse_address(relative.removeprefix(_REMOTE))):
            raise ValueError(f"{relative} is not an address")
        return address.local
    if PureWindowsPath(relative).root or Path(relative).anchor:
        raise ValueError(f"{relative} is not a relative path")
    return Path(os.path.normpath(file.parent / relative))


def _with_texts(value: object, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [_with_texts(item, change) for item in value]
        case dict():
            return {change(key): _with_texts(item, change) for key, item in value.items()}
    return value

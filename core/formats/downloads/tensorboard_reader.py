"""One curve, downloaded from TensorBoard as CSV or JSON. Its run and tag are only in the file's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...runs import FileOption
from ...runs.stacks import STACKS
from ..internal import InternalUpdate
from ..reader import Change, File, Folder, RunKey
from ..tables.delimited import DelimitedTable
from ..tables.following import TableReader, name_under_opened
from ..tables.json_array import JsonArray, head_of
from ..tables.names import plain
from ..tables.numbers import read_cell
from ..tables.rows import TableParser
from ..tables.run_assignment import USUAL_NAMES, RunAssignment, stem_of

_COLUMNS = ("Wall time", "Step", "Value")
_TITLE = re.compile(r"\w[\w ]*")
_FIRST_LIST = re.compile(r"\s*\[\s*\[([^][{]*)\]")
_UNIX_TIMES = 1e9, 4e9
_RUN_AND_TAG = re.compile(r"run[-_](?P<run>.*?)(?:-tag-|,tag_)(?P<tag>.+)")
_COPY = re.compile(r"(?P<run>.+?) ?\((?P<number>[0-9]+)\)")
"""What a browser calls a second download of one name."""
_UNITS = {tag.replace("/", "_"): stack.step_unit for stack in STACKS if not stack.step_units for tag in stack.returns}
"""By a stack's return tag, as a browser spells it in a file's name."""


class _Download(NamedTuple):
    run: str | None
    """None where the name tells nothing, so that the file is placed as any table is."""
    tag: str


class TensorBoardDownloadReader(TableReader):
    format = "tensorboard-download"
    priority = -3
    generality = 18

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name in USUAL_NAMES:
            return False
        if name.lower().endswith(".json"):
            is_copy = f"{stem_of(name)}.csv" in folder.files and not folder.opened_file
            return not is_copy and _begins_with_triple(folder.path / name)
        return name.lower().endswith(".csv") and _has_the_columns(folder.path / name)

    @classmethod
    def placement(cls, name: str, folder: Folder) -> RunAssignment:
        run = _download(name, folder).run
        if run is None and name.lower().endswith(".csv"):
            return replace(RunAssignment.of(name, folder), named_like_a_log=True)
        is_folders = run in ("", ".", "..", folder.path.name)
        return RunAssignment(RunKey(folder.path if is_folders else folder.path / (run or name)), "", True, True)

    def open_table(self, file: File) -> TableParser:
        if file.path.suffix.lower() == ".json":
            return JsonArray(file.path, self.options, _COLUMNS)
        return DelimitedTable(file.path, self.options)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        download = _download(file.path.name, file.folder)
        suffix = self.placement(file.path.name, file.folder).suffix
        tag = self.options.get("tag") or download.tag + suffix
        for change in super().read(files):
            if isinstance(change, InternalUpdate):
                change.series = [
                    replace(it, tag=tag) if plain(it.tag) == plain(f"value{suffix}") else it for it in change.series
                ]
                if change.series and file.path.suffix.lower() == ".csv":
                    change.parts = (RunAssignment.of(file.path.name, file.folder).run,)
                change.step_unit = _UNITS.get(tag.replace("/", "_"))
                if change.options and download.tag.startswith(_COLUMNS[2]):
                    change.options = [*change.options, FileOption(file.path, "tag", "Tag", tag)]
                if change.series and download.run and _is_made_up(change.run.path, file.folder):
                    change.name, change.path = name_under_opened(file, download.run), file.path
            yield change


def _begins_with_triple(path: Path) -> bool:
    first = _FIRST_LIST.match(head_of(path))
    cells = first[1].replace('"', "").split(",") if first else []
    if len(cells) != len(_COLUMNS):
        return False
    is_timed = isinstance(time := read_cell(cells[0]), float) and _UNIX_TIMES[0] < time < _UNIX_TIMES[1]
    return is_timed or _RUN_AND_TAG.fullmatch(path.stem) is not None


def _has_the_columns(path: Path) -> bool:
    """Further ones are the user's own only in a file that still has TensorBoard's name."""
    wanted = set(map(plain, _COLUMNS))
    for line in head_of(path).splitlines():
        if "wall time" in line.lower():
            titles = set(map(plain, _TITLE.findall(line)))
            return titles == wanted or (titles > wanted and _RUN_AND_TAG.fullmatch(path.stem) is not None)
    return False


def _download(name: str, folder: Folder) -> _Download:
    """The Scalars page names run and tag, and the Time Series page only the run."""
    stem = stem_of(name)
    if named := _RUN_AND_TAG.fullmatch(stem):
        return _Download(named["run"], named["tag"])
    if copy := _COPY.fullmatch(stem):
        return _Download(copy["run"], f"{_COLUMNS[2]} ({copy['number']})")
    return _Download(stem if stem in _copied_stems(folder.files) else None, _COLUMNS[2])


@lru_cache(maxsize=16)
def _copied_stems(names: frozenset[str]) -> frozenset[str]:
    return frozenset(copy["run"] for name in names if (copy := _COPY.fullmatch(stem_of(name))))


def _is_made_up(run: Path, folder: Folder) -> bool:
    return run != folder.path and run.name not in folder.subfolders

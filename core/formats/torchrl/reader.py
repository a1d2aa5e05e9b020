"""TorchRL's CSV logger: a file of `step,value` lines for each tag, and hparams as text."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...runs import Problem, Text
from ...runs.hparams import flatten
from ...runs.tags import natural_key
from ..configs.parsing import LARGEST_CONFIG_BYTES, literal_or_text
from ..fileio.text import first_lines, text_of
from ..internal import InternalReader, InternalUpdate, InternalWholeReader
from ..reader import Change, Clear, File, Folder, RunKey
from ..tables.curves import ColumnRoles, Curves
from ..tables.delimited import DelimitedTable
from ..tables.rows import Rows
from ..tensorboard.layouts import RunFolder, run_around

_HPARAMS_FILE = re.compile(r"hparams[0-9]+\.txt")
_WIDER_HEADER = re.compile(rb"(?:[^,;\t\r\n]*[A-Za-z][^,;\t\r\n]*[,;\t]){2}\W?[A-Za-z]")
_COLUMNS = ("step", "value")
_PLAN = ColumnRoles("step", unit=None, clock=None, text_columns=frozenset())


class TorchRLScalarsReader(InternalReader):
    """A step that goes back is no restart: a new logger on the same folder counts from 0 again."""

    format = "torchrl"
    priority = 5
    generality = 10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._reading: tuple[DelimitedTable, Curves] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.lower().endswith(".csv") or not _scalars_folder(folder):
            return False
        return not any(map(_WIDER_HEADER.match, first_lines(folder.path / name, 1, 400)))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(_run_above(_scalars_folder(file.folder) or file.folder).path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        run, scalars = self.run_of(file), _scalars_folder(file.folder) or file.folder
        tag = file.path.relative_to(scalars.path).as_posix()[: -len(".csv")]
        if not self._reading or self._reading[0].outdated(file):
            table = DelimitedTable(file.path, self.options, default_names=_COLUMNS)
            self._reading = table, Curves(_PLAN, table.damage)
            yield Clear()
        table, curves = self._reading
        for rows in table.rows(file):
            names = zip(_COLUMNS, table.layout.names if table.layout else (), strict=False)
            points = Rows(rows.count, {ours: rows.columns[name] for ours, name in names if name in rows.columns})
            yield InternalUpdate(run, [replace(series, tag=tag) for series in curves.series(points)[()]])
        curves.note_texts_among_numbers()
        parts = tuple(map(RunKey, _run_above(scalars).parts))
        yield InternalUpdate(run, problems=table.damage.new_problems(), parts=parts or None)


class TorchRLTextsReader(InternalWholeReader):
    format = "torchrl"
    priority = 5
    generality = 10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if folder.path.name != "texts" or not name.endswith(".txt") or not folder.parent:
            return False
        return bool(_HPARAMS_FILE.fullmatch(name)) or "scalars" in folder.parent.subfolders

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(_run_above(file.folder).path)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        for file in sorted(files, key=lambda file: natural_key(file.path.name)):
            update = InternalUpdate(self.run_of(file))
            if file.stamp.size > LARGEST_CONFIG_BYTES:
                message = f"it is larger than {LARGEST_CONFIG_BYTES >> 20} MB; nothing was read from it"
                update.problems.append(Problem(file.path, message))
            elif _HPARAMS_FILE.fullmatch(file.path.name):
                update.hparams = _hparams(text_of(file.path.read_bytes()))
            else:
                tag = file.path.stem.rstrip("0123456789") or file.path.stem
                step = file.path.stem.removeprefix(tag)[:18]
                update.texts.append(Text(tag, int(step) if step else None, text_of(file.path.read_bytes())))
            yield update


def _run_above(folder: Folder) -> RunFolder:
    return (run_around(folder.parent) if folder.parent else None) or RunFolder(folder.path.parent)


def _scalars_folder(folder: Folder) -> Folder | None:
    """The outermost, since a tag may begin with "scalars/" too."""
    found = None
    for above in folder.ancestry():
        if above.path.name == "scalars":
            found = above
        elif found:
            break
    return found


def _hparams(text: str) -> dict[str, Any]:
    """Lines of `key: value`. A line that is not like that goes on with the value before."""
    values: dict[str, str] = {}
    key = None
    for line in text.splitlines():
        name, colon, value = f"{line} ".partition(": ")
        if colon and not line[0].isspace():
            key, values[name] = name, value
        elif key is not None:
            values[key] = f"{values[key][:-1]}\n{line} "
    return flatten({name: literal_or_text(value.strip()) for name, value in values.items()})

"""Logs in forms that are not read. Each gets a problem that says what to do, rather than silence."""

import re
from collections.abc import Iterator, Sequence

from ...base.errors import UnreadableError
from ..fileio.text import text_of
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import File, Folder
from .names import is_step_name, speaks_of_learning
from .run_assignment import MAIN_STEMS, TABLE_SUFFIXES, stem_of

_HEAD_BYTES = 2000
_FIRST_RECORD = re.compile(r"\s*\[\s*\{([^}]*)")
_KEY = re.compile(r'"([^"]*)"\s*:')


class PackedTable(InternalWholeReader):
    format = "table"
    generality = 30

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        table = name.removesuffix(".gz")
        return table not in folder.files and table.lower().endswith(TABLE_SUFFIXES) and _may_be_log(table, folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        raise UnreadableError("it is compressed: unpack it, as with gunzip --keep")


class JsonArray(InternalWholeReader):
    format = "table"
    generality = 30

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.lower().endswith(".json") or f"{name}l" in folder.files or not _may_be_log(name, folder):
            return False
        with (folder.path / name).open("rb") as file:
            record = _FIRST_RECORD.match(text_of(file.read(_HEAD_BYTES)))
        keys = _KEY.findall(record[1]) if record else []
        return any(folder.opened_file or is_step_name(key) or speaks_of_learning(key) for key in keys)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        raise UnreadableError("it is one JSON array: save it as .jsonl, with an object on each line")


def _may_be_log(name: str, folder: Folder) -> bool:
    return folder.parent is None or stem_of(name).lower() in MAIN_STEMS or speaks_of_learning(name)

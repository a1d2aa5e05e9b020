"""A JSON file that is one array of records or object of columns. Its end moves, so any change reads it afresh."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError
from ..fileio.gzipped import plain_chunks, plain_name
from ..fileio.text import text_of
from ..reader import File
from .json_columns import FIRST_COLUMN, records_of_columns
from .json_lines import PADDING, Object, rows_of
from .names import is_step_name, is_training_metric
from .rows import Rows, WholeTable

LARGEST_BYTES = 256 << 20
RECORDS_AT_ONCE = 5000
_HEAD_BYTES = 4000
_FIRST_RECORD = re.compile(r"\s*\[\s*\{")
_KEY = re.compile(r'"([^"]*)"\s*:')
_LOG_NAME = re.compile(r"(?<![a-z])(results?|logs?|metrics|history|stats|progress|scalars|curves?)(?![a-z])")
_GAP = re.compile(r"[\s,]*")
_NEXT_RECORD = re.compile(r",\s*(?=[{\[])")


def head_of(path: Path) -> str:
    with suppress(UnreadableError):
        return text_of(next(plain_chunks(path, _HEAD_BYTES), b""))
    return ""


def holds_records(path: Path, of_any_kind: bool = False) -> bool:
    """Whether the file begins as an array of objects that name a step, a reward or a loss, or as a log's columns."""
    if not (name := plain_name(path.name).lower()).endswith(".json"):
        return False
    if FIRST_COLUMN.match(head := head_of(path)):  # as the settings of a sweep may begin too
        return of_any_kind or bool(_LOG_NAME.search(name)) or is_training_metric(name)
    if not _FIRST_RECORD.match(head):
        return False
    return of_any_kind or any(is_step_name(key) or is_training_metric(key) for key in _KEY.findall(head))


class JsonArray(WholeTable):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None, columns: tuple[str, ...] = ()) -> None:
        """`columns` names the values of records that are lists."""
        super().__init__(path, options)
        self._columns = columns

    def all_rows(self, file: File) -> Iterator[Rows]:
        text = self._text(file)
        records = records_of_columns(text) if FIRST_COLUMN.match(text) else self._records(text, file)
        while some := list(islice(records, RECORDS_AT_ONCE)):
            yield rows_of(some, file.progress)

    def _text(self, file: File) -> str:
        data = bytearray()
        with suppress(IncompleteError):  # the array then lacks its end, which is told
            for chunk in plain_chunks(self.path, 1 << 20):
                file.progress.check()
                data += chunk
                if len(data) > LARGEST_BYTES:
                    raise UnreadableError(f"it is an array of more than {LARGEST_BYTES >> 20} MB: save it as .jsonl")
        return text_of(bytes(data)).rstrip(PADDING)

    def _records(self, text: str, file: File) -> Iterator[Object]:
        decoder, place, number = json.JSONDecoder(), text.find("[") + 1, 0
        while (gap := _GAP.match(text, place)) and (place := gap.end()) < len(text):
            file.progress.check()
            if place == len(text) - 1 and text[place] == "]":
                return
            number += 1
            try:
                value, place = decoder.raw_decode(text, place)
            except (ValueError, RecursionError):
                if not (later := _NEXT_RECORD.search(text, place)):
                    break
                value, place = None, later.end()
            if (record := self._as_record(value)) is not None:
                yield record
            else:
                self.damage.note("record", f"record {number:,} is damaged; such were skipped, and the rest was read")
        if file.settled:
            self.damage.note("end", "the array's end is missing or damaged; the records before it were read")
        else:
            self._read_at = file.stamp._replace(size=-1)  # to be read again once it has settled

    def _as_record(self, value: Any) -> Object | None:
        if self._columns:
            is_row = type(value) is list and len(value) == len(self._columns)
            return dict(zip(self._columns, value, strict=True)) if is_row else None
        return value if type(value) is dict else None

"""Sacred's JSON files, read one entry at a time, so that damage costs only the entry that it hits."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from ...base.errors import IncompleteError
from ...runs import Problem
from ..configs.plain_data import DEEPEST_NESTING
from ..fileio.text import text_of
from ..reader import File
from .folders import METRICS_FILE
from .salvage import salvaged_curve
from .values import plain

LARGEST_DOCUMENT_BYTES = 512 << 20

_OPENING = re.compile(r"\s*\{(?P<indent>\s*)")
_KEY = re.compile(r'\s*(?P<key>"(?:[^"\\\n]|\\.)*")\s*:\s*')
_ENDING = re.compile(r"\s*(?:,|(?P<last>\}))")
_SACREDS_INDENT = "\n  "
_DECODER = json.JSONDecoder()


class Document(NamedTuple):
    entries: dict[str, Any]
    problems: list[Problem]


def read_document(file: File) -> Document:
    """Sacred rewrites its files in place, so damage in one that has not settled is an `IncompleteError`."""
    if file.stamp.size > LARGEST_DOCUMENT_BYTES:
        message = f"it is larger than {LARGEST_DOCUMENT_BYTES >> 20} MB; nothing was read from it"
        return Document({}, [Problem(file.path, message)])
    text = text_of(file.path.read_bytes())
    entries, damaged_at = _entries(text, file)
    if damaged_at is None:
        return Document(entries, [])
    if not file.settled:
        raise IncompleteError(f"{file.path}: it is being written")
    key = _KEY.match(text, damaged_at)
    line = text.count("\n", 0, key.start("key") if key else damaged_at) + 1
    cause = f"the entry {key['key'][:80]} is damaged or cut short" if key else "it is not valid JSON"
    kept = "the valid entries were read" if entries else "nothing was read from it"
    return Document(entries, [Problem(file.path, f"{cause}, from line {line:,}; {kept}")])


def _entries(text: str, file: File) -> tuple[dict[str, Any], int | None]:
    """With the place of the first damage. Reading goes on at the next key that is indented like the first."""
    opening = _OPENING.match(text)
    if opening and text[opening.end() :].rstrip() == "}":
        return {}, None
    indent = opening["indent"] if opening and "\n" in opening["indent"] else _SACREDS_INDENT
    next_key = indent[indent.rindex("\n") :] + '"'
    entries: dict[str, Any] = {}
    place, damaged_at = (opening.start("indent"), None) if opening else (text.find(next_key), 0)
    while place >= 0:
        file.progress.check()
        try:
            key, value, ending = _entry_at(text, place)
            entries[key] = plain(value, file.path, DEEPEST_NESTING)
            # A lost bracket can make an inner entry look like the last.
            if not ending["last"] or text[ending.end() :].strip():
                place = ending.end()
                continue
            break
        except (ValueError, RecursionError):
            damaged_at = place if damaged_at is None else damaged_at
            begin, place = place, text.find(next_key, max(text.find('"', place), place) + 1)
            if file.path.name == METRICS_FILE and file.settled:
                entries |= _salvaged(text[begin : place if place >= 0 else None], file)
    return entries, damaged_at


def _salvaged(entry: str, file: File) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if (key := _KEY.match(entry)) and (curve := salvaged_curve(entry)):
            return {json.loads(key["key"]): plain(curve, file.path, DEEPEST_NESTING)}
    return {}


def _entry_at(text: str, place: int) -> tuple[str, Any, re.Match[str]]:
    if key := _KEY.match(text, place):
        value, end = _DECODER.raw_decode(text, key.end())
        if ending := _ENDING.match(text, end):
            return json.loads(key["key"]), value, ending
    raise ValueError("no entry begins here")

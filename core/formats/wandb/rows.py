"""History records as columns. Plain numbers are handled in bulk; only the other values are met one by one."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...runs import Floats, Ints
from ..grouping import places_by_key
from ..protobuf import DecodeError
from ..tables.json_lines import rows_of
from ..tables.rows import Cells, check_width
from .schema import messages

Key = tuple[str, ...]

STEP = "_step"
_ROW_END = messages.Item(value_json=b"end of row").SerializeToString()
_BETWEEN_RECORDS = messages.History(items=[_ROW_END]).SerializeToString()


@dataclass(frozen=True, eq=False)
class History:
    count: int
    numbers: dict[str, Cells]
    others: list[tuple[int, str, str | dict[str, Any]]] = field(default_factory=list)
    """Texts, and objects such as videos and histograms, each with its row and tag."""

    def spread(self, tag: str) -> Floats:
        return self.numbers[tag].spread(self.count) if tag in self.numbers else np.full(self.count, np.nan)


def history_of_records(records: Sequence[bytes]) -> History:
    numbers: dict[str, list[Cells]] = defaultdict(list)
    rest: dict[int, dict[str, Any]] = defaultdict(dict)
    columns = _columns(records)
    # Newer writers split an object into its leaves, some of which are numbers.
    objects = {key[:-1] for key in columns if key[-1] == "_type"}
    for key, (rows, texts) in columns.items():
        if not any(key[:length] in objects for length in range(1, len(key))):
            try:
                numbers["/".join(key)].append(Cells(rows, texts.astype(np.float64)))
                continue
            except ValueError:
                pass
        for row, text in zip(rows.tolist(), texts, strict=True):
            put(rest[row], key, json.loads(text.decode(errors="replace") or "null"))

    places = np.array(sorted(rest), np.int64)
    mixed = history_of_objects([rest[row] for row in places.tolist()])
    for tag, cells in mixed.numbers.items():
        numbers[tag].append(Cells(places[cells.rows], cells.values))
    joined = {tag: _in_row_order(pieces) for tag, pieces in numbers.items() if pieces}
    history = History(len(records), joined, [(int(places[row]), tag, value) for row, tag, value in mixed.others])
    steps = history.spread(STEP)
    for row in np.flatnonzero(np.isnan(steps)).tolist():
        steps[row] = messages.History.FromString(records[row]).step.num
    joined[STEP] = Cells(np.arange(len(records)), steps)
    return history


def history_of_objects(rows: Sequence[Mapping[str, Any]]) -> History:
    others: list[tuple[int, str, str | dict[str, Any]]] = []

    def numbers_in(item: Mapping[str, Any], row: int, prefix: str) -> dict[str, Any]:
        numbers = {}
        for key, value in item.items():
            if type(value) is dict and "_type" not in value:
                numbers[key] = numbers_in(value, row, f"{prefix}{key}/")
            elif type(value) in (dict, str) and value not in ("NaN", "Infinity", "-Infinity"):
                others.append((row, prefix + key, value))
            else:
                numbers[key] = value
        return numbers

    columns = rows_of([numbers_in(item, row, "") for row, item in enumerate(rows)]).columns
    return History(len(rows), dict(columns), others)


def key_of(item: Any) -> Key:
    return tuple(item.nested_key) or (item.key,)


def put(nested: dict[str, Any], key: Key, value: Any) -> None:
    for part in key[:-1]:
        if type(nested.get(part)) is not dict:
            nested[part] = {}
        nested = nested[part]
    nested[key[-1]] = value


def _columns(records: Sequence[bytes]) -> dict[Key, tuple[Ints, np.ndarray]]:
    """For each key, the rows that have it and its JSON in each."""
    # Slicing makes the list in one call, where `list` would ask for item after item.
    items = messages.History.FromString(_BETWEEN_RECORDS.join(records)).items[:]
    texts = messages.Items.FromString(b"".join(items)).values_json[:]
    if len(texts) != len(items):
        texts = [messages.Item.FromString(item).value_json for item in items]
    places: dict[Key, list[Ints]] = defaultdict(list)
    row_ends = np.zeros(len(items), np.int64)
    # Without its value, an item is its key and the value's length: there are few of those.
    for alike in places_by_key(map(bytes.removesuffix, items, texts)):
        item = messages.Item.FromString(items[alike[0]])
        if item.HasField("key") or item.nested_key:
            places[key_of(item)].append(alike)
        elif items[alike[0]] == _ROW_END:
            row_ends[alike] = 1
    if row_ends.sum() != max(len(records) - 1, 0):
        raise DecodeError("a row runs on into the next")
    check_width(len(places))
    rows, every_text = np.cumsum(row_ends), np.array(texts, object)
    ordered = {key: np.sort(np.concatenate(pieces)) for key, pieces in places.items()}
    return {key: (rows[where], every_text[where]) for key, where in ordered.items()}


def _in_row_order(pieces: Iterable[Cells]) -> Cells:
    rows, values = map(np.concatenate, zip(*((cells.rows, cells.values) for cells in pieces), strict=True))
    order = np.argsort(rows, kind="stable")
    return Cells(rows[order], values[order])

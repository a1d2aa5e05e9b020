"""History records as columns. Plain numbers are handled in bulk; only the other values are met one by one."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from ...base.progress import Progress
from ...runs import Floats
from ..tables.json_lines import rows_of
from ..tables.rows import Cells
from .items import columns_of
from .schema import Key, messages

STEP = "_step"


@dataclass(frozen=True, eq=False)
class History:
    count: int
    numbers: dict[str, Cells]
    others: list[tuple[int, str, str | dict[str, Any]]] = field(default_factory=list)
    """Texts, and objects such as videos and histograms, each with its row and tag."""

    def spread(self, tag: str) -> Floats:
        return self.numbers[tag].spread(self.count) if tag in self.numbers else np.full(self.count, np.nan)


def history_of_records(records: Sequence[bytes], progress: Progress) -> History:
    numbers: dict[str, list[Cells]] = defaultdict(list)
    rest: dict[int, dict[str, Any]] = defaultdict(dict)
    columns = columns_of(records)
    # Newer writers split an object into its leaves, some of which are numbers.
    objects = {key[:-1] for key in columns if key[-1] == "_type"}
    for key, column in columns.items():
        if not any(key[:length] in objects for length in range(1, len(key))):
            try:
                numbers["/".join(key)].append(Cells(column.rows, column.numbers()))
                continue
            except ValueError:
                pass
        for row, text in zip(column.rows.tolist(), column.texts.listed(), strict=True):
            put(rest[row], key, json.loads(text.decode(errors="replace") or "null"))

    places = np.array(sorted(rest), np.int64)
    mixed = history_of_objects([rest[row] for row in places.tolist()], progress)
    for tag, cells in mixed.numbers.items():
        numbers[tag].append(Cells(places[cells.rows], cells.values))
    joined = {tag: reduce(Cells.joined, pieces) for tag, pieces in numbers.items() if pieces}
    history = History(len(records), joined, [(int(places[row]), tag, value) for row, tag, value in mixed.others])
    steps = history.spread(STEP)
    for row in np.flatnonzero(np.isnan(steps)).tolist():
        steps[row] = messages.History.FromString(records[row]).step.num
    joined[STEP] = Cells(np.arange(len(records)), steps)
    return history


def history_of_objects(rows: Sequence[Mapping[str, Any]], progress: Progress) -> History:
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

    columns = rows_of([numbers_in(item, row, "") for row, item in enumerate(rows)], progress).columns
    return History(len(rows), dict(columns), others)


def put(nested: dict[str, Any], key: Key, value: object) -> None:
    for part in key[:-1]:
        if type(nested.get(part)) is not dict:
            nested[part] = {}
        nested = nested[part]
    nested[key[-1]] = value

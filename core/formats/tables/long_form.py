"""Tables with a row for each point, whose curve is named in a cell: tag, step, value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .names import plain
from .rows import Cells, Rows

TAG_COLUMNS = ("tag", "metric", "key", "name")
RUN_COLUMN = "run"
SUPERSEDED_COLUMN = "superseded"
_EXPORTED = frozenset({"run", "tag", "step", "wall_time", "value"})


def is_export(header: Sequence[str]) -> bool:
    """Whether `rollscope export` wrote this table."""
    return set(header) - {SUPERSEDED_COLUMN} == _EXPORTED


def is_long(header: Sequence[str]) -> bool:
    names = set(map(plain, header))
    return "value" in names and not names.isdisjoint(TAG_COLUMNS)


def widened(rows: Rows, header: Sequence[str]) -> Rows:
    """Gives each tag a column of its own, extended with its run in an export. Other tables stay as they are."""
    if (value_name := next((name for name in rows.columns if plain(name) == "value"), None)) is None:
        return rows
    texts = {plain(name): cells.texts for name, cells in rows.columns.items()}
    if not (tags := next((texts[name] for name in TAG_COLUMNS if texts.get(name)), None)):
        return rows
    columns = dict(rows.columns)
    values, runs = columns.pop(value_name), texts.get(RUN_COLUMN, {}) if is_export(header) else {}
    if runs:  # now a part of each tag
        columns = {name: cells for name, cells in columns.items() if plain(name) != RUN_COLUMN}
    superseded: set[int] = set()
    if is_export(header) and (marks := columns.pop(SUPERSEDED_COLUMN, None)):
        superseded.update(marks.rows[marks.values != 0].tolist())
    places = defaultdict(list)
    for place, row in enumerate(values.rows.tolist()):
        tag = tags.get(row, value_name)
        tag = f"{tag}/{runs[row]}" if row in runs else tag
        places[f"{tag}/{SUPERSEDED_COLUMN}" if row in superseded else tag].append(place)
    for tag, own in places.items():
        chosen = np.array(own)
        columns[f"{tag}/{value_name}" if tag in columns else tag] = Cells(values.rows[chosen], values.values[chosen])
    return replace(rows, columns=columns)

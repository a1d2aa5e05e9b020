"""W&B's records of system metrics."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...runs import Floats
from ..tables.rows import Cells, check_width
from .schema import messages


def samples_of(records: Sequence[bytes]) -> tuple[Floats, dict[str, Cells]]:
    """Each record's time, and the numbers by name."""
    wall_times = np.empty(len(records))
    found: dict[str, dict[int, bytes]] = defaultdict(dict)
    for row, sample in enumerate(map(messages.Stats.FromString, records)):
        wall_times[row] = sample.time.seconds + sample.time.nanos / 1e9
        for item in sample.items:
            found[item.key][row] = item.value_json
    check_width(len(found))
    columns = {}
    for name, texts in found.items():
        with suppress(ValueError):  # such as a GPU's name
            columns[name] = Cells(np.fromiter(texts, np.int64), np.fromiter(map(float, texts.values()), np.float64))
    return wall_times, columns

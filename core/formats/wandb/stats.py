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
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for row, sample in enumerate(map(messages.Stats.FromString, records)):
        wall_times[row] = sample.time.seconds + sample.time.nanos / 1e9
        for item in sample.items:
            with suppress(ValueError):  # such as a GPU's name, or a sensor that had nothing to say this once
                found[item.key][row] = float(item.value_json)
    check_width(len(found))
    return wall_times, {
        name: Cells(np.fromiter(numbers, np.int64), np.fromiter(numbers.values(), np.float64))
        for name, numbers in found.items()
    }

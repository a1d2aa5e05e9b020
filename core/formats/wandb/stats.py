"""W&B's records of system metrics."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...runs import Floats
from ..tables.rows import Cells
from .items import columns_of
from .schema import messages


def samples_of(records: Sequence[bytes]) -> tuple[Floats, dict[str, Cells]]:
    """Each record's time, and the numbers by name. Their items are laid out as a history row's."""
    samples = list(map(messages.Stats.FromString, records))
    wall_times = np.array([sample.time.seconds + sample.time.nanos / 1e9 for sample in samples])
    rows = [messages.History(items=sample.items).SerializeToString() for sample in samples]
    columns = {}
    for key, column in columns_of(rows).items():
        with suppress(ValueError):  # such as a GPU's name
            columns["/".join(key)] = Cells(column.rows, column.numbers())
    return wall_times, columns

"""What a recorder's log says, before its episodes are put on the steps of a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runs import Ints

COUNTER_POINT = np.dtype([("offset", "i8"), ("value", "f8")])


@dataclass(frozen=True, eq=False)
class EpisodeBatch:
    """The records that one read found. There may be none."""

    file: Path
    header: dict[str, Any]
    """With all that has been added to it so far."""
    offsets: Ints
    summaries: NDArray[Any]
    """Of `records.SUMMARY`. Their steps are the recorder's own count."""
    counters: Mapping[str, NDArray[Any]]
    """Of `COUNTER_POINT`, by name. An episode may lie in the batch before that of its counters."""
    span_s: tuple[float, float] = (-math.inf, math.inf)
    """When this run was being trained, where one recorder served several in turn."""


def counter_points(rows: Mapping[int, Mapping[str, float]]) -> dict[str, NDArray[Any]]:
    """From each episode's offset and counters."""
    points: dict[str, list[tuple[int, float]]] = {}
    for offset, row in rows.items():
        for name, value in row.items():
            points.setdefault(name, []).append((offset, value))
    return {name: np.array(each, COUNTER_POINT) for name, each in points.items()}

"""What a recorder's log says, before its episodes are put on the steps of a run."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...runs import Ints


@dataclass(frozen=True, eq=False)
class EpisodeBatch:
    """The records that one read found. There may be none."""

    file: Path
    header: dict[str, Any]
    """With all that has been added to it so far."""
    offsets: Ints
    summaries: NDArray[Any]
    """Of `records.SUMMARY`. Their steps are the recorder's own count."""
    span_s: tuple[float, float] = (-math.inf, math.inf)
    """When this run was being trained, where one recorder served several in turn."""

"""What one source has said about one run."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..formats.internal import InternalUpdate
from ..formats.reader import RunKey, Update
from ..runs import SeriesBuffer, Steps


class PartialRun:
    def __init__(self, key: RunKey) -> None:
        self.buffers: dict[str, SeriesBuffer] = {}
        self.metadata = InternalUpdate(key)
        """Everything but the series, summed over the updates so far."""

    def __getstate__(self) -> dict[str, Any]:
        """Tags that were logged together share one array of steps, which takes a third off a cache entry."""
        buffers: dict[str, SeriesBuffer] = {}
        known: dict[tuple[int, float, str], Steps] = {}
        for tag, buffer in self.buffers.items():
            steps = buffer.series.steps
            twin = known.setdefault((len(steps), float(steps[-1]), steps.dtype.kind), steps)
            buffers[tag] = SeriesBuffer(replace(buffer.series, steps=twin)) if np.array_equal(twin, steps) else buffer
        return vars(self) | {"buffers": buffers}

    def apply(self, update: Update) -> None:
        for series in update.series:
            if series.tag in self.buffers:
                self.buffers[series.tag].extend(series)
            elif len(series):
                self.buffers[series.tag] = SeriesBuffer(series)
        for name, added in vars(update).items():
            if added is None or name in ("run", "series"):
                continue
            if isinstance(added, list):
                getattr(self.metadata, name).extend(added)
            elif isinstance(added, dict):
                getattr(self.metadata, name).update(added)
            else:
                setattr(self.metadata, name, added)

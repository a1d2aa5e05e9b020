"""A metric of MLflow's file store: lines of `time_ms value step`, and perhaps a dataset's name and digest."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...runs import Series
from ..fileio.damage import Damage
from ..fileio.tail import Tail
from ..reader import Stamp
from .system_tags import step_unit_of

BLOCK_BYTES = 1 << 20
LONGEST_LINE_BYTES = 4 << 20
_POINT = np.dtype([("time_ms", np.int64), ("value", np.float64), ("step", np.int64)])


class MetricFile:
    def __init__(self, path: Path, tag: str) -> None:
        self.tail = Tail(path)
        self.damage = Damage(path)
        self._tag = tag
        self._lines_read = 0
        self._stepless = False
        """MLflow before 1.0 wrote no step. In any other file, a line without one was cut."""

    def series(self, stamp: Stamp) -> Iterator[Series]:
        for block in self.tail.lines(stamp, BLOCK_BYTES, LONGEST_LINE_BYTES):
            if not self._lines_read:
                self._stepless = len(block.partition(b"\n")[0].split()) == 2
            points = self._points(block)
            self._lines_read += block.count(b"\n")
            steps, values = points["step"].copy(), points["value"].copy()
            yield Series(self._tag, steps, values, points["time_ms"] / 1000, step_unit_of(self._tag))

    def _points(self, block: bytes) -> np.ndarray:
        if block.strip():
            try:
                return np.loadtxt(io.BytesIO(block), _POINT, comments=None, ndmin=1)
            except ValueError:
                pass
        points = []
        for number, line in enumerate(block.split(b"\n"), self._lines_read + 1):
            try:
                if fields := line.split():
                    points.append(self._point(fields))
            except ValueError:
                message = f"line {number:,} is not a time, a value and a step"
                self.damage.note("line", f"{message}; damaged lines were skipped, and the rest was read")
        return np.array(points, _POINT)

    def _point(self, fields: list[bytes]) -> tuple[int, float, int]:
        time_ms, value, step, *dataset = [*fields, b"0"] if self._stepless and len(fields) == 2 else fields
        point = int(time_ms), float(value), int(step)
        # Where a line end was lost, the next line's time has run into the step.
        fused = dataset and len(step) > len(time_ms)
        if fused or len(dataset) == 1 or max(abs(point[0]), abs(point[2])) >> 63:
            raise ValueError
        return point

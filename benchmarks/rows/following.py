"""Taking in 100 new points, from the file to curves that are ready to draw, on a long run and on a short one."""

import statistics
import time

import numpy as np
from logs.events import FILE_NAME, scalar_records, write_runs
from logs.points import TAGS, noisy_curves
from measuring import Row, in_turns, ratios

from rollscope.core.analysis.curves.axes import XAxis
from rollscope.core.analysis.curves.builder import CurveBuilder
from rollscope.core.analysis.curves.smoothing import Smoothing
from rollscope.core.ingest.library import Library

LONG, SHORT, NEW = 10_000_000, 10_000, 100
ROUNDS = 200


class Followed:
    def __init__(self, folder, points):
        self.steps = points // len(TAGS)
        write_runs(folder, 1, self.steps)
        self.file = folder / "run0" / FILE_NAME
        self.library = Library()
        self.library.open(folder)
        self.builders = {tag: CurveBuilder(XAxis.STEP, Smoothing(amount=0.9)) for tag in TAGS}
        self.catch_up()

    def catch_up(self):
        (run,) = self.library.refresh().updated
        return {tag: builder.curve(run, run.series[tag]) for tag, builder in self.builders.items()}

    def take_in(self):
        steps = self.steps + np.arange(1, NEW // len(TAGS) + 1)
        self.steps, added = int(steps[-1]), noisy_curves(self.steps, TAGS, len(steps))
        with self.file.open("ab") as file:
            file.write(scalar_records(steps, added))
        start = time.perf_counter()
        curves = self.catch_up()
        taken = time.perf_counter() - start
        for tag, values in added.items():
            assert len(curves[tag].smooth) == self.steps
            assert np.array_equal(curves[tag].raw.y[-len(values) :], values)
        return taken


def measure(scratch, repeats):
    long, short = Followed(scratch / "long", LONG), Followed(scratch / "short", SHORT)
    rounds = np.array([in_turns(ROUNDS, long.take_in, short.take_in) for _ in range(repeats)])
    on_long, on_short = rounds.mean(axis=2).T
    yield Row(
        "Take in 100 new points on a run of 10 M, beside one of 10,000",
        ratios(on_long, on_short),
        at_most=2,
        detail=f"{statistics.median(on_long) * 1000:.2f} ms against {statistics.median(on_short) * 1000:.2f} ms on "
        f"average; the slowest round on the long run took {rounds[:, 0].max() * 1000:.0f} ms",
    )

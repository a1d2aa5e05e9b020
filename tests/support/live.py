"""Following a folder as the window does, and comparing that with a cold open."""

import os
import time
from pathlib import Path

from rollscope.core.ingest.library import Library


def age(*paths, seconds=3600):
    """Makes files, and everything in folders, look as if their writer had finished long ago."""
    then = time.time() - seconds
    for path in map(Path, paths):
        for item in [path, *path.rglob("*")]:
            os.utime(item, (then, then))


def contents(run):
    """All that a run holds, in a form that compares by value."""
    return {
        "about": (run.id, run.name, run.path, run.formats, run.status, run.error, run.parent, run.options),
        "hparams": repr(sorted(run.hparams.items())),
        "series": {
            tag: (series.step_unit, series.steps.tolist(), repr(series.values.tolist()), series.wall_times.tobytes())
            for tag, series in run.series.items()
        },
        "superseded": {tag: series.superseded.tobytes() for tag, series in run.series.items()},
        "histograms": {
            tag: [(item.step, item.edges.tobytes(), item.counts.tobytes()) for item in items]
            for tag, items in run.histograms.items()
        },
        "media": (run.videos, run.checkpoints, run.images, run.texts),
        "placements": [item.placement for item in run.videos + run.checkpoints],
        "problem files": {problem.file for problem in run.problems},
    }


class Live:
    def __init__(self, root, **arguments):
        self.root, self._arguments = Path(root).resolve(), arguments
        self.library = self._opened()

    def _opened(self):
        library = Library(**self._arguments)
        library.open(self.root)
        library.refresh()
        return library

    def runs(self):
        """Catches up, checks that a cold open shows the same, and gives the runs by name."""
        self.library.refresh()
        live, cold = (
            sorted(library.runs.values(), key=lambda run: (run.name, run.id))
            for library in (self.library, self._opened())
        )
        assert [contents(run) for run in live] == [contents(run) for run in cold]
        return live

    def run(self):
        (run,) = self.runs()
        return run


def footprint(root):
    """Differs after any write under a folder, even of a file that was removed again."""
    stats = {path: path.lstat() for path in [Path(root), *Path(root).rglob("*")]}
    return {path: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats.items()}

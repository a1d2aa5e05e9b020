"""W&B's export of a chart: the x axis, then `<run or group> - <metric>` with its `__MIN` and `__MAX`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...runs import Floats, Series, StepUnit
from ..step_maps import as_axis
from ..tables.rows import Cells, Rows
from ..wandb.rows import STEP
from ..wandb.timeline import AXIS_UNITS

BOUNDS = ("__MIN", "__MAX")
JOINT = " - "
_OWN_AXES = {
    "Step": StepUnit.INDEX,
    STEP: StepUnit.INDEX,
    "Relative Time (Process)": StepUnit.SECOND,
    "Relative Time (Wall)": StepUnit.SECOND,
    "_runtime": StepUnit.SECOND,
}


def chart_series(header: Sequence[str], names: Sequence[str], blocks: Sequence[Rows]) -> dict[str, list[Series]]:
    """By run. `header` is as written, where runs of one name repeat a column, and `names` are the blocks' for it."""
    place = next((place for place, title in enumerate(header) if JOINT not in title), 0)
    axis = np.concatenate([np.empty(0), *(_column(block, names[place]).spread(block.count) for block in blocks)])
    by_words = (unit for unit, words in AXIS_UNITS.items() if words.search(header[place].lower()))
    unit = _OWN_AXES.get(header[place], next(by_words, None))
    columns: dict[str, dict[str, Series]] = defaultdict(dict)
    for (run, metric), name in zip(_runs_and_metrics(header), names, strict=True):
        steps, values = _points(blocks, name, axis)
        if run and name != names[place] and len(steps):
            columns[run][metric] = Series.of(metric, as_axis(steps), values, step_unit=unit)
    return {run: list(_telling(series)) for run, series in columns.items()}


def _runs_and_metrics(titles: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Either may hold the joint itself, but a column of `_step` shows where a run's name ends."""
    known = {title.removesuffix(JOINT + STEP) for title in titles if title.endswith(JOINT + STEP)}
    uses: Counter[str] = Counter()
    for title in titles:
        run = title.rpartition(JOINT)[0]
        if known and run not in known:
            run = max((name for name in known if title.startswith(name + JOINT)), key=len, default=run)
        uses[title] += 1
        yield numbered(run, uses[title]) if run else "", title.removeprefix(run + JOINT)


def numbered(name: str, use: int) -> str:
    """W&B lets runs share a name."""
    return name if use == 1 else f"{name} ({use})"


def _column(block: Rows, name: str) -> Cells:
    return block.columns.get(name) or Cells.of([], [])


def _points(blocks: Sequence[Rows], name: str, axis: Floats) -> tuple[Floats, Floats]:
    starts = np.cumsum([0, *(block.count for block in blocks)])
    cells = [_column(block, name) for block in blocks]
    rows = np.concatenate([np.empty(0, np.int64), *(it.rows + start for it, start in zip(cells, starts, strict=False))])
    values = np.concatenate([np.empty(0), *(it.values for it in cells)])
    placed = np.isfinite(axis[rows])
    return axis[rows][placed], values[placed]


def _telling(by_metric: dict[str, Series]) -> Iterator[Series]:
    """Bounds say more than their curve only for a group, or where W&B put several points into one."""
    for metric, series in by_metric.items():
        base = metric.rpartition("__")[0] if metric.endswith(BOUNDS) else metric
        curve = by_metric.get(base)
        repeats = curve is not None and curve is not series and have_same_points(curve, series)
        if base != STEP and not repeats:
            yield series


def have_same_points(one: Series, other: Series) -> bool:
    return np.array_equal(one.steps, other.steps) and np.array_equal(one.values, other.values, equal_nan=True)

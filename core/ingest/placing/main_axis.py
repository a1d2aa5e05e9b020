"""The axis of a run's main curve, and how far along it the log reaches."""

from functools import cached_property

from ...analysis.curves.axes import step_axis_unit
from ...runs import Run, Series, StepUnit
from ...runs.system import training_series
from ...runs.tags import return_tag

SLACK_SHARE = 0.1
SLACK_POINTS = 2


class MainAxis:
    """Looks only at the ends of series, so that its cost does not grow with the log."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.every_series = training_series(run).values()
        self._main = run.series[return_tag(run) or next(iter(training_series(run)))]
        self.unit = step_axis_unit(run, self._main)

    @cached_property
    def series(self) -> list[Series]:
        """Those that count as the main curve does."""
        return [series for series in self.every_series if series.step_unit == self._main.step_unit]

    @cached_property
    def start(self) -> float:
        return self.of_logged(self._main.steps[0])

    @cached_property
    def end(self) -> float:
        return self.of_logged(max(series.steps[-1] for series in self.series))

    @cached_property
    def slack(self) -> float:
        """How far training may have gone before the first point, or after the last."""
        gap = (self.end - self.start) / (len(self._main) - 1) if len(self._main) > 1 else self.end
        return max(SLACK_SHARE * self.end, SLACK_POINTS * gap)

    def of(self, step: float, unit: StepUnit | None) -> float | None:
        return self._run.convert_step(step, unit, self.unit)

    def of_logged(self, step: float) -> float:
        """Of a step of one of `series`."""
        converted = self.of(float(step), self._main.step_unit)
        return float(step) if converted is None else converted

    def covers(self, step: float) -> bool:
        return self.start - self.slack <= step <= self.end + self.slack

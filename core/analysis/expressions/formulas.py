"""Curves worked out from a run's other curves, such as `a / b`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from ...runs import Floats, Run, Series
from ...runs.series import Steps
from ..curves.axes import axis_steps, step_axis_unit
from ..curves.plots import all_tags
from ..hparams.metrics import Metric, current_points
from ..hparams.table import as_number, plain_value
from .syntax import Node, NodeKind, mistake, parse
from .vocabulary import ARITHMETIC, check_calls, is_summary, summarised_names, unknown_name, value_names

DERIVED_PREFIX = "derived/"
STEP = "step"


@dataclass(frozen=True)
class Formula:
    """A name in it is one of the run's tags, or else a numeric hparam, or else `step`."""

    text: str
    tree: Node = field(compare=False)

    @classmethod
    def parsed(cls, text: str) -> "Formula":
        tree = parse(text)
        check_calls(tree)
        for node in tree.walk():
            is_number = node.kind is NodeKind.VALUE and as_number(node.value) is not None
            is_arithmetic = node.kind is NodeKind.OPERATOR and (node.value, len(node.parts)) in ARITHMETIC
            if not (is_number or is_arithmetic or node.kind in (NodeKind.NAME, NodeKind.CALL)):
                advice = ". Put an odd tag in `backticks`" if isinstance(node.value, str) and not node.parts else ""
                raise mistake(f"A formula has only tags, numbers, functions and + - * / **{advice}", node)
        return cls(text, tree)

    def check_names(self, runs: Collection[Run]) -> None:
        tags, names = all_tags(runs), list(value_names(self.tree))
        others = [node for node in names if node.value != STEP and not any(node.value in run.hparams for run in runs)]
        for node in [*others, *summarised_names(self.tree)]:
            if node.value not in tags:
                raise unknown_name(node, "curve", tags)
        if not any(node.value in tags for node in names):
            raise mistake("A formula needs a curve to take its steps from", self.tree)

    def check_order(self, later_names: Collection[str]) -> None:
        """Takes its own name, and those of the formulas after it."""
        for node in self.tree.walk():
            if node.kind is NodeKind.NAME and any(node.value == DERIVED_PREFIX + name for name in later_names):
                raise mistake("A formula can use only the derived curves before it", node)

    def applies_to(self, run: Run) -> bool:
        """Whether the run has all that the formula names, with steps that count the same thing."""
        inputs = self._inputs(run)
        return (
            bool(inputs)
            and all(node.value in run.series for node in summarised_names(self.tree))
            and all(
                node.value in (*inputs, STEP) or _constant(run, node) is not None for node in value_names(self.tree)
            )
            and len({step_axis_unit(run, series) for series in inputs.values()} - {None}) <= 1
        )

    def series(self, run: Run, tag: str) -> Series | None:
        """None where the formula does not apply, or the curves have no span of steps in common."""
        if not self.applies_to(run):
            return None
        inputs = [current_points(series) for series in self._inputs(run).values()]
        if not all(map(len, inputs)):
            return None
        if len({series.step_unit for series in inputs}) > 1:
            inputs = [_on_step_axis(run, series) for series in inputs]
        aligned = _aligned(inputs)
        first = aligned[0]
        if not len(first):
            return None
        columns = {STEP: first.steps.astype(np.float64)} | {series.tag: series.values for series in aligned}
        with np.errstate(all="ignore"):
            values = _values(self.tree, run, columns)
        unit = next((series.step_unit for series in inputs if series.step_unit), None)
        return Series.of(tag, first.steps, values, first.wall_times, unit)

    def _inputs(self, run: Run) -> dict[str, Series]:
        return {node.value: run.series[node.value] for node in value_names(self.tree) if node.value in run.series}


def derived_series(run: Run, formulas: Mapping[str, Formula]) -> dict[str, Series]:
    """By tag. A formula may use those before it, and never replaces a logged curve."""
    derived: dict[str, Series] = {}
    for name, formula in formulas.items():
        tag = DERIVED_PREFIX + name
        if tag not in run.series and (series := formula.series(run, tag)):
            derived[tag] = series
            run = replace(run, series={**run.series, tag: series})
    return derived


def _constant(run: Run, node: Node) -> float | None:
    return as_number(plain_value(run.hparams.get(node.value)))


def _values(node: Node, run: Run, columns: Mapping[str, Floats]) -> Any:
    if node.kind is NodeKind.VALUE:
        return float(node.value)
    if node.kind is NodeKind.NAME:
        return columns[node.value] if node.value in columns else _constant(run, node)
    if is_summary(node):
        return Metric(node.parts[0].value, node.value).of(run)
    return ARITHMETIC[node.value, len(node.parts)](*(_values(part, run, columns) for part in node.parts))


def _on_step_axis(run: Run, series: Series) -> Series:
    unit = step_axis_unit(run, series)
    if unit == series.step_unit:
        return series
    # The environment steps need not come in the order of what the series counts.
    return current_points(replace(series, steps=np.rint(axis_steps(run, series)).astype(np.int64), step_unit=unit))


def _aligned(inputs: Sequence[Series]) -> list[Series]:
    """Curves that were logged together pair off point by point. Others meet at every step of their common span."""
    count = min(map(len, inputs))
    if all(np.array_equal(series.steps[:count], inputs[0].steps[:count]) for series in inputs[1:]):
        return [
            replace(s, steps=s.steps[:count], values=s.values[:count], wall_times=s.wall_times[:count]) for s in inputs
        ]
    steps = reduce(np.union1d, (series.steps for series in inputs))
    start, end = max(series.steps[0] for series in inputs), min(series.steps[-1] for series in inputs)
    return [_interpolated(series, steps[(steps >= start) & (steps <= end)]) for series in inputs]


def _interpolated(series: Series, steps: Steps) -> Series:
    """Points that share a step count as their mean."""
    known, starts, counts = np.unique(series.steps, return_index=True, return_counts=True)
    with np.errstate(all="ignore"):
        values = np.interp(steps, known, np.add.reduceat(series.values, starts) / counts)
    return replace(series, steps=steps, values=values, wall_times=np.interp(steps, known, series.wall_times[starts]))

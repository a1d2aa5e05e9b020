"""Gives a plot's curves their colours, labels and groups, and words its note. It runs in a worker."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from PySide6.QtGui import QColor

from ...core.analysis.curves.axes import UNIT_NAMES, XAxis, axis_title, is_looked_up
from ...core.analysis.curves.builder import Curve, fork_step
from ...core.analysis.curves.counter_labels import reduction_label
from ...core.analysis.curves.preparing import Key, Prepared
from ...core.analysis.curves.style import PlotStyle
from ...core.analysis.seeds.bands import describe_band
from ...core.base.numbers import counted
from ...core.base.progress import Progress
from ...core.runs import Run, Series, StepUnit
from ..shell.context import Shell
from .painting.lines import GroupTrace, Trace


@dataclass(frozen=True)
class Appearance:
    """A copy of what the window shows runs by, for a worker."""

    names: Mapping[str, str]
    colour_numbers: Mapping[str, int]
    group_names: Mapping[str, str]
    palette: Sequence[QColor]
    highlighted: frozenset[str]

    @classmethod
    def of(cls, shell: Shell, runs: Sequence[Run]) -> Self:
        workspace, theme = shell.workspace, shell.theme
        return cls(
            {run.id: workspace.names.of(run) for run in runs},
            workspace.colours.numbers | workspace.colours.group_numbers,
            {group.name: workspace.names.of_group(group.name) for group in workspace.grouping.groups},
            [theme.run_colour(number) for number in range(len(theme.colours.runs))],
            frozenset(workspace.selection.highlighted),
        )


class Note(NamedTuple):
    text: str = ""
    detail: str = ""


def traces_of(
    wanted: Sequence[tuple[Run, Series]], prepared: Prepared, appearance: Appearance, progress: Progress
) -> list[Trace]:
    """A group is dimmed when all its runs are. Where only some are, the others are lifted out of it."""
    keys = [(run.id, series.tag) for run, series in wanted]
    lit = appearance.highlighted.intersection(run_id for run_id, _ in keys)
    several_tags = len({tag for _, tag in keys}) > 1
    colours, seen, palette = {}, Counter[str](), appearance.palette
    for key in keys:
        # A run's second curve in one plot borrows a neighbouring colour.
        colours[key] = palette[(appearance.colour_numbers.get(key[0], 0) + seen[key[0]] * 3) % len(palette)]
        seen[key[0]] += 1
    groups, traces = _groups(prepared, appearance, colours, lit), []
    for key, (run, series) in zip(progress.over(keys), wanted, strict=True):
        curve, name, group = prepared.curves[key], appearance.names[run.id], groups.get(key)
        label, dimmed = f"{name} · {series.tag}" if several_tags else name, bool(lit) and run.id not in lit
        is_lifted = group is not None and group[1] and not dimmed
        forked_at = _fork_point(run, curve, prepared)
        traces.append(Trace(run.id, label, curve, colours[key], dimmed, forked_at, group and group[0], is_lifted))
    return traces


def _groups(
    prepared: Prepared, appearance: Appearance, colours: Mapping[Key, QColor], lit: frozenset[str]
) -> dict[Key, tuple[GroupTrace, bool]]:
    """Each curve's group, and whether some of its runs are dimmed."""
    if not (pooling := prepared.pooling):
        return {}
    members = defaultdict(list)
    for key, data in prepared.aggregates.items():
        members[pooling.names[key], data].append(key)
    found: dict[Key, tuple[GroupTrace, bool]] = {}
    description = describe_band(pooling.centre, pooling.band)
    for ((name, ending), data), keys in members.items():
        dimmed = [bool(lit) and run_id not in lit for run_id, _ in keys]
        label = appearance.group_names.get(name, name) + ending
        found |= dict.fromkeys(keys, (GroupTrace(label, data, colours[keys[0]], all(dimmed), description), any(dimmed)))
    return found


def _fork_point(run: Run, curve: Curve, prepared: Prepared) -> tuple[float, float] | None:
    parent = run.parent and prepared.curves.get((run.parent.run_id, curve.series.tag))
    if not (parent and len(parent.smooth)) or (step := fork_step(run, parent.unit)) is None:
        return None
    x = parent.x_at_step(step) if prepared.axis is XAxis.STEP else None
    return None if x is None else (x, parent.smooth.height_at(x))


def note_on(traces: Sequence[Trace], wanted: Sequence[tuple[Run, Series]], style: PlotStyle) -> Note:
    """Says so where x is not simply environment steps, or where values are out of the axis's reach."""
    units = {trace.curve.unit for trace in traces}
    note = detail = ""
    if (axis := style.axis) is not XAxis.STEP:
        if absent := [trace.label for trace in traces if not trace.curve.x_extent]:
            why = f"Their logs give no “{axis_title(axis)}” here" if is_looked_up(axis) else "Logged without a clock"
            note = f"{len(absent):,} without {'x' if is_looked_up(axis) else 'times'}"
            detail = "\n".join([f"{why}:", *absent[:20]])
    elif units - {StepUnit.ENV_STEP, None}:
        names = sorted(UNIT_NAMES[unit] for unit in units)
        note, detail = names[0] if len(names) == 1 else "mixed units", f"The x axis counts {' and '.join(names)}"
    log_x, log_y = style.has_log_x, style.log_y
    lines = (trace.curve.raw for trace in traces if (log_x or log_y) and len(trace.curve.raw))
    below = int(sum((log_x and line.x[0] <= 0) or (log_y and line.extent(0, len(line))[0] <= 0) for line in lines))
    if below:
        note = " · ".join(filter(None, [note, "≤ 0 left out"]))
        detail = f"{detail}\nA log axis cannot show values of 0 or less, as in {counted(below, 'curve')}".strip()
    reduced, how = reduction_label((run, series.tag) for run, series in wanted)
    return Note(" · ".join(filter(None, [reduced, note])), f"{how}\n{detail}".strip())

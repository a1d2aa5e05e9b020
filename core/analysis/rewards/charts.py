"""Breakdowns as charts: a stack for each run, or a pane for each term."""

from collections.abc import Mapping

import numpy as np

from ...runs import Floats
from ...runs.tags import natural_key
from ..curves.axes import UNIT_NAMES
from ..figures.charts import Chart, ChartEntry, ChartForm, Pane
from .breakdown import REMAINDER, RewardBreakdown

RETURN = "Return"
ENDED_BY = "Ended: "
"""Before a cause's name, which a term may have too."""

Breakdowns = Mapping[str, RewardBreakdown]
"""By the name of the run."""


def curves_of(breakdown: RewardBreakdown) -> dict[str, Floats]:
    """All that it has, by label."""
    returns = {} if breakdown.returns is None else {RETURN: breakdown.returns}
    return returns | breakdown.parts | {ENDED_BY + name: shares for name, shares in breakdown.endings.items()}


def labels_by_size(breakdowns: Breakdowns) -> list[str]:
    """The return, the terms from the largest reward to the largest penalty, the remainder, and the causes."""
    sizes: dict[str, float] = {}
    for breakdown in breakdowns.values():
        for label, values in curves_of(breakdown).items():
            sizes.setdefault(label, float(np.nansum(values)) / len(values))

    def place(label: str) -> tuple[object, ...]:
        return label != RETURN, label.startswith(ENDED_BY), label == REMAINDER, -sizes[label], natural_key(label)

    return sorted(sizes, key=place)


def stacked_chart(breakdowns: Breakdowns) -> Chart:
    """The largest terms lie next to zero."""
    panes = []
    for name, breakdown in breakdowns.items():
        curves = curves_of(breakdown)
        terms = sorted(breakdown.terms, key=lambda term: -np.nansum(np.abs(curves[term])))
        causes = [ENDED_BY + cause for cause in sorted(breakdown.endings, key=natural_key)]
        endings = f"Endings of {name}" if len(breakdowns) > 1 else "How episodes ended"
        for title, labels in (name, [*terms, REMAINDER, RETURN]), (endings, causes):
            entries = [ChartEntry.of_line(label, breakdown.steps, curves[label]) for label in labels if label in curves]
            panes += [Pane(title, tuple(entries))] if entries else []
    return Chart(
        "Reward terms", ChartForm.STACKED, tuple(panes), _x_label(breakdowns), "", notes_of(breakdowns), total=RETURN
    )


def term_chart(breakdowns: Breakdowns) -> Chart:
    curves = {name: curves_of(breakdown) for name, breakdown in breakdowns.items()}

    def pane(label: str) -> Pane:
        having = (name for name in curves if label in curves[name])
        return Pane(
            label, tuple(ChartEntry.of_line(name, breakdowns[name].steps, curves[name][label]) for name in having)
        )

    panes = tuple(map(pane, labels_by_size(breakdowns)))
    return Chart("Reward terms", ChartForm.LINES, panes, _x_label(breakdowns), "", notes_of(breakdowns))


def notes_of(breakdowns: Breakdowns) -> str:
    notes = {name: " ".join(breakdown.notes) for name, breakdown in breakdowns.items()}
    if len(set(notes.values())) == 1:
        return next(iter(notes.values()))
    return " ".join(f"{name}: {text}" for name, text in notes.items())


def _x_label(breakdowns: Breakdowns) -> str:
    names = {UNIT_NAMES[breakdown.step_unit] for breakdown in breakdowns.values()}
    return "Steps of mixed units" if len(names) > 1 else "".join(names).capitalize()

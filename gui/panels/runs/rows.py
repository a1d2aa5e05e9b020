"""What a row of the run list shows. It is worked out when Qt asks, so only the rows in sight cost anything."""

import math
import time
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QTreeWidgetItem

from ....core.analysis.curves.axes import UNIT_NAMES
from ....core.analysis.diagnosis.health import HealthState
from ....core.base.numbers import age_text, compact_text, counted, duration_text, number_text
from ....core.remote.address import shown_path
from ....core.runs import Run
from ....core.workspace.run_tree import Branch
from ...shell.context import Shell
from ...widgets.labels import tooltip
from .chips import ANNOTATION, CAPTION

_Role = Qt.ItemDataRole
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
MOST_NOTES = 8
_HEALTH_STYLES = {
    HealthState.LIVE: ("play", "good"),
    HealthState.PAUSED: ("pause", "warning"),
    HealthState.FINISHED: ("check", "muted"),
    HealthState.STOPPED: ("stop", "muted"),
    HealthState.FAILED: ("close", "bad"),
    HealthState.SILENT: ("bolt", "warning"),
}


class RunColumn(IntEnum):
    NAME = 0
    STEP = 1
    AGE = 2
    RETURN = 3
    PROBLEMS = 4
    STATUS = 5


_CAPTIONS = {RunColumn.RETURN: "return {}", RunColumn.STEP: "step {}", RunColumn.AGE: "{}"}

Cells = dict[tuple[int, int], object]
"""By column and role."""


class RunItem(QTreeWidgetItem):
    def __init__(self, branch: Branch, cells_of: Callable[[Branch], Cells]) -> None:
        super().__init__()
        self.branch, self._cells_of = branch, cells_of

    def data(self, column: int, role: int) -> Any:
        return self._cells_of(self.branch).get((column, role))


def cells_of(shell: Shell, branch: Branch, font: QFont) -> Cells:
    workspace, theme, colours = shell.workspace, shell.theme, shell.theme.colours
    run, run_ids = workspace.runs.get(branch.run_id or ""), run_ids_under(branch)
    hidden = len(workspace.selection.hidden.intersection(run_ids))
    ticked = "none" if hidden == len(run_ids) else "some" if hidden else "all"
    annotation, font = workspace.selection.annotation(branch.key), QFont(font)
    font.setBold(run is not None and run is workspace.current)
    font.setStrikeOut(annotation.hidden)
    has_colour = run or (branch.root is None and workspace.grouping.on)
    colour = shell.colour_of(run_ids[0]).name() if has_colour else colours.muted
    if run:
        about = [run.name, f"in {shown_path(run.path).removesuffix(run.name)}"]
    else:
        about = [
            f"{branch.label} in {shown_path(branch.root)}" if branch.root else branch.key,
            counted(len(run_ids), "run"),
        ]
    numbers = _numbers(branch) if run or branch.root is None else {}
    about += [*(sentence for _, sentence in numbers.values()), annotation.tag_line, annotation.note[:1000]]
    name: dict[int, object] = {
        _Role.DisplayRole: annotation.name or branch.label,
        _Role.DecorationRole: _tick_box(colour, colours.surface, ticked),
        _Role.ForegroundRole: QColor(colours.muted if ticked == "none" else colours.text),
        _Role.FontRole: font,
        _Role.ToolTipRole: tooltip("\n".join(filter(None, about))),
        _Role.AccessibleDescriptionRole: "hidden" if hidden else "shown",
        ANNOTATION: annotation,
        CAPTION: " · ".join(wording.format(numbers[it][0]) for it, wording in _CAPTIONS.items() if it in numbers),
    }
    cells: Cells = {(RunColumn.NAME, role): value for role, value in name.items()}
    for column, (text, sentence) in numbers.items():
        cells[column, _Role.DisplayRole], cells[column, _Role.ToolTipRole] = text, tooltip(sentence)
        cells[column, _Role.TextAlignmentRole] = RIGHT
        cells[column, _Role.ForegroundRole] = QColor(colours.text if column is RunColumn.RETURN else colours.muted)
    if notes := _notes(shell, branch, run):
        cells[RunColumn.PROBLEMS, _Role.DecorationRole] = theme.icon("warning", colours.warning)
        cells[RunColumn.PROBLEMS, _Role.ToolTipRole] = tooltip("\n".join(notes))
    if health := workspace.diagnoses.health.get(run.id) if run else None:
        style = _HEALTH_STYLES.get(health.state)
        if health.non_finite and health.state is not HealthState.FAILED:
            style = "non-finite", "bad"
        if style:
            cells[RunColumn.STATUS, _Role.DecorationRole] = theme.icon(style[0], getattr(colours, style[1]))
        cells[RunColumn.STATUS, _Role.ToolTipRole] = tooltip(health.text[0].upper() + health.text[1:])
        cells[RunColumn.STATUS, _Role.AccessibleTextRole] = health.text
    return cells


def run_ids_under(branch: Branch) -> list[str]:
    """A folder stands for its runs; a run stands for itself, not for its forks."""
    return [branch.run_id] if branch.run_id else branch.run_ids


def _numbers(branch: Branch) -> dict[RunColumn, tuple[str, str]]:
    """Each in a few letters, and in full."""
    summary, numbers = branch.summary, {}
    if math.isfinite(step := summary.step):
        numbers[RunColumn.STEP] = compact_text(step), f"{number_text(step)} {UNIT_NAMES[summary.unit]}"
    if math.isfinite(summary.written_at):
        age = max(round(time.time() - summary.written_at), 0)
        numbers[RunColumn.AGE] = age_text(age), f"Last point {duration_text(age)} ago"
    if summary.tag and not math.isnan(score := summary.score):
        pooling = "" if branch.run_id else ", averaged over its runs, however far each has got"
        sentence = f"Return {number_text(score)}: the mean of the last 10% of {summary.tag}{pooling}"
        numbers[RunColumn.RETURN] = compact_text(score), sentence
    return numbers


def _notes(shell: Shell, branch: Branch, run: Run | None) -> list[str]:
    problems = run.problems if run else ()
    if str(branch.root) == branch.key:
        problems += tuple(each for each in shell.workspace.problems if each.file.is_relative_to(branch.key))
    notes = [f"{problem.file.name}: {problem.message}" for problem in problems[:MOST_NOTES]]
    if branch.root in shell.workspace.cancelled_roots and not run:
        notes.append("Loading was cancelled: open the folder again to read the rest")
    return notes


@cache
def _tick_box(colour: str, tick_colour: str, ticked: str) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(4, 4)
        painter.setPen(QPen(QColor(colour), 1.4))
        painter.setBrush(QColor(Qt.GlobalColor.transparent if ticked == "none" else colour))
        painter.drawRoundedRect(QRectF(2, 2, 12, 12), 3, 3)
        painter.setPen(QPen(QColor(tick_colour), 1.8, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        strokes: dict[str, list[tuple[float, float]]] = {
            "all": [(4.8, 8.3), (7, 10.5), (11.2, 5.7)],
            "some": [(5, 8), (11, 8)],
            "none": [],
        }
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in strokes[ticked]]))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon

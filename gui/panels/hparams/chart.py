"""What the parallel coordinates and the scatter plot share: runs on scales, hovering, picking and brushes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu, QWidget

from ....core.analysis.hparams.brushing import Brush, slid, stretched
from ....core.analysis.hparams.scales import Scale, ScaleKind, brushed
from ....core.runs import Run
from ...shell.commands import MenuTarget
from ...shell.context import Shell
from ...shell.focus import ARROWS
from ...shell.menus import temporary_menu
from ...shell.theme import SPACE, Colours, faded, small_font

REACH = 7
"""How near the pointer must be, in pixels."""
MOST_CARD_LINES = 12
KIND_TITLES = {ScaleKind.LINEAR: "Linear axis", ScaleKind.LOG: "Log axis", ScaleKind.CATEGORICAL: "Categorical axis"}


class HparamChart(QWidget):
    kind_picked = Signal(str, str)
    """The title of a scale, and the kind that it should have."""
    brushed = Signal()
    own_keys = tuple(ARROWS)

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 160)
        self.setFont(small_font(self.font()))
        self.shell, self.selection = shell, shell.workspace.selection
        self.runs: Sequence[Run] = ()
        self.scales: Sequence[Scale] = ()
        self.hovered: int | None = None
        self.brushes: dict[str, Brush] = {}
        """By the title of their scale."""
        self._handed_over: frozenset[str] = frozenset()
        """The highlight that the brushes made. They last as long as it does."""
        self._pointer = QPointF()

    @property
    def is_dragging(self) -> bool:
        raise NotImplementedError

    @property
    def colours(self) -> Colours:
        return self.shell.theme.colours

    @property
    def highlighted(self) -> np.ndarray:
        return np.array([run.id in self.selection.highlighted for run in self.runs], bool)

    def show_scales(self, runs: Sequence[Run], scales: Sequence[Scale]) -> None:
        """Where a scale has changed, its brush closes in on the runs that it had chosen."""
        if len(runs) != len(self.runs):
            self.hovered = None
        before, brushes = {scale.title: scale.positions for scale in self.scales}, self.brushes
        self.runs, self.scales, self.brushes = runs, scales, {}
        for scale in (scale for scale in scales if scale.title in brushes):
            chosen = scale.positions[self.highlighted & ~np.isnan(scale.positions)]
            if self.is_dragging or np.array_equal(before[scale.title], scale.positions, equal_nan=True):
                self.brushes[scale.title] = brushes[scale.title]
            elif len(chosen):
                self.brushes[scale.title] = chosen.min() - 0.01, chosen.max() + 0.01
        self.update()

    def redraw(self) -> None:
        if not self.is_dragging and self.selection.highlighted != self._handed_over:
            self.brushes = {}
        self.update()

    def scale_along(self, right: int, up: int) -> Scale | None:
        """The one that a key in this direction brushes."""
        raise NotImplementedError

    def step_sideways(self, direction: int) -> None:
        raise NotImplementedError

    def within_brushes(self) -> np.ndarray:
        brushes = [(s.positions, *self.brushes[s.title]) for s in self.scales if s.title in self.brushes]
        return brushed(brushes, len(self.runs))

    def set_brush(self, title: str, brush: Brush | None) -> None:
        self.brushes = {key: each for key, each in (self.brushes | {title: brush}).items() if each}
        self._take_brushes()

    def extend_brush(self, right: int, up: int) -> None:
        if scale := self.scale_along(right, up):
            self.set_brush(scale.title, stretched(self.brushes.get(scale.title), scale.positions, right + up))

    def pan(self, right: int, up: int) -> None:
        if (scale := self.scale_along(right, up)) and scale.title in self.brushes:
            self.set_brush(scale.title, slid(self.brushes[scale.title], scale.positions, right + up))

    def row_at(self, point: QPointF) -> int | None:
        raise NotImplementedError

    def scale_at(self, point: QPointF) -> Scale | None:
        raise NotImplementedError

    def highlight(self, chosen: np.ndarray) -> None:
        run_ids = [self.runs[row].id for row in np.flatnonzero(chosen).tolist()]
        keeps_current = not run_ids or self.selection.current_id in run_ids
        self.selection.highlight(run_ids, None if keeps_current else run_ids[0])

    def pick(self, event: QMouseEvent) -> None:
        """Highlights the run under the pointer, or none. With Ctrl, it joins or leaves the others."""
        adds = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        chosen = np.arange(len(self.runs)) == self.row_at(event.position())
        self.highlight(chosen ^ self.highlighted if adds else chosen)

    def hover(self, point: QPointF) -> None:
        before, self.hovered, self._pointer = self.hovered, self.row_at(point), point
        if (before, self.hovered) != (None, None):
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
        self.update()

    def focusOutEvent(self, event: QEvent) -> None:
        self.leaveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        right, up = ARROWS.get(event.key(), (0, 0))
        if event.key() == Qt.Key.Key_Escape:
            self.brushes = {}
            self._take_brushes()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and (scale := self.scale_along(0, 1)):
            self.set_brush(scale.title, None)
        elif not (self.scales and (right or up)):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.extend_brush(right, up)
        elif up:
            self.step_along(self.scales[-1], up)
        else:
            self.step_sideways(right)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        scale, row = self.scale_at(QPointF(event.pos())), self.row_at(QPointF(event.pos()))
        by_key = event.reason() == QContextMenuEvent.Reason.Keyboard
        if scale or by_key:
            menu = temporary_menu(self)
            for each in self.scales if by_key or not scale else [scale]:
                self._offer_kinds(menu.addMenu(each.title.replace("&", "&&")) if by_key else menu, each)
            menu.popup(event.globalPos())
        elif row is not None:
            self.selection.make_current(self.runs[row].id)
            self.shell.commands.menu_for(MenuTarget.RUN, self).popup(event.globalPos())

    def step_along(self, scale: Scale, direction: int) -> None:
        """Highlights the next run, and shows its values."""
        positions = scale.positions
        rows = [row for row in np.argsort(positions).tolist() if not np.isnan(positions[row])][::direction]
        if rows:
            lit = np.flatnonzero(self.highlighted[rows])
            self.hovered = rows[min(lit[-1] + 1, len(rows) - 1) if len(lit) else 0]
            self._pointer = QPointF(self.rect().center())
            self.highlight(np.arange(len(self.runs)) == self.hovered)
            self.update()

    def _take_brushes(self) -> None:
        self.hovered = None
        self.highlight(self.within_brushes() & bool(self.brushes))
        self._handed_over = self.selection.highlighted
        self.redraw()
        self.brushed.emit()

    def _offer_kinds(self, menu: QMenu, scale: Scale) -> None:
        for kind, title in KIND_TITLES.items():
            action = menu.addAction(title, partial(self._pick_kind, scale.title, kind))
            action.setCheckable(True)
            action.setChecked(kind is scale.kind)
            action.setEnabled(kind in scale.kinds)

    def _pick_kind(self, title: str, kind: ScaleKind, _checked: bool = False) -> None:
        self.kind_picked.emit(title, str(kind))

    def write(
        self, painter: QPainter, area: QRectF, text: str, colour: str, side: Qt.AlignmentFlag, backed: bool = False
    ) -> None:
        """One line, shortened to fit. `backed` keeps it legible over lines."""
        text = painter.fontMetrics().elidedText(
            " ".join(text[:300].split()), Qt.TextElideMode.ElideMiddle, int(area.width())
        )
        flags = side | Qt.AlignmentFlag.AlignVCenter
        if backed:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(self.colours.surface, 0.82))
            painter.drawRoundedRect(
                painter.fontMetrics().boundingRect(area.toRect(), flags.value, text).adjusted(-3, 0, 3, 0), 3, 3
            )
        painter.setPen(QColor(colour))
        painter.drawText(area, flags, text)

    def paint_card(self, painter: QPainter) -> None:
        """The hovered run's name and values, beside the pointer."""
        if (row := self.hovered) is None:
            return
        name = self.shell.workspace.names.of(self.runs[row])
        lines = [(name, ""), *((s.title, s.text_of(row)) for s in self.scales[-MOST_CARD_LINES:])]
        measure, height = painter.fontMetrics().horizontalAdvance, painter.fontMetrics().height() + 2
        width = min(max(measure(f"{title}{value}"[:200]) for title, value in lines) + 4 * SPACE, 380)
        card = QRectF(0, 0, width, len(lines) * height + SPACE * 1.5)
        x, y = self._pointer.x(), self._pointer.y()
        card.moveTo(
            max(x + 16 if x + 16 + width < self.width() else x - 16 - width, 0),
            min(y + 12, self.height() - card.height() - 2),
        )
        painter.setPen(QColor(self.colours.border))
        painter.setBrush(QColor(self.colours.raised))
        painter.drawRoundedRect(card, 6, 6)
        for number, (title, value) in enumerate(lines):
            line = QRectF(card.left() + SPACE, card.top() + 6 + number * height, width - 2 * SPACE, height)
            taken = min(measure(value[:200]) + 2, max(line.width() / 2, line.width() - measure(title[:200]) - SPACE))
            ink = self.colours.muted if number else self.colours.text
            self.write(painter, line.adjusted(0, 0, -taken - 4, 0), title, ink, Qt.AlignmentFlag.AlignLeft)
            line.setLeft(line.right() - taken)
            self.write(painter, line, value, self.colours.text, Qt.AlignmentFlag.AlignRight)


def spaced_ticks(scale: Scale, length: float, room: float) -> list[tuple[float, str]]:
    """Those whose labels, each needing `room`, fit along an axis of this length."""
    kept: list[tuple[float, str]] = []
    for tick in scale.ticks:
        if not kept or (tick[0] - kept[-1][0]) * length >= room:
            kept.append(tick)
    return kept

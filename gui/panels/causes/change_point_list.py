"""Change points as a list of rows, each with a sketch of its series."""

import math

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....core.analysis.diagnosis.change_points import ChangePoint, ChangePoints
from ....core.base.numbers import rough_text
from ....core.runs.stack import Quantity
from ...shell.theme import SPACE, Theme, faded, small_font
from ...widgets.labels import tooltip
from ...widgets.table import Index

MOST_ROWS = 50
SKETCH_WIDTH = 56


class ChangePointList(QListWidget):
    picked = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Change points")
        self.theme, self.colour = theme, QColor()
        self.findings: ChangePoints | None = None
        self.setItemDelegate(_Row(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(4 * SPACE)
        self.itemClicked.connect(self._pick)
        self.itemActivated.connect(self._pick)

    def show_findings(self, findings: ChangePoints | None, colour: QColor) -> None:
        self.colour = colour
        if findings is not self.findings:
            self.clear()
            self.findings = findings
            if findings:
                for point in findings.points[:MOST_ROWS]:
                    explanation = _explanation(point, findings.quantities.get(point.tag))
                    QListWidgetItem(point.tag, self).setToolTip(tooltip(explanation))
        self.viewport().update()

    def _pick(self, item: QListWidgetItem) -> None:
        if self.findings:
            self.picked.emit(self.findings.points[self.row(item)])


class _Row(QStyledItemDelegate):
    def __init__(self, owner: ChangePointList) -> None:
        super().__init__(owner)
        self._owner = owner

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * self._owner.fontMetrics().height() + SPACE)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        findings, colours, font = self._owner.findings, self._owner.theme.colours, self._owner.font()
        if findings is None:
            return
        point, area = findings.points[index.row()], QRectF(option.rect)
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            selected = option.state & QStyle.StateFlag.State_Selected
            painter.fillRect(area, QColor(colours.selection if selected else colours.raised))
        area.adjust(SPACE, SPACE / 2, -SPACE, -SPACE / 2)
        change = f"{rough_text(point.before, 2)} → {rough_text(point.after, 2)}, at {point.onset:,.0f}"
        title = f"{point.tag} (weak)" if point.is_faint else point.tag
        words = area.adjusted(0, 0, -SKETCH_WIDTH - SPACE, -area.height() / 2)
        for text, ink, face in (
            (title, colours.muted if point.is_faint else colours.text, font),
            (change, colours.muted, small_font(font)),
        ):
            painter.setFont(face)
            painter.setPen(QColor(ink))
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(words.width()))
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, text)
            words.translate(0, words.height())
        area.setLeft(area.right() - SKETCH_WIDTH)
        self._sketch(painter, area, point, findings)
        painter.restore()

    def _sketch(self, painter: QPainter, area: QRectF, point: ChangePoint, findings: ChangePoints) -> None:
        """All rows share one x axis, so that their dots line up in the order of events."""
        selected = findings.selected
        span = selected.start - (selected.end - selected.start) / 2, selected.end
        shown = slice(max(int(point.steps.searchsorted(span[0])) - 1, 0), None)
        steps, values = point.steps[shown], point.values[shown]
        x, (start, onset) = (
            np.interp(each, span, (area.left(), area.right())) for each in (steps, [selected.start, point.onset])
        )
        y = area.bottom() - 3 - (values - values.min()) / (np.ptp(values) or 1) * (area.height() - 6)
        painter.fillRect(area.adjusted(start - area.left(), 0, 0, 0), faded(self._owner.theme.colours.accent, 0.13))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self._owner.colour, 1.2))
        painter.drawPolyline(arrayToQPolygonF(x, y))
        painter.setPen(QPen(QColor(self._owner.theme.colours.text), 4.5, c=Qt.PenCapStyle.RoundCap))
        painter.drawPoint(QPointF(onset, float(np.interp(onset, x, y))))


def _explanation(point: ChangePoint, quantity: Quantity | None) -> str:
    name = f"{point.tag} ({quantity})" if quantity else point.tag
    how = f"by {rough_text(point.sharpness, 2)} times its earlier noise"
    if math.isinf(point.sharpness):
        how = "having been constant" if math.isfinite(point.after) else "and became NaN or infinite"
    return (
        f"{name} left its trend at step {point.onset:,.0f}, {how}: "
        f"from {rough_text(point.before)} to {rough_text(point.after)}.\nClick to see its plot."
    )

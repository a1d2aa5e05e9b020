"""Leads as a list of rows, each with a sketch of its series."""

import math

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....core.analysis.diagnosis.change_points import ChangePoint, ChangePoints
from ....core.base.numbers import rough_text
from ...plotting.themed import small_font
from ...shell.theme import SPACE, Theme, faded
from ...widgets.labels import tooltip
from ...widgets.table import Index

MOST_LEADS = 50
SKETCH_WIDTH = 56


class ChangePointList(QListWidget):
    picked = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Leads")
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
            for lead in findings.leads[:MOST_LEADS] if findings else ():
                QListWidgetItem(lead.tag, self).setToolTip(tooltip(_explanation(lead)))
        self.viewport().update()

    def _pick(self, item: QListWidgetItem) -> None:
        if self.findings:
            self.picked.emit(self.findings.leads[self.row(item)])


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
        lead, area = findings.leads[index.row()], QRectF(option.rect)
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            selected = option.state & QStyle.StateFlag.State_Selected
            painter.fillRect(area, QColor(colours.selection if selected else colours.raised))
        area.adjust(SPACE, SPACE / 2, -SPACE, -SPACE / 2)
        change = f"{rough_text(lead.before, 2)} → {rough_text(lead.after, 2)}, at {lead.onset:,.0f}"
        title = f"{lead.tag} (faint)" if lead.is_faint else lead.tag
        words = area.adjusted(0, 0, -SKETCH_WIDTH - SPACE, -area.height() / 2)
        for text, ink, face in (
            (title, colours.muted if lead.is_faint else colours.text, font),
            (change, colours.muted, small_font(font)),
        ):
            painter.setFont(face)
            painter.setPen(QColor(ink))
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(words.width()))
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, text)
            words.translate(0, words.height())
        area.setLeft(area.right() - SKETCH_WIDTH)
        self._sketch(painter, area, lead, findings)
        painter.restore()

    def _sketch(self, painter: QPainter, area: QRectF, lead: ChangePoint, findings: ChangePoints) -> None:
        """All rows share one x axis, so that their dots line up in the order of events."""
        stretch = findings.stretch
        span = stretch.start - (stretch.end - stretch.start) / 2, stretch.end
        shown = slice(max(int(lead.steps.searchsorted(span[0])) - 1, 0), None)
        steps, values = lead.steps[shown], lead.values[shown]
        x, (start, onset) = (
            np.interp(each, span, (area.left(), area.right())) for each in (steps, [stretch.start, lead.onset])
        )
        y = area.bottom() - 3 - (values - values.min()) / (np.ptp(values) or 1) * (area.height() - 6)
        painter.fillRect(area.adjusted(start - area.left(), 0, 0, 0), faded(self._owner.theme.colours.accent, 0.13))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self._owner.colour, 1.2))
        painter.drawPolyline(arrayToQPolygonF(x, y))
        painter.setPen(QPen(QColor(self._owner.theme.colours.text), 4.5, c=Qt.PenCapStyle.RoundCap))
        painter.drawPoint(QPointF(onset, float(np.interp(onset, x, y))))


def _explanation(lead: ChangePoint) -> str:
    how = f"by {rough_text(lead.sharpness, 2)} times its earlier noise"
    if math.isinf(lead.sharpness):
        how = "having been constant" if math.isfinite(lead.after) else "and stopped being a number"
    return (
        f"{lead.tag} left its course at step {lead.onset:,.0f}, {how}: "
        f"from {rough_text(lead.before)} to {rough_text(lead.after)}.\nClick to see its plot."
    )

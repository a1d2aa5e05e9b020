"""Draws a run's tags, and a sign for its note, at the end of its row."""

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....core.runs.fork_names import without_origin
from ....core.workspace.annotations import BLANK
from ...shell.theme import Theme, faded, small_font

ANNOTATION = Qt.ItemDataRole.UserRole + 1
PADDING, GAP, NOTE_WIDTH, BOX_WIDTH = 6, 3, 14, 32


class ChipDelegate(QStyledItemDelegate):
    def __init__(self, parent: QObject, theme: Theme) -> None:
        super().__init__(parent)
        self._theme = theme

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        annotation, name = index.data(ANNOTATION) or BLANK, index.data() or ""
        if not (annotation.tags or annotation.note or without_origin(name) != name):
            super().paint(painter, option, index)
            return
        styled = QStyleOptionViewItem(option)
        self.initStyleOption(styled, index)
        font = small_font(option.font)
        metrics, row, colours = QFontMetrics(font), styled.rect, self._theme.colours
        room = row.width() - BOX_WIDTH - NOTE_WIDTH * bool(annotation.note)
        chips = _fitted(
            annotation.tags, metrics, max(room - styled.fontMetrics.horizontalAdvance(styled.text), room // 2)
        )
        used = sum(_width(chip, metrics) for chip in chips)
        styled.text = fitted_name(styled.text, styled.fontMetrics, room - used)
        (styled.widget or QApplication).style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, styled, painter, styled.widget
        )
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font)
        left = row.left() + BOX_WIDTH + room - used
        for chip in chips:
            area = QRect(left, row.top() + 3, _width(chip, metrics) - GAP, row.height() - 6)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(colours.accent, 0.16))
            painter.drawRoundedRect(area, area.height() / 2, area.height() / 2)
            painter.setPen(QColor(colours.accent))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, chip)
            left += _width(chip, metrics)
        if annotation.note:
            self._theme.icon("memo", colours.muted).paint(painter, left, row.top(), NOTE_WIDTH, row.height())
        painter.restore()


def fitted_name(name: str, metrics: QFontMetrics, room: int) -> str:
    """A fork's name gives up its origin and then its setting, since the value tells it from its siblings."""
    if metrics.horizontalAdvance(name) > room and (changes := without_origin(name)) != name:
        setting, sign, value = changes.rpartition("=")
        if start := metrics.elidedText(
            setting, Qt.TextElideMode.ElideRight, room - metrics.horizontalAdvance(f" ={value}")
        ):
            return start + sign + value
    return metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)


def _width(chip: str, metrics: QFontMetrics) -> int:
    return metrics.horizontalAdvance(chip) + 2 * PADDING + GAP


def _fitted(tags: tuple[str, ...], metrics: QFontMetrics, room: int) -> list[str]:
    """As many as fit, and a count of the rest."""
    for count in range(len(tags), 0, -1):
        chips = [*tags[:count], *[f"+{len(tags) - count}"] * (count < len(tags))]
        if sum(_width(chip, metrics) for chip in chips) <= room:
            return chips
    return [f"+{len(tags)}"] if tags else []

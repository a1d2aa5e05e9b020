"""Draws a run's name, with its tags and a sign for its note at the end, and in a narrow list its numbers below."""

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....core.runs.fork_names import without_origin
from ....core.workspace.annotations import BLANK
from ...shell.theme import Theme, faded, small_font

ANNOTATION, CAPTION = Qt.ItemDataRole.UserRole + 1, Qt.ItemDataRole.UserRole + 2
PADDING, GAP, NOTE_WIDTH, BOX_WIDTH = 6, 3, 14, 32


class ChipDelegate(QStyledItemDelegate):
    def __init__(self, parent: QObject, theme: Theme) -> None:
        super().__init__(parent)
        self._theme = theme
        self.has_captions = False

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        caption = QFontMetrics(small_font(option.font)).height()
        return super().sizeHint(option, index) + QSize(0, caption * self.has_captions)

    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> None:
        super().initStyleOption(option, index)
        font = QFont(option.font)
        if font.bold() and option.fontMetrics.horizontalAdvance(option.text) > option.rect.width() - BOX_WIDTH:
            font.setBold(False)  # bold letters are wider, and would cut the name of the current run alone
            font.setUnderline(True)
            option.font, option.fontMetrics = font, QFontMetrics(font)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        annotation, name = index.data(ANNOTATION) or BLANK, index.data() or ""
        caption = index.data(CAPTION) if self.has_captions else ""
        if not (caption or annotation.tags or annotation.note or without_origin(name) != name):
            super().paint(painter, option, index)
            return
        styled = QStyleOptionViewItem(option)
        self.initStyleOption(styled, index)
        font = small_font(option.font)
        metrics, colours = QFontMetrics(font), self._theme.colours
        row = styled.rect.adjusted(0, 0, 0, -metrics.height() * bool(caption))
        room = row.width() - BOX_WIDTH - NOTE_WIDTH * bool(annotation.note)
        chips = _fitted(
            annotation.tags, metrics, max(room - styled.fontMetrics.horizontalAdvance(styled.text), room // 2)
        )
        used = sum(_width(chip, metrics) for chip in chips)
        styled.text = fitted_name(styled.text, styled.fontMetrics, room - used)
        if caption:
            styled.displayAlignment = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop
        style = (styled.widget or QApplication).style()
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, styled, painter, styled.widget)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font)
        if caption:
            area = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, styled, styled.widget)
            area.adjust(GAP, 0, 0, 0)
            painter.setPen(QColor(colours.muted))
            caption = metrics.elidedText(caption, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignBottom, caption)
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

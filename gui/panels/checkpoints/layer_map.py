"""A number for each layer and checkpoint, as colours."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QScrollArea, QToolTip, QWidget

from ....core.base.numbers import rough_text
from ...shell.focus import ARROWS, ancestors
from ...shell.theme import SPACE, Theme, small_font
from ...widgets.labels import tooltip
from ...widgets.picture import as_image

TALLEST_ROW = 40
MOST_DECADES = 3


class LayerMap(QWidget):
    """Layers run down and checkpoints across. A masked cell is empty, and one that is no number is red."""

    picked = Signal(int)
    own_keys = tuple(ARROWS)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Layers by steps")
        self.setFont(small_font(self.font()))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._theme = theme
        self._row = 0
        self.layers: Sequence[str] = ()
        self.steps: Sequence[str] = ()
        self.cells = np.ma.masked_all((0, 0))
        self.scale = 0.0, 1.0
        self.chosen: int | None = None
        self._heat = np.empty((0, 0))
        self._shares = False

    def show_cells(self, layers: Sequence[str], steps: Sequence[str], cells: np.ma.MaskedArray, shares: bool) -> None:
        """Shares are coloured from 0 to 1, and anything else on a log scale."""
        self.layers, self.steps, self.cells, self._shares = layers, steps, cells, shares
        values = np.nan_to_num(cells.filled(0), posinf=0)
        self._heat, self.scale = values, (0.0, 1.0)
        if not shares and values.any():
            high = values.max()
            low = min(max(values[values > 0].min(), high / 10**MOST_DECADES), high / 2)
            self._heat, self.scale = np.log(values.clip(low) / low) / math.log(high / low), (low, high)
        self.setMinimumHeight((len(layers) + 2) * self.fontMetrics().height())
        self.update()

    def text_of(self, value: float) -> str:
        return f"{value:.0%}" if self._shares and math.isfinite(value) else rough_text(value, 2)

    def cell_rect(self, row: int, column: int) -> QRectF:
        area = self._area()
        width, height = area.width() / len(self.steps), area.height() / len(self.layers)
        return QRectF(area.left() + column * width, area.top() + row * height, width, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.cells.size:
            return
        colours, area, metrics = self._theme.colours, self._area(), self.fontMetrics()
        scale = pg.ColorMap([0, 0.55, 1], [colours.raised, colours.accent, colours.runs[1]])
        pixels = scale.map(self._heat)[..., :3]
        pixels[~np.isfinite(self.cells.filled(0))] = pg.mkColor(colours.bad).getRgb()[:3]
        empty = np.ma.getmaskarray(self.cells)
        pixels[empty] = pg.mkColor(colours.window).getRgb()[:3]
        roomy = self.cell_rect(0, 0).width() >= metrics.horizontalAdvance("0.0000")
        with QPainter(self) as painter:
            painter.drawImage(area, as_image(pixels))
            for row, layer in enumerate(self.layers):
                line = self.cell_rect(row, 0)
                if not line.toRect().adjusted(-line.toRect().left(), 0, self.width(), 0).intersects(event.rect()):
                    continue
                painter.fillRect(QRectF(area.left(), round(line.top()), area.width(), 1), QColor(colours.window))
                line.setCoords(SPACE, line.top(), area.left() - SPACE, line.bottom())
                painter.setPen(QColor(colours.text))
                name = metrics.elidedText(layer, Qt.TextElideMode.ElideMiddle, int(line.width()) + 1)
                painter.drawText(line, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, name)
                for column in np.flatnonzero(~empty[row] & roomy).tolist():
                    is_light = pixels[row, column] @ (0.3, 0.6, 0.1) > 135
                    painter.setPen(QColor(colours.window if is_light == self._theme.is_dark else colours.text))
                    text = self.text_of(self.cells[row, column])
                    painter.drawText(self.cell_rect(row, column), Qt.AlignmentFlag.AlignCenter, text)
            self._paint_steps(painter, area)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position())
        if cell and cell[1] != self.chosen and event.buttons() & Qt.MouseButton.LeftButton:
            self.picked.emit(cell[1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in ARROWS or not self.cells.size:
            super().keyPressEvent(event)
            return
        right, up = ARROWS[event.key()]
        moved = np.array([self._row - up, (self.chosen or 0) + right])
        self._row, column = moved.clip(0, np.subtract(self.cells.shape, 1)).tolist()
        if column != self.chosen:
            self.picked.emit(column)
        middle = self.cell_rect(self._row, column).center().toPoint()
        for area in ancestors(self):
            if isinstance(area, QScrollArea):
                area.ensureVisible(middle.x(), middle.y())
        self._show_tooltip((self._row, column), self.mapToGlobal(middle))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (cell := self._cell_at(QPointF(event.pos()))):
            self._show_tooltip(cell, event.globalPos())
            return True
        return super().event(event)

    def _show_tooltip(self, cell: tuple[int, int], where: QPoint) -> None:
        value = "nothing to show" if self.cells[cell] is np.ma.masked else self.text_of(self.cells[cell])
        text = f"{self.layers[cell[0]]} at {self.steps[cell[1]]}: {value}"
        self.setAccessibleDescription(text)
        QToolTip.showText(where, tooltip(text), self)

    def _area(self) -> QRectF:
        metrics = self.fontMetrics()
        widest = metrics.horizontalAdvance(max(self.layers, key=len, default="")) + 3 * SPACE
        left, top = min(widest, self.width() * 0.4), metrics.height() + SPACE
        height = min(self.height() - top - SPACE / 2, TALLEST_ROW * len(self.layers))
        return QRectF(left, top, self.width() - left - SPACE, height)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        area = self._area()
        if not (self.cells.size and area.adjusted(0, 0, -1, -1).contains(point)):
            return None
        point = point - area.topLeft()
        return int(point.y() / area.height() * len(self.layers)), int(point.x() / area.width() * len(self.steps))

    def _paint_steps(self, painter: QPainter, area: QRectF) -> None:
        """As many as fit, starting with the cursor's."""
        colours, taken = self._theme.colours, list[QRectF]()
        chosen = [] if self.chosen is None else [self.chosen]
        for column in [*chosen, *range(0, len(self.steps), len(self.steps) // 40 + 1)]:
            width = self.fontMetrics().horizontalAdvance(self.steps[column]) + SPACE
            left = min(self.cell_rect(0, column).center().x() - width / 2, self.width() - width)
            label = QRectF(left, 0, width, area.top())
            if not any(map(label.intersects, taken)):
                taken.append(label)
                painter.setPen(QColor(colours.text if column == self.chosen else colours.muted))
                painter.drawText(label, Qt.AlignmentFlag.AlignCenter, self.steps[column])
        for column in chosen:
            painter.setPen(QPen(QColor(colours.text), 2))
            painter.drawRect(self.cell_rect(0, column).united(self.cell_rect(len(self.layers) - 1, column)))

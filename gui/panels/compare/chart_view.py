"""A chart in the window, a plot for each of its panes."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QVBoxLayout, QWidget

from ....core.analysis.curves.ranges import range_around
from ....core.analysis.figures.charts import Chart, ChartEntry, ChartForm, Pane
from ....core.analysis.seeds.bands import Aggregate
from ....core.base.numbers import number_text
from ...plotting.painting.lines import LinePainter
from ...plotting.painting.projection import Projection
from ...plotting.themed import ThemedPlot
from ...shell.theme import SPACE, Theme, faded, small_font
from ...widgets.labels import ElidedLabel

MOST_PANES = 12
MOST_ENTRIES = 40
ROW_PIXELS = 36
LOWEST_PLOT = 150


class _PanePlot(ThemedPlot):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Chart")
        self.box.disableAutoRange()
        self.entries: tuple[ChartEntry, ...] = ()
        self._chart: Chart | None = None
        self._colours: Mapping[str, QColor] = {}
        self._labels: Mapping[str, str] = {}

    def show_pane(self, chart: Chart, pane: Pane, colours: Mapping[str, QColor], labels: Mapping[str, str]) -> None:
        self._chart, self.entries, self._colours = chart, pane.entries[:MOST_ENTRIES], colours
        self._labels = labels
        every = [entry.data for entry in self.entries]
        heights = range_around(part for data in every for part in (data.centre, data.low, data.high))
        rows = chart.form is ChartForm.INTERVALS
        self._x = chart.x_range or (heights if rows else range_around((data.x for data in every), 0.02))
        self._y = (0.0, 1.0) if rows else heights
        self.getPlotItem().showAxis("left", not rows)
        self.getPlotItem().layout.setContentsMargins(2 * SPACE * rows, 6, 2 * SPACE, 2)
        self.setMinimumHeight(len(every) * ROW_PIXELS + 5 * SPACE if rows else LOWEST_PLOT)
        self.setAccessibleName(f"{chart.name} {pane.title}")
        self.box.setRange(xRange=self._x, yRange=self._y, padding=0)
        self.viewport().update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        if not self._chart:
            return
        projection = Projection(self.box.sceneBoundingRect(), self._x, self._y, False)
        lines, area = LinePainter(painter, projection), projection.area
        painter.setFont(small_font(self.font()))
        if self._chart.rule_at is not None:
            x = float(projection.pixel_x(self._chart.rule_at))
            painter.setPen(QPen(QColor(self.theme.colours.muted), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        pitch = min(area.height() / len(self.entries), ROW_PIXELS * 2.5)
        dimmed_first = sorted(enumerate(self.entries), key=lambda placed: self._colours[placed[1].label].alpha())
        for row, entry in dimmed_first:
            colour = self._colours[entry.label]
            if self._chart.form is ChartForm.INTERVALS:
                place = QRectF(
                    area.left(), area.top() + (row + 0.5) * pitch - ROW_PIXELS / 2, area.width(), ROW_PIXELS / 2
                )
                self._draw_row(painter, entry, colour, place, projection)
            else:
                data = _as_stairs(entry.data) if self._chart.form is ChartForm.STAIRS else entry.data
                lines.draw_band(data, colour)
                lines.draw_centre(data, colour)

    def _draw_row(
        self, painter: QPainter, entry: ChartEntry, colour: QColor, place: QRectF, projection: Projection
    ) -> None:
        data, metrics, y = entry.data, painter.fontMetrics(), place.bottom() + 7
        value = number_text(data.centre[0], 3)
        room = int(place.width()) - metrics.horizontalAdvance(value) - SPACE
        # A pair's label is two names, as in "a > b".
        label = self._labels.get(entry.label) or " > ".join(self._labels.get(it, it) for it in entry.label.split(" > "))
        painter.setPen(QColor(self.theme.colours.text))
        painter.drawText(
            place, Qt.AlignmentFlag.AlignLeft, metrics.elidedText(label, Qt.TextElideMode.ElideMiddle, room)
        )
        painter.drawText(place, Qt.AlignmentFlag.AlignRight, value)
        low, middle, high = projection.pixel_x([data.low[0], data.centre[0], data.high[0]])
        painter.setPen(Qt.PenStyle.NoPen)
        if np.isfinite(low):
            painter.setBrush(faded(colour, 0.4))
            painter.drawRoundedRect(QRectF(low, y - 5, high - low, 10), 2, 2)
        painter.setBrush(colour)
        painter.drawEllipse(QPointF(middle, y), 4, 4)


class _PaneCard(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title, self.plot = ElidedLabel(kind="title"), _PanePlot(theme)
        self.title.setContentsMargins(SPACE, SPACE // 2, 0, 0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(3, 3, 3, 3)
        layout.setSpacing(0)
        layout.addWidget(self.title)
        layout.addWidget(self.plot, 1)


class ChartView(QScrollArea):
    def __init__(self, theme: Theme) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Chart")
        self._theme = theme
        self.cards: list[_PaneCard] = []
        body = QWidget()
        self._grid = QGridLayout(body)
        self._grid.setContentsMargins(SPACE // 2, 0, SPACE // 2, 0)
        self.setWidget(body)

    def show_chart(self, chart: Chart, colours: Mapping[str, QColor], labels: Mapping[str, str]) -> None:
        panes = chart.panes[:MOST_PANES]
        while len(self.cards) > len(panes):
            self.cards[-1].hide()
            self.cards.pop().deleteLater()
        while len(self.cards) < len(panes):
            self.cards.append(_PaneCard(self._theme))
            self._grid.addWidget(self.cards[-1], *divmod(len(self.cards) - 1, 2))
        for card, pane in zip(self.cards, panes, strict=True):
            against = f"{chart.y_label}, by {chart.x_label[:1].lower()}{chart.x_label[1:]}" * bool(chart.y_label)
            card.title.setText(" · ".join(filter(None, [pane.title, against])) or chart.x_label)
            card.plot.show_pane(chart, pane, colours, labels)


def cut_note(chart: Chart) -> str:
    cut = len(chart.panes) > MOST_PANES or any(len(pane.entries) > MOST_ENTRIES for pane in chart.panes)
    return f"Only the first {MOST_PANES} plots of {MOST_ENTRIES} groups are drawn here; an export has all." * cut


def _as_stairs(data: Aggregate) -> Aggregate:
    centre, low, high = (heights.repeat(2)[:-1] for heights in (data.centre, data.low, data.high))
    return Aggregate(data.x.repeat(2)[1:], centre, low, high, data.n.repeat(2)[:-1])

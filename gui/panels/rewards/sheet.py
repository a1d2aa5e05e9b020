"""The panes of a reward chart, each on a card."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QWidget

from ....core.analysis.curves.ranges import range_around
from ....core.analysis.figures.charts import Chart, ChartForm, Pane
from ...shell.focus import ARROWS
from ...shell.theme import SPACE, Theme
from ...widgets.labels import ElidedLabel
from ...widgets.stack import stack
from .plot import Emphasis, RewardPlot, height_range, is_of_shares

MOST_CARDS = 60
NARROWEST_CARD = 165
STACK_HEIGHT, SHARES_HEIGHT, LINES_HEIGHT = 140, 90, 140


class RewardCard(QFrame):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title, self.plot = ElidedLabel(kind="title"), RewardPlot(theme)
        self.title.setContentsMargins(SPACE, SPACE // 2, 0, 0)
        self.setContentsMargins(3, 3, 3, 3)
        stack(self, self.title, self.plot, stretched=[self.plot])


class RewardSheet(QScrollArea):
    pointed = Signal(object, object)
    """The pane that the user pointed at, and the step."""
    stepped = Signal(int)
    """Left or right was pressed."""
    own_keys = Qt.Key.Key_Left, Qt.Key.Key_Right

    def __init__(self, theme: Theme) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Reward terms over training")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(NARROWEST_CARD)
        self._theme = theme
        self.chart: Chart | None = None
        self.cards: list[RewardCard] = []
        self._arranged: object = None
        self.setWidget(sheet := QWidget())
        self._grid = QGridLayout(sheet)
        self._grid.setContentsMargins(SPACE // 2, 0, 0, 0)
        self._grid.setSpacing(SPACE // 2)

    @property
    def panes(self) -> tuple[Pane, ...]:
        return self.chart.panes[:MOST_CARDS] if self.chart else ()

    def show_chart(self, chart: Chart, same_steps: bool, same_scale: bool) -> None:
        """Panes share an axis where that is fair."""
        self.chart, is_stacked = chart, chart.form is ChartForm.STACKED
        while len(self.cards) > len(self.panes):
            self.cards[-1].hide()
            self.cards.pop().deleteLater()
        while len(self.cards) < len(self.panes):
            self.cards.append(card := RewardCard(self._theme))
            card.plot.pointed.connect(self._pass_on)
        shares = (0, 1) if is_stacked else (-0.05, 1.05)
        stacks = [pane for pane in self.panes if not is_of_shares(pane)]
        for card, pane in zip(self.cards, self.panes, strict=True):
            steps = (entry.data.x for each in (self.panes if same_steps else [pane]) for entry in each.entries)
            heights = height_range(chart, *(stacks if is_stacked and same_scale else [pane]))
            card.title.setText(pane.title)
            card.plot.y_axis.setTicks([[(0.5, "50%")]] if is_of_shares(pane) else None)
            card.plot.show_pane(chart, pane, range_around(steps, 0), shares if is_of_shares(pane) else heights)
        self._arrange()

    def emphasise(self, emphasis_of: Callable[[Pane], Emphasis]) -> None:
        for card, pane in zip(self.cards, self.panes, strict=True):
            card.plot.emphasise(emphasis_of(pane))

    def reveal(self, title: str) -> None:
        for card, pane in zip(self.cards, self.panes, strict=True):
            if pane.title == title:
                self.ensureWidgetVisible(card, 0, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if right := ARROWS.get(event.key(), (0, 0))[0]:
            self.stepped.emit(right)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _pass_on(self, step: float) -> None:
        place = [card.plot for card in self.cards].index(self.sender())  # type: ignore[arg-type]
        self.pointed.emit(self.panes[place], step)

    def _arrange(self) -> None:
        is_stacked = self.chart is not None and self.chart.form is ChartForm.STACKED
        columns = 1 if is_stacked else min(max(self.width() // NARROWEST_CARD, 1), 4)
        heights = [SHARES_HEIGHT if is_of_shares(pane) else STACK_HEIGHT for pane in self.panes]
        if (arranged := (is_stacked, columns, heights)) == self._arranged:
            return
        self._arranged = arranged
        for row in range(self._grid.rowCount()):
            self._grid.setRowStretch(row, 0)
        for place, (card, height) in enumerate(zip(self.cards, heights, strict=True)):
            self._grid.removeWidget(card)
            self._grid.addWidget(card, *divmod(place, columns))
            self._grid.setRowStretch(place // columns, 1 if is_stacked and height == SHARES_HEIGHT else 4)
            card.setMinimumHeight(height if is_stacked else LINES_HEIGHT)

"""A sweep's trials: as a strip of progress, and as a list."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ....core.training.config.settings import as_typed
from ....core.training.sweeps.status import TrialView
from ....core.training.sweeps.sweep_file import ACTIVE, RETRIABLE, State
from ...shell.theme import SPACE, Colours, Theme
from ...widgets.table import Index, Table, TableColumn

STRIP_HEIGHT = 6
LINE_HEIGHT = 2


def state_text(trial: TrialView) -> str:
    if trial.state is State.RUNNING or (trial.state is State.QUEUED and trial.fraction):
        return f"{'Queued · ' * (trial.state is State.QUEUED)}{int(100 * trial.fraction)}%"
    return trial.state.capitalize() + "…" * (trial.state in (State.STARTING, State.STOPPING))


def _colour_of(state: State, colours: Colours) -> QColor:
    telling = {State.FINISHED: colours.good, State.FAILED: colours.bad, State.PAUSED: colours.warning}
    return QColor(telling.get(state, colours.accent if state in ACTIVE else colours.muted))


class TrialStrip(QWidget):
    """A cell for each trial, which fills as it trains."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._trials: Sequence[TrialView] = ()
        self.setFixedHeight(STRIP_HEIGHT)

    def show_trials(self, trials: Sequence[TrialView]) -> None:
        self._trials = trials
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, count = self._theme.colours, max(len(self._trials), 1)
        gap = 2 if self.width() / count > SPACE else 0
        pitch = (self.width() + gap) / count
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(gap))
            painter.setPen(Qt.PenStyle.NoPen)
            for position, trial in enumerate(self._trials):
                filled = 1.0 if trial.state in RETRIABLE else trial.fraction
                for share, colour in (1.0, QColor(colours.border)), (filled, _colour_of(trial.state, colours)):
                    painter.setBrush(colour)
                    painter.drawRoundedRect(QRectF(position * pitch, 0, (pitch - gap) * share, STRIP_HEIGHT), gap, gap)


class _StateDelegate(QStyledItemDelegate):
    """The state in its colour, above a line of progress."""

    def __init__(self, table: "TrialTable", theme: Theme) -> None:
        super().__init__(table)
        self._table, self._theme = table, theme

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        trial, colours = self._table.rows[index.row()], self._theme.colours
        self._table.style().drawPrimitive(QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, self._table)
        area, colour = QRectF(option.rect).adjusted(SPACE // 2, 0, -SPACE // 2, 0), _colour_of(trial.state, colours)
        painter.save()
        painter.setPen(colour)
        painter.drawText(area, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, state_text(trial))
        if trial.state in (State.RUNNING, State.PAUSED):
            line = QRectF(area.left(), area.bottom() - LINE_HEIGHT - 1, area.width(), LINE_HEIGHT)
            painter.fillRect(line, QColor(colours.border))
            line.setWidth(line.width() * trial.fraction)
            painter.fillRect(line, colour)
        painter.restore()


class TrialTable(Table[TrialView]):
    def __init__(self, theme: Theme, colour_of: Callable[[TrialView], QColor]) -> None:
        super().__init__("Trials", lambda trial: trial.folder)
        self._columns: list[TableColumn[TrialView]] = [
            TableColumn("Trial", _values_text, swatch=colour_of),
            TableColumn("Seed", lambda trial: trial.trial.seed, str),
            TableColumn("State", state_text),
        ]
        self.setItemDelegateForColumn(2, _StateDelegate(self, theme))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_trials(self, trials: Sequence[TrialView]) -> None:
        """The swept keys stand once, in the header, since the dock is narrow."""
        title = ", ".join(trials[0].trial.values) or "Trial"
        self.show_rows(trials, [replace(self._columns[0], title=title), *self._columns[1:]])
        header, measure = self.horizontalHeader(), self.fontMetrics().horizontalAdvance
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, measure("Seed") + 3 * SPACE)
        states = {"Finished", *map(state_text, trials)}
        header.resizeSection(2, max(map(measure, states)) + SPACE + SPACE // 2)


def _values_text(trial: TrialView) -> str:
    return ", ".join(map(as_typed, trial.trial.values.values())) or trial.name

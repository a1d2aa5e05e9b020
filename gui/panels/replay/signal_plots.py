"""Plots of an episode's actions and observations. The user chooses which lines share one."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QDialogButtonBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from ....core.base.numbers import number_text
from ....core.episodes.playback import Playhead
from ....core.episodes.signal_plots import SignalPlot, default_plots, named_signals
from ....core.runs import Floats
from ....core.runs.signals import STORED_AT, EpisodeSignals
from ...playback.track import Track
from ...shell.theme import SPACE, Theme, small_font
from ...widgets.controls import Choice, filter_field
from ...widgets.dialogs import Dialog, show_dialog
from ...widgets.labels import Label, tooltip
from ...widgets.tick_list import TickList

_PLOT_HEIGHT = 44


class ChosenPlots(Struct):
    signals: tuple[str, ...]
    plots: list[SignalPlot]


class SignalPlots(QWidget):
    """A dataset's episode has plots from the start. A choice holds for all episodes that have the same signals."""

    def __init__(self, theme: Theme, playhead: Playhead) -> None:
        super().__init__()
        self._theme, self._playhead = theme, playhead
        self._lines: dict[str, Floats] = {}
        self.plots: list[SignalPlot] = []
        self._chosen: dict[tuple[str, ...], list[SignalPlot]] = {}
        self.tracks: list[NamedTrack] = []
        self.button = QPushButton("Choose plots…")
        self.button.setObjectName("small")
        self.button.clicked.connect(lambda: self.choose(len(self.plots)))
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        row = QHBoxLayout()
        row.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        row.addWidget(self.button)
        row.addStretch()
        self._column.addLayout(row)
        theme.changed.connect(self._draw)

    def show_signals(self, signals: EpisodeSignals | None) -> None:
        is_stored = signals is not None and STORED_AT in signals.details
        self._lines = named_signals(signals) if signals and not signals.agents else {}
        self.plots = self._chosen.get(tuple(self._lines), default_plots(list(self._lines)) if is_stored else [])
        self.setVisible(bool(self._lines))
        self._draw()

    def choose(self, position: int) -> "PlotsDialog":
        """Opens on the plot at that position, or past the last on a new one."""
        names = tuple(self._lines)
        return show_dialog(PlotsDialog(self, self._theme, names, self.plots, position, partial(self._take, names)))

    def state(self) -> tuple[ChosenPlots, ...]:
        return tuple(ChosenPlots(*each) for each in self._chosen.items())

    def restore(self, chosen: Sequence[ChosenPlots]) -> None:
        for each in chosen:
            self._take(each.signals, [plot for plot in each.plots if plot and set(plot) <= set(each.signals)])

    def _take(self, names: tuple[str, ...], plots: list[SignalPlot]) -> None:
        self._chosen[names] = plots
        if names == tuple(self._lines):
            self.plots = plots
            self._draw()

    def _draw(self) -> None:
        while len(self.tracks) < len(self.plots):
            self.tracks.append(track := NamedTrack(self._theme, self._playhead, partial(self.choose, len(self.tracks))))
            self._column.insertWidget(len(self.tracks) - 1, track)
        for position, track in enumerate(self.tracks):
            track.setVisible(position < len(self.plots))
            names = self.plots[position] if position < len(self.plots) else ()
            track.show_named({name: self._lines[name] for name in names})


class NamedTrack(Track):
    """Above the plot, each line has its name and its value, in its colour."""

    def __init__(self, theme: Theme, playhead: Playhead, edit: Callable[[], object]) -> None:
        super().__init__(theme, playhead, "")
        self._edit = edit
        self.names: list[str] = []

    def show_named(self, lines: dict[str, Floats]) -> None:
        self.names = list(lines)
        self.setAccessibleName(", ".join(lines))
        self._top = -(-len(lines) // 2) * self.fontMetrics().height() + SPACE // 2
        self.setFixedHeight(self._top + _PLOT_HEIGHT + SPACE // 2)
        self.show_lines([(values, self.theme.run_colour(at)) for at, values in enumerate(lines.values())])
        self.setToolTip(tooltip("\n".join([*lines, "Double-click to choose its lines"])))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._edit()

    def _paint_title(self, painter: QPainter) -> None:
        metrics = self.fontMetrics()
        for name, (_, colour), (left, right, y) in zip(self.names, self.lines, self._cells(), strict=False):
            room = int(right - left) - metrics.horizontalAdvance("-0.0000")
            painter.setPen(colour or self.colour)
            painter.drawText(QPointF(left, y), metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room))

    def paint_beneath(self, painter: QPainter, area: QRectF) -> None:
        painter.setFont(small_font(self.font()))
        painter.setPen(self.theme.colours.faint)
        align = Qt.AlignmentFlag
        for end, side in zip(self.extent, (align.AlignBottom, align.AlignTop), strict=True):
            painter.drawText(area.adjusted(0, 0, -2, 0), side | align.AlignRight, number_text(end, 3))

    def _paint_values(self, painter: QPainter) -> None:
        painter.setPen(self.theme.colours.text)
        for (values, _), (_, right, y) in zip(self.lines, self._cells(), strict=False):
            text = self._text_of(values)
            painter.drawText(QPointF(right - self.fontMetrics().horizontalAdvance(text), y), text)

    def _cells(self) -> list[tuple[float, float, float]]:
        """The left, the right and the baseline of each name, two to a row."""
        width, height = self.width() / min(2, len(self.names) or 1), self.fontMetrics().height()
        return [
            (at % 2 * width + SPACE, (at % 2 + 1) * width - SPACE, self._baseline + at // 2 * height)
            for at in range(len(self.names))
        ]


class PlotsDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        theme: Theme,
        names: Sequence[str],
        plots: Sequence[SignalPlot],
        position: int,
        then: Callable[[list[SignalPlot]], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose plots")
        self.resize(420, 480)
        self._names, self._plots = names, [dict.fromkeys(plot) for plot in (*plots, ())]
        titles = {at: ", ".join(plot) or "A new plot" for at, plot in enumerate(self._plots)}
        self.plot = Choice[int]("Plot", titles, self._offer)
        self.plot.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.plot.show_value(position)
        self.filter = filter_field(theme, "Filter the signals", self._offer)
        self.ticks = TickList[str]("Signals", ())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Remove all plots", QDialogButtonBox.ButtonRole.ResetRole).clicked.connect(self._clear)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: then([tuple(plot) for plot in self._plots if plot]))
        layout, hint = QVBoxLayout(self), "The ticked signals are overlaid on one scale. A plot with none is removed."
        for widget in self.plot, Label(hint, tone="muted", wrap=True), self.filter, self.ticks, buttons:
            layout.addWidget(widget)
        self._offer()

    def _offer(self, _changed: object = None) -> None:
        self.ticks.ticked, wanted = self._plots[self.plot.chosen], self.filter.text().casefold()
        self.ticks.offer({name: name for name in self._names if wanted in name.casefold()})

    def _clear(self) -> None:
        for plot in self._plots:
            plot.clear()
        self._offer()

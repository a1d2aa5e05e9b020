"""Above a dataset's table: the spread of its returns, lengths and actions, and how many episodes have each flag."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QWidget

from ....core.base.numbers import number_text, percent_text
from ....core.base.progress import Progress
from ....core.episodes.datasets.listing import FLAG_NAMES
from ....core.episodes.datasets.survey import FLAG_MEANINGS, DatasetSurvey, Distribution, survey
from ....core.runs import Run
from ....core.runs.dataset import EpisodeDataset
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, Theme, faded, small_font
from ...widgets.bar import Bar
from ...widgets.labels import Label
from ...widgets.stack import stack

_MOST_KEPT = 8
_NARROWEST_TILE, _BARS_HEIGHT = 150, 34


class DatasetOverview(QWidget):
    changed = Signal()
    """`survey` knows more."""
    filter_requested = Signal(str)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._jobs, self._runner = shell.jobs, LatestJobRunner(shell.jobs)
        self._dataset: EpisodeDataset | None = None
        self._is_reading = False
        self._kept: dict[EpisodeDataset, DatasetSurvey] = {}
        self.survey: DatasetSurvey | None = None
        self.success, self.note = Label(), Label(tone="muted")
        self.success.setContentsMargins(SPACE // 2, 0, SPACE, 0)
        self.flags = {name: QPushButton() for name in FLAG_NAMES}
        for name, button in self.flags.items():
            button.setObjectName("small")
            button.setAccessibleName(f"List the episodes that are flagged as {name}")
            button.setToolTip(f"{FLAG_MEANINGS[name]}. Click to list them.")
            button.clicked.connect(partial(self._ask_for_filter, name))
        self.histograms = HistogramGrid(shell.theme)
        self.histograms.height_changed.connect(self._fit)
        area = QScrollArea(widgetResizable=True)
        area.setAccessibleName("Distributions")
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.setWidget(self.histograms)
        self._bar = Bar(self.success, *self.flags.values(), self.note, None)
        stack(self, self._bar, area, stretched=[area])

    def show_run(self, run: Run | None, colour: QColor) -> None:
        dataset, before = run.dataset if run else None, self._dataset
        self.setVisible(dataset is not None)
        self.histograms.colour = colour
        self.histograms.update()
        is_same = bool(dataset and before and dataset.path == before.path)
        # One that grows is read to its end first, or it might never be.
        if dataset is before or dataset == before or (is_same and self._is_reading):
            return
        self._runner.cancel()
        self._dataset, self._is_reading = dataset, dataset is not None and dataset not in self._kept
        if not is_same:
            self._show(None)
        if dataset in self._kept:
            self._show(self._kept[dataset])
        elif run and dataset:
            work, ended = partial(self._work, dataset), partial(self._note_end, dataset)
            self._runner.run(work, partial(self._take, dataset), label=f"Checking {run.name}", ended=ended)

    def _work(self, dataset: EpisodeDataset, progress: Progress) -> DatasetSurvey:
        return survey(dataset, progress, lambda part: self._jobs.post(partial(self._take, dataset, part)))

    def _take(self, dataset: EpisodeDataset, found: DatasetSurvey) -> None:
        if found.is_complete:
            self._kept = dict([*self._kept.items(), (dataset, found)][-_MOST_KEPT:])
        if dataset == self._dataset and (found.is_complete or not (self.survey and self.survey.is_complete)):
            self._show(found)
            self.changed.emit()

    def _note_end(self, dataset: EpisodeDataset) -> None:
        if dataset == self._dataset:
            self._is_reading = False
            self.changed.emit()
            if dataset not in self._kept:
                self.note.setText("Not all were checked")

    def _show(self, found: DatasetSurvey | None) -> None:
        self.survey = found
        (succeeded, known), counts = (found.successes, found.flag_counts) if found else ((0, 0), {})
        self.success.setText(f"{percent_text(succeeded / known)} of {known:,} succeeded" if known else "")
        self.success.setVisible(bool(known))
        for name, button in self.flags.items():
            button.setText(f"{counts.get(name, 0):,} {name}")
            button.setVisible(name in counts)
        is_complete = found is not None and found.is_complete
        is_clean = found is not None and not (counts or found.episodes.problem)
        self.note.setText("No episode is flagged" * is_clean if is_complete else "Checking…")
        self.histograms.show_distributions(found.distributions if found else ())

    def _fit(self, height: int) -> None:
        """The table has the room that the histograms do not need."""
        self.setMaximumHeight(height + self._bar.minimumSizeHint().height() + SPACE)

    def _ask_for_filter(self, flag: str, _checked: bool = False) -> None:
        self.filter_requested.emit(flag)


class HistogramGrid(QWidget):
    """Each stands between its lowest and its highest value, under its name and median."""

    height_changed = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme, self.colour = theme, QColor()
        self.distributions: Sequence[Distribution] = ()
        self.setFont(small_font(self.font()))
        self.setAccessibleName("Histograms")

    def show_distributions(self, distributions: Sequence[Distribution]) -> None:
        self.distributions = distributions
        texts = (f"{it.name}: {it.low:g} to {it.high:g}, median {it.median:g}" for it in distributions)
        self.setAccessibleDescription("; ".join(texts))
        self._fit()

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height = (self.width() - SPACE) / self._columns, self._tile_height
        with QPainter(self) as painter:
            for number, distribution in enumerate(self.distributions):
                row, column = divmod(number, self._columns)
                self._paint(painter, QRectF(SPACE + column * width, row * height, width - SPACE, height), distribution)

    @property
    def _columns(self) -> int:
        return max(1, min(self.width() // _NARROWEST_TILE, max(len(self.distributions), 3)))

    @property
    def _tile_height(self) -> int:
        return 2 * self.fontMetrics().height() + _BARS_HEIGHT + SPACE

    def _fit(self) -> None:
        self.setMinimumHeight(-(-len(self.distributions) // self._columns) * self._tile_height)
        self.height_changed.emit(max(self.minimumHeight(), self._tile_height))
        self.update()

    def _paint(self, painter: QPainter, tile: QRectF, shown: Distribution) -> None:
        colours, metrics, align = self._theme.colours, self.fontMetrics(), Qt.AlignmentFlag
        head = QRectF(tile.x(), tile.y(), tile.width(), metrics.height())
        plot = QRectF(tile.x(), head.bottom(), tile.width(), _BARS_HEIGHT)
        foot = head.translated(0, head.height() + _BARS_HEIGHT)
        painter.fillRect(plot, QColor(colours.surface))
        width, tallest = plot.width() / len(shown.counts), shown.counts.max()
        for at, count in enumerate(shown.counts.tolist()):
            height = max(count / tallest * (_BARS_HEIGHT - 2), 1.5) if count else 0
            bar = QRectF(plot.x() + at * width, plot.bottom() - height, width - 1, height)
            painter.fillRect(bar, faded(self.colour, 0.8))
        painter.setPen(QColor(colours.text))
        painter.drawText(head, metrics.elidedText(shown.name, Qt.TextElideMode.ElideMiddle, int(tile.width())))
        painter.setPen(QColor(colours.muted))
        low, high = number_text(shown.low, 3), number_text(shown.high, 3)
        painter.drawText(foot, align.AlignLeft, low)
        painter.drawText(foot, align.AlignRight, high)
        median = f"median {'≈' * shown.is_sampled}{number_text(shown.median, 3)}"
        if (
            metrics.horizontalAdvance(median) + 2 * max(map(metrics.horizontalAdvance, (low, high))) + SPACE
            < foot.width()
        ):
            painter.drawText(foot, align.AlignHCenter, median)

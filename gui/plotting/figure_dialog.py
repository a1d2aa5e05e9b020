"""Exports a chart as a figure for a paper, with a preview drawn by what draws the file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QRectF, QSizeF, Qt, QTimer
from PySide6.QtGui import QImage, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QGridLayout, QWidget

from ...core.analysis.curves.plots import Plot, Section, Split, curve_sections, split_sections, tags_by_environment
from ...core.analysis.figures.charts import Chart
from ...core.analysis.figures.plots import FigurePlot, SavedFigure
from ...core.analysis.figures.rendering import FIGURE_KINDS, render, save_figure
from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ...core.base.safe_names import safe_file_name
from ...core.workspace.plots.figures import shown_runs
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..widgets.dialogs import Dialog, ask_where_to_save
from ..widgets.labels import Label
from .board import Board
from .card import PlotCard
from .figure_form import FigureForm

PREVIEW_PIXELS = 1600
TYPING_PAUSE_MS = 200


class _Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the figure")
        self.setMinimumSize(420, 320)
        self.image, self.message = QImage(), "Drawing…"

    def paintEvent(self, event: QPaintEvent) -> None:
        place = QRectF()
        place.setSize(QSizeF(self.image.size()).scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.message)
            else:
                size, smoothly = place.size() * self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
                painter.drawImage(place, self.image.scaled(size.toSize(), mode=smoothly))


class FigureDialog(Dialog):
    """Holds the runs as they were when asked for, whatever they do meanwhile. What is set here is kept under `name`."""

    def __init__(
        self,
        shell: Shell,
        name: str,
        make_chart: Callable[[SavedFigure, Progress], Chart],
        plots: tuple[FigurePlot, ...] = (),
        offered: Mapping[str, Sequence[FigurePlot]] | None = None,
    ) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Export figure")
        self.resize(QSizeF(shell.window.size() * 0.75).expandedTo(QSizeF(1040, 600)).toSize())
        self._shell, self._make_chart, self._runner = shell, make_chart, LatestJobRunner(shell.jobs)
        self._name, self._saved = name, shell.workspace.curves.figures
        self._is_kept = name in self._saved
        self._redraw = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._redraw.timeout.connect(self._draw_preview)
        self.preview = _Preview()
        self.message = Label(tone="bad", wrap=True)
        self.form = FigureForm(SavedFigure(plots, self._saved.get(name, SavedFigure()).style), offered or {})
        self.form.setFixedWidth(380)
        self.form.changed.connect(self._changed)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close, self)
        buttons.rejected.connect(self.reject)
        self.numbers_button = buttons.addButton("Save the numbers…", QDialogButtonBox.ButtonRole.ActionRole)
        self.numbers_button.clicked.connect(lambda: self._ask_to_save({"csv": "Plotted numbers"}))
        self.save_button = buttons.addButton("Save the figure…", QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button.setDefault(True)
        self.save_button.clicked.connect(lambda: self._ask_to_save(FIGURE_KINDS))
        layout = QGridLayout(self)
        layout.addWidget(self.form, 0, 0)
        layout.addWidget(self.preview, 0, 1)
        layout.addWidget(self.message, 1, 0, 1, 2)
        layout.addWidget(buttons, 2, 0, 1, 2)
        layout.setRowStretch(0, 1)
        self._draw_preview()

    @classmethod
    def of_chart(cls, shell: Shell, chart: Chart) -> "FigureDialog":
        on_paper = dict(zip(map(str.lower, shell.theme.colours.runs), shell.theme.print_colours, strict=True))
        chart = replace(chart, colours={label: on_paper.get(it, it) for label, it in chart.colours.items()})
        return cls(shell, f"{chart.name} (chart)", lambda *_: chart)

    @classmethod
    def of_plot(cls, board: Board, card: PlotCard) -> "FigureDialog":
        """Each panel is drawn as its plot now is."""
        shell, view, first = board.shell, board.view, card.plot
        runs = shown_runs(shell.workspace, shell.theme.print_colours)

        def as_shown(plot: Plot) -> FigurePlot:
            style = view.style_of(plot.title)
            if style.axis == card.graph.axis and card.graph.link in view.x_ranges:
                style = replace(style, x_limits=card.graph.projection.x)
            if y := view.y_ranges.get(plot.title):
                low, high = (10 ** min(edge, 308) if style.log_y else edge for edge in y)
                style = replace(style, y_limits=(low, high))
            return FigurePlot(plot, style)

        tags, offered = tags_by_environment(runs.runs), dict[str, list[FigurePlot]]()
        sections = curve_sections(frozenset().union(*tags.values()), pinned=shell.workspace.curves.pinned)
        whole = replace(first, title=first.subject, environment=None)
        for plot in dict.fromkeys([whole, *(plot for section in sections for plot in section.plots)]):
            alone = [Section("", (plot,), "")]
            parts = [plot] if plot.environment else split_sections(alone, tags, Split.ALL)[0].plots
            offered |= {f"Each environment · {plot.title}": list(map(as_shown, parts))} if parts[1:] else {}
            offered |= {part.title: [as_shown(part)] for part in parts}
        saved = shell.workspace.curves.figures.get(first.title, SavedFigure())
        plots = tuple(map(as_shown, [each.plot for each in saved.plots] or [first]))
        return cls(shell, first.title, partial(runs.chart, first.title), plots, offered)

    @property
    def busy(self) -> bool:
        return self._redraw.isActive() or self._runner.busy

    def done(self, result: int) -> None:
        self._redraw.stop()
        self._runner.cancel()
        if self._is_kept:  # with what was typed since the last preview
            known, figure = self._saved.get(self._name, SavedFigure()), self.form.figure
            self._saved[self._name] = structs.replace(known, plots=figure.plots, style=figure.style)
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a list that is typed into picks from it, and must not also save."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter and isinstance(self.focusWidget(), QComboBox)):
            super().keyPressEvent(event)

    def _changed(self) -> None:
        self._is_kept = True
        self._redraw.start()

    def _keep(self, figure: SavedFigure, chart: Chart) -> None:
        self._saved[self._name] = structs.replace(figure, names=dict(chart.names), colours=dict(chart.colours))

    def _draw_preview(self) -> None:
        figure, make_chart = self.form.figure, self._make_chart
        dpi = PREVIEW_PIXELS / max(figure.style.width_inches, figure.style.height_inches or 0)

        def draw(progress: Progress) -> tuple[Chart, QImage | str]:
            chart = make_chart(figure, progress)
            try:
                return chart, QImage.fromData(render(chart, figure.style, "png", dpi))
            except InputError as error:  # the form still needs the chart, so that the cause can be mended
                return chart, str(error)

        self._runner.run(draw, lambda drawn: self._show_preview(figure, *drawn), self._complain)

    def _show_preview(self, figure: SavedFigure, chart: Chart, image: QImage | str) -> None:
        self.form.show_chart(chart)
        if self._is_kept:
            self._keep(figure, chart)
        if isinstance(image, QImage):
            self.preview.image = image
        self._complain(image if isinstance(image, str) else self.form.complaint)

    def _complain(self, message: str) -> None:
        self.message.setText(message[:1].upper() + message[1:])
        self.preview.message = ""
        self.preview.update()
        for button in self.save_button, self.numbers_button:
            button.setEnabled(not message)

    def _ask_to_save(self, kinds: dict[str, str]) -> None:
        name = safe_file_name(self._name.removesuffix(" (chart)"))
        ask_where_to_save(self, "Export figure", name, kinds, self._save)

    def _save(self, path: Path) -> None:
        figure, make_chart, shell = self.form.figure, self._make_chart, self._shell

        def save(progress: Progress) -> Chart:
            save_figure(chart := make_chart(figure, progress), figure.style, path)
            return chart

        def saved(chart: Chart) -> None:
            self._keep(figure, chart)
            shell.notify(f"Saved {path}")

        shell.jobs.run(save, saved, label=f"Saving {path.name}")

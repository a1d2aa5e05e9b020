from collections.abc import Iterator

from msgspec import Struct
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QPlainTextEdit,
    QSlider,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from ....core.base.matching import matcher
from ....core.episodes.alignment import Mark, Stepped, nearest
from ....core.episodes.step_labels import distance_text, doubt_text, step_text
from ....core.formats.video.images import read_image
from ....core.runs import Histogram, Image, Run, Text
from ....core.workspace.media import Medium, has_media, media_of, moment_of
from ...shell.commands import Command, Menu, MenuTarget
from ...shell.jobs import LatestJobRunner
from ...shell.needs import open_runs
from ...shell.panel import Panel
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, filter_field
from ...widgets.labels import ElidedLabel, Label, Placeholder
from ...widgets.picture import PictureView
from ...widgets.stack import stack
from ...widgets.table import Table, TableColumn
from .console_page import ConsolePage
from .histograms import HistogramView

MOST_CHARACTERS = 200_000
_COLUMNS = [
    TableColumn[Medium]("Tag", lambda medium: medium.tag),
    TableColumn[Medium]("Kind", lambda medium: medium.kind),
]


class MediaState(Struct):
    filter: str = ""
    medium: str = ""
    console: bool = False


class MediaPanel(Panel):
    name, title, order = "media", "Media", 40
    saved_in_views = True

    def commands(self) -> Iterator[Command]:
        yield Command(
            "run.console",
            "Show the console output",
            self._show_console,
            Menu.RUNS,
            needs=[open_runs(self.workspace)],
            subjects=(MenuTarget.RUN,),
        )

    def build(self) -> None:
        self._runner = LatestJobRunner(self.shell.jobs)
        self._run: Run | None = None
        self._key = ""
        self._marks: list[Mark[Stepped]] = []
        self._chosen: Stepped | None = None
        """What the user moved to here, since several items may share a step or have none."""
        self._shown: Image | Text | None = None
        self.workspace.cursor.changed.connect(self._forget_choice)
        self.runs = Choice[str]("Run", {}, self.workspace.selection.make_current)
        self.runs.setMaximumWidth(280)
        self.filter = filter_field(self.shell.theme, "Filter media", lambda _: self.invalidate())
        self.table = Table[Medium]("Media", key=lambda medium: medium.key)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.table.show_rows([], _COLUMNS)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.picked.connect(self._pick)
        self.splitter = QSplitter(childrenCollapsible=False)
        self.splitter.addWidget(self.table)
        self.splitter.addWidget(self._build_viewer())
        self.splitter.setSizes([3400, 6600])
        self.placeholder = Placeholder()
        self.bar = Bar(self.filter, self.runs)
        self.console = ConsolePage(self.shell, lambda: self.is_shown)
        self._stack = QStackedWidget()
        body = [self.splitter, self.placeholder]
        self._stack.addWidget(stack(QWidget(), self.bar, *body, stretched=body))
        self._stack.addWidget(self.console)
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setAccessibleName("Kinds of output")
        self.tabs.addTab("Histograms, images and text")
        self.tabs.addTab("Console")
        self.tabs.currentChanged.connect(self._switch_page)
        self.column.addWidget(self.tabs)
        self.column.addWidget(self._stack, 1)
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        if self.tabs.currentIndex():
            self.console.refresh(self.why_no_runs("What a run printed is shown here."))
        else:
            self._refresh_media()

    def state(self) -> MediaState:
        return MediaState(self.filter.text(), self._key, bool(self.tabs.currentIndex()))

    def restore(self, state: MediaState) -> None:
        self.filter.setText(state.filter)
        self._key = state.medium
        self.tabs.setCurrentIndex(int(state.console))

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        self.invalidate()

    def shut_down(self) -> None:
        self.console.stop()

    def _switch_page(self, number: int) -> None:
        self._stack.setCurrentIndex(number)
        self.setFocusProxy(self.console if number else self.table)
        self.invalidate()

    def _show_console(self) -> None:
        self.tabs.setCurrentIndex(1)
        self.shell.show_panel(self.name)
        self.take_focus()

    def _refresh_media(self) -> None:
        """Shows the current run, or the first that has media where that has none."""
        current = self.workspace.current
        runs = {run.id: run for run in (*self.workspace.shown, current) if run and has_media(run)}
        self._run = run = runs.get(current.id if current else "") or next(iter(runs.values()), None)
        self.runs.offer({run.id: run.name for run in runs.values()})
        self.bar.setVisible(bool(runs))
        matches = matcher(self.filter.text())
        media = [medium for medium in media_of(run) if matches(medium.tag)] if run else []
        why = "No tag matches the filter." if run else "No shown run has histograms, images or text."
        if not (run or self.workspace.shown):
            why = self.why_no_runs("Logged histograms, images and text are shown here.")
        self.placeholder.set_message("" if media else why)
        self.splitter.setVisible(bool(media))
        if run and media:
            medium = next((medium for medium in media if medium.key == self._key), media[0])
            self.runs.show_value(run.id)
            self.table.show_rows(media, _COLUMNS)
            self.table.select_keys([medium.key])
            self._show_medium(run, medium)

    def _build_viewer(self) -> QWidget:
        self.heading, self.caption = ElidedLabel(kind="title"), ElidedLabel(tone="muted")
        self.unaligned = Label(tone="warning", wrap=True)
        self.histograms = HistogramView(self.shell)
        self.histograms.spread.clicked.connect(self._move_near)
        self.picture = PictureView(self.shell.theme, "Image")
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setAccessibleName("Text")
        self.text.setAcceptDrops(False)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.pages = QStackedWidget()
        for page in self.histograms, self.picture, self.text:
            self.pages.addWidget(page)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Step")
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(lambda position: self._move_to(self._marks[position]))
        viewer = QWidget()
        column = QVBoxLayout(viewer)
        column.setContentsMargins(SPACE // 2, SPACE // 2, SPACE, SPACE)
        for widget in self.heading, self.unaligned, self.pages, self.slider, self.caption:
            column.addWidget(widget, int(widget is self.pages))
        return viewer

    def _show_medium(self, run: Run, medium: Medium) -> None:
        moment = self.workspace.cursor.moment
        self._marks = marks = medium.marks(run, self.workspace.cursor.unit_for(run))
        chosen = [mark for mark in marks if mark.item is self._chosen]
        if not (mark := nearest(chosen or marks, moment.step if moment else None)):
            return
        position = next(position for position, each in enumerate(marks) if each is mark)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(marks) - 1)
            self.slider.setValue(position)
        self.slider.setVisible(len(marks) > 1)
        self.heading.setText(medium.tag)
        distance = distance_text(mark, moment) if moment or position == len(marks) - 1 else ""
        parts = step_text(mark.item), f"{position + 1:,} of {len(marks):,}", distance
        self.caption.setText(" · ".join(filter(None, parts)))
        self.unaligned.setText(doubt_text(run, mark, moment, medium.kind.lower()))
        self.unaligned.setVisible(bool(self.unaligned.text()))
        if isinstance(mark.item, Histogram):
            self.pages.setCurrentWidget(self.histograms)
            self.histograms.show_histograms((run.id, medium.key), marks, mark, self.shell.colour_of(run.id))
        else:
            self._show_item(mark.item)

    def _show_item(self, item: Image | Text) -> None:
        self.pages.setCurrentWidget(self.picture if isinstance(item, Image) else self.text)
        if item == self._shown:
            return
        self._shown = item
        self._runner.cancel()
        self.picture.show_message("")
        if isinstance(item, Image):
            self._runner.run(lambda _: read_image(item), self.picture.show_frame, self.picture.show_message)
        else:
            self._show_text(item.text)

    def _show_text(self, text: str) -> None:
        rest = len(text) - MOST_CHARACTERS
        self.text.setPlainText(text[:MOST_CHARACTERS] + f"\n\n… and {rest:,} more characters" * (rest > 0))

    def _pick(self, medium: Medium) -> None:
        self._key = medium.key
        self.invalidate()

    def _move_near(self, step: float) -> None:
        if self._marks:
            self._move_to(min(self._marks, key=lambda mark: abs((mark.step or 0) - step)))

    def _move_to(self, mark: Mark[Stepped]) -> None:
        if self._run and (moment := moment_of(mark, self.workspace.cursor.unit_for(self._run))):
            self.workspace.cursor.move(moment)
        self._chosen = mark.item
        self.invalidate()

    def _forget_choice(self) -> None:
        self._chosen = None

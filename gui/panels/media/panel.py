from collections.abc import Iterator

from msgspec import Struct
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QSplitter, QStackedWidget, QTabBar, QWidget

from ....core.base.matching import matcher
from ....core.episodes.alignment import Mark, Stepped, nearest
from ....core.episodes.step_labels import distance_text, doubt_text, step_text
from ....core.runs import Run
from ....core.workspace.media import MediaTag, has_media, media_tags, medium_of, moment_of
from ...shell.commands import Command, Menu, MenuTarget
from ...shell.needs import open_runs
from ...shell.panel import Panel
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, filter_field, icon_button
from ...widgets.labels import ElidedLabel, Placeholder
from ...widgets.stack import stack
from .console_page import ConsolePage
from .grid import CELL_WIDTHS, MediaGrid
from .viewer import MediumViewer


class MediaState(Struct):
    filter: str = ""
    medium: str = ""
    console: bool = False
    cell_width: int = 220
    enlarged: bool = False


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
        self._key, self._is_enlarged = "", False
        self._run_id = ""
        """Of the selected cell."""
        self._marks: list[Mark[Stepped]] = []
        self._chosen: Stepped | None = None
        """What the user moved to here, since several items may share a step or have none."""
        self.workspace.cursor.changed.connect(self._forget_choice)
        self.filter = filter_field(self.shell.theme, "Filter media", lambda _: self.invalidate())
        self.grid = MediaGrid(self.shell)
        self.grid.picked.connect(self._pick)
        self.grid.activated.connect(lambda _: self._enlarge(not self._is_enlarged))
        self.sizes = Choice("Size of the cells", CELL_WIDTHS, self._resize_cells)
        self.sizes.show_value(self.grid.cell_width)
        self.enlarge_button = icon_button(
            self.shell.theme, "expand", "Show the selected cell large", lambda: self._enlarge(not self._is_enlarged)
        )
        self.enlarge_button.setCheckable(True)
        self.viewer = MediumViewer(self.shell)
        self.viewer.histograms.spread.clicked.connect(self._move_near)
        self.splitter = QSplitter(childrenCollapsible=False)
        self.splitter.addWidget(self.grid)
        self.splitter.addWidget(self.viewer)
        self.splitter.setSizes([3400, 6600])
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Step")
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(lambda position: self._move_to(self._marks[position]))
        self.caption = ElidedLabel(tone="muted")
        self._foot = stack(QWidget(), self.slider, self.caption, stretched=[])
        self._foot.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.placeholder = Placeholder()
        self.bar = Bar(self.filter, self.sizes, self.enlarge_button)
        self.console = ConsolePage(self.shell, lambda: self.is_shown)
        self._stack = QStackedWidget()
        body = [self.splitter, self.placeholder]
        self._stack.addWidget(stack(QWidget(), self.bar, *body, self._foot, stretched=body))
        self._stack.addWidget(self.console)
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setAccessibleName("Kinds of output")
        self.tabs.addTab("Histograms, images and text")
        self.tabs.addTab("Console")
        self.tabs.currentChanged.connect(self._switch_page)
        self.column.addWidget(self.tabs)
        self.column.addWidget(self._stack, 1)
        self.setFocusProxy(self.grid)

    @property
    def busy(self) -> bool:
        return super().busy or self.grid.busy

    def refresh(self) -> None:
        if self.tabs.currentIndex():
            self.console.refresh(self.why_no_runs("What a run printed is shown here."))
        else:
            self._refresh_media()

    def state(self) -> MediaState:
        console = bool(self.tabs.currentIndex())
        return MediaState(self.filter.text(), self._key, console, self.grid.cell_width, self._is_enlarged)

    def restore(self, state: MediaState) -> None:
        self.filter.setText(state.filter)
        self._key, self._is_enlarged = state.medium, state.enlarged
        self._resize_cells(min(CELL_WIDTHS, key=lambda width: abs(width - state.cell_width)))
        self.tabs.setCurrentIndex(int(state.console))

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        self.invalidate()

    def shut_down(self) -> None:
        self.console.stop()

    def _switch_page(self, number: int) -> None:
        self._stack.setCurrentIndex(number)
        self.setFocusProxy(self.console if number else self.grid)
        self.invalidate()

    def _show_console(self) -> None:
        self.tabs.setCurrentIndex(1)
        self.shell.show_panel(self.name)
        self.take_focus()

    def _refresh_media(self) -> None:
        """The selected cell is of the current run, or of the first with media where that has none."""
        workspace, current = self.workspace, self.workspace.current
        runs = list(filter(has_media, workspace.compared))
        if current and has_media(current) and all(run.id != current.id for run in runs):
            runs.insert(0, current)
        matches = matcher(self.filter.text())
        tags = [tag for tag in media_tags(runs) if matches(tag.tag)]
        if tags:  # or the grid might open on empty cells
            runs.sort(key=lambda run: medium_of(run, tags[0]) is None)
        why = "No tag matches the filter." if runs else "No shown run has histograms, images or text."
        if not (runs or workspace.shown):
            why = self.why_no_runs("Logged histograms, images and text are shown here.")
        self.placeholder.set_message("" if tags else why)
        self.bar.setVisible(bool(runs))
        for widget in self.splitter, self._foot:
            widget.setVisible(bool(tags))
        self.enlarge_button.setEnabled(len(runs) > 1)
        self.enlarge_button.setChecked(self._is_enlarged or len(runs) == 1)
        self.grid.show_media(runs, tags, self._chosen)
        if tags:
            run = next((run for run in runs if current and run.id == current.id), runs[0])
            tag = next((tag for tag in tags if tag.key == self._key), tags[0])
            self.grid.select(run, tag)
            self._show_selected(run, tag)

    def _show_selected(self, run: Run, tag: MediaTag) -> None:
        moment, medium = self.workspace.cursor.moment, medium_of(run, tag)
        self._run_id = run.id
        self._marks = marks = medium.marks(run, self.workspace.cursor.unit_for(run)) if medium else []
        chosen = [mark for mark in marks if mark.item is self._chosen]
        mark = nearest(chosen or marks, moment.step if moment else None)
        position = next((position for position, each in enumerate(marks) if each is mark), 0)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(len(marks) - 1, 0))
            self.slider.setValue(position)
        self.slider.setEnabled(len(marks) > 1)
        self.viewer.setVisible(self.enlarge_button.isChecked())
        if not mark:
            self.caption.setText("This run has not logged this tag")
            self.viewer.show_nothing(run, tag)
            return
        distance = distance_text(mark, moment) if moment or position == len(marks) - 1 else ""
        parts = step_text(mark.item), f"{position + 1:,} of {len(marks):,}", distance
        self.caption.setText(" · ".join(filter(None, parts)))
        if self.enlarge_button.isChecked():
            self.viewer.show_mark(run, tag, marks, mark, doubt_text(run, mark, moment, tag.kind.lower()))

    def _pick(self, run: Run, tag: MediaTag) -> None:
        self._key = tag.key
        self.workspace.selection.make_current(run.id)
        self.invalidate()

    def _enlarge(self, enlarged: bool) -> None:
        self._is_enlarged = enlarged
        self.invalidate()

    def _resize_cells(self, width: int) -> None:
        self.grid.cell_width = width
        self.sizes.show_value(width)
        self.invalidate()

    def _move_near(self, step: float) -> None:
        if self._marks:
            self._move_to(min(self._marks, key=lambda mark: abs((mark.step or 0) - step)))

    def _move_to(self, mark: Mark[Stepped]) -> None:
        run = self.workspace.runs.get(self._run_id)
        if run and (moment := moment_of(mark, self.workspace.cursor.unit_for(run))):
            self.workspace.cursor.move(moment)
        self._chosen = mark.item
        self.invalidate()

    def _forget_choice(self) -> None:
        self._chosen = None

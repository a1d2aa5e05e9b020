import time
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractItemView, QSplitter, QTabWidget

from ....core.analysis.curves.returns import return_tags, values_at
from ....core.base.numbers import size_text
from ....core.base.saved_state import Int32
from ....core.episodes.alignment import Mark, place
from ....core.episodes.step_labels import doubt_text, position_text
from ....core.runs import Checkpoint, Run, StepUnit
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.jobs import LatestJobRunner
from ...shell.needs import current_run
from ...shell.panel import Panel
from ...shell.theme import SPACE
from ...widgets.dialogs import ask_for_files
from ...widgets.labels import ElidedLabel, Placeholder
from ...widgets.notice import Notice
from ...widgets.table import Table, TableColumn
from .changes import Changes
from .contents import Contents
from .layers import Layers

PURPOSE = "The current run's checkpoints are listed here, with their weights."

Row = Mark[Checkpoint]
Listing = tuple[list[Row], list[TableColumn[Row]]]


class CheckpointsState(Struct):
    tensor: str = ""
    view: Int32 = 0


class CheckpointsPanel(Panel):
    name, title, order = "checkpoints", "Checkpoints", 20
    saved_in_views = True

    @property
    def chosen(self) -> Checkpoint | None:
        mark = self.workspace.current and self.workspace.cursor.checkpoint(self.workspace.current)
        return mark.item if mark else None

    def commands(self) -> Iterator[Command]:
        has_one = Need(lambda: self.chosen, "Choose a run that has checkpoints")
        command = partial(Command, menu=Menu.ANALYSE, needs=[current_run(self.workspace), has_one])
        yield command("weights.changes", "Show what changed in the weights", self._show_changes)
        yield command("weights.layers", "Show the layers across the run", lambda: self._show_view(self.layers))
        yield command(
            "weights.hold", "Compare other checkpoints with this one", self._hold, subjects=(MenuTarget.CHECKPOINT,)
        )
        yield command("weights.file", "Compare the checkpoint with a file…", self._ask_for_file, icon="folder")

    def build(self) -> None:
        self._runner = LatestJobRunner(self.shell.jobs)
        self._listed: tuple[Run, StepUnit | None, float | None] | None = None
        self.caption = ElidedLabel(tone="muted")
        self.caption.setContentsMargins(*[SPACE] * 4)
        self.unaligned = Notice(self.shell.commands.action("align.checkpoints"), "Align…")
        self.table = Table[Row]("Checkpoints", key=lambda row: row.item.file)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._offer_menu)
        self.table.picked.connect(self._choose)
        self.contents = Contents(self.shell)
        self.changes, self.layers = Changes(self.shell), Layers(self.shell)
        self.views = QTabWidget(documentMode=True)
        self.views.tabBar().setAccessibleName("Views of the checkpoint")
        for view, title in (self.contents, "Tensors"), (self.changes, "Changes"), (self.layers, "Across the run"):
            self.views.addTab(view, title)
        self.views.currentChanged.connect(self.invalidate)
        self.workspace.checkpoint_comparison.baseline_changed.connect(self.invalidate)
        self.workspace.checkpoint_comparison.weights_requested.connect(self._show_changes)
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(self.table)
        self.splitter.addWidget(self.views)
        self.splitter.setSizes([2600, 7400])
        self.placeholder = Placeholder()
        for widget, stretch in (self.caption, 0), (self.unaligned, 0), (self.splitter, 1), (self.placeholder, 1):
            self.column.addWidget(widget, stretch)
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        run, cursor = self.workspace.current, self.workspace.cursor
        mark = cursor.checkpoint(run) if run else None
        view = self.views.currentWidget()
        self.contents.show_checkpoint(mark.item if mark and view is self.contents else None)
        self.placeholder.set_message(
            "" if mark else f"{run.name} has no checkpoints." if run else self.why_no_runs(PURPOSE)
        )
        self.unaligned.set_message(
            doubt_text(run, mark, cursor.moment, "checkpoint") if run and mark else "",
            with_button=bool(mark and mark.step is not None),
        )
        for widget in self.caption, self.splitter:
            widget.setVisible(mark is not None)
        if not (run and mark):
            return
        if isinstance(view, Changes | Layers):
            view.show_checkpoint(run, mark.item)
        parts = self.workspace.names.of(run), mark.item.file.name, position_text(mark, cursor.moment)
        self.caption.setText(" · ".join(filter(None, parts)))
        self.contents.detail.set_colour(self.shell.colour_of(run.id))
        wanted = run, cursor.unit_for(run), cursor.factor(run, "checkpoints")
        if wanted != self._listed:
            if self._listed and self._listed[0].id != run.id:
                self._runner.cancel()
                self.table.show_rows([], self.table.rows_model.columns)
            self._listed = wanted
            self._runner.run(lambda _: _listing(*wanted), self._show_listing)
        self._select()

    def state(self) -> CheckpointsState:
        return CheckpointsState(self.contents.selected, self.views.currentIndex())

    def restore(self, state: CheckpointsState) -> None:
        self.contents.selected = state.tensor
        self.views.setCurrentIndex(state.view)

    def _show_view(self, view: Changes | Layers) -> None:
        self.views.setCurrentWidget(view)
        self.shell.show_panel(self.name)
        self.invalidate()

    def _show_changes(self) -> None:
        self._show_view(self.changes)

    def _hold(self) -> None:
        if (run := self.workspace.current) and self.chosen:
            self.workspace.checkpoint_comparison.compare_weights(
                self.chosen.file, f"{run.name}, {self.chosen.file.name}"
            )

    def _ask_for_file(self) -> None:
        ask_for_files(
            self,
            "Compare with",
            lambda files: self.workspace.checkpoint_comparison.compare_weights(files[0], files[0].name),
        )

    def _show_listing(self, listing: Listing) -> None:
        self.table.show_rows(*listing)
        self._select()

    def _select(self) -> None:
        if self.chosen:
            self.table.select_keys([self.chosen.file])

    def _choose(self, row: Row) -> None:
        run = self.workspace.current
        if run and row.item in run.checkpoints:
            self.workspace.selection.make_current(run.id)
            self.workspace.cursor.choose(run, row.item)

    def _offer_menu(self, point: QPoint) -> None:
        if (index := self.table.indexAt(point)).isValid():
            self._choose(self.table.rows[index.row()])
            self.shell.commands.menu_for(MenuTarget.CHECKPOINT, self).popup(self.table.viewport().mapToGlobal(point))


def _how_placed(row: Row) -> str:
    if not row.aligned:
        return "unaligned"
    return f"by {row.placement.by}" if row.placement else "aligned"


def _listing(run: Run, unit: StepUnit | None, factor: float | None) -> Listing:
    rows = place(run, run.checkpoints, unit, factor)
    steps = [row.step if row.aligned else None for row in rows]

    def return_column(tag: str) -> TableColumn[Row]:
        values = dict(zip(steps, values_at(run, tag, steps, unit), strict=True))
        return TableColumn(tag, lambda row: values[row.step] if row.aligned else None)

    columns: list[TableColumn[Row]] = [TableColumn("Step", lambda row: None if row.step is None else round(row.step))]
    if run.series and any(not row.aligned or row.step != row.item.step for row in rows):
        columns.append(TableColumn("On the curves", _how_placed))
    if any(step is not None for step in steps):
        columns += map(return_column, return_tags(run))
    return rows, [
        *columns,
        TableColumn("Parameters", lambda row: row.item.parameters),
        TableColumn("Size", lambda row: row.item.size_bytes, size_text),
        TableColumn("Saved", lambda row: time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(row.item.saved_at))),
        TableColumn("File", lambda row: row.item.file.name),
    ]

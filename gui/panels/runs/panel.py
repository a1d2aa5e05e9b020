from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import shorten

from msgspec import Struct
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from ....core.base.numbers import counted
from ....core.ingest.unread import NamesByFolder
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import open_folder
from ...shell.panel import Panel, Place
from ...widgets.bar import Bar
from ...widgets.controls import filter_field
from ...widgets.labels import Placeholder
from ...widgets.notice import Notice
from .annotating import Annotator
from .details import RunDetails, list_unread
from .tree import RunTree


class RunsState(Struct):
    collapsed: list[str] = []


class RunsPanel(Panel):
    name, title, place, order = "runs", "Runs", Place.LEFT, 0

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.annotator = Annotator(shell, self._meant)

    def commands(self) -> Iterator[Command]:
        workspace, selection = self.workspace, self.workspace.selection
        has_runs = Need(self._meant, "Choose a run in the Runs panel first")

        def on_runs(command_id: str, title: str, run: Callable[[], object], *keys: str) -> Command:
            return Command(command_id, title, run, Menu.RUNS, keys, needs=[has_runs], subjects=(MenuTarget.RUN,))

        yield Command("runs.filter", "Filter runs", self._focus_filter, Menu.RUNS, ("Ctrl+Shift+F",), "search")
        yield Command(
            "runs.clear_condition",
            "Clear the filter by hparams",
            lambda: selection.require(None),
            Menu.RUNS,
            needs=[Need(lambda: selection.condition, "There is none until you type one in the Hparams panel")],
        )
        yield on_runs("show.toggle", "Tick or untick", self._toggle_meant)
        yield on_runs("show.only", "Show only these", self._show_only_meant, "Ctrl+I")
        yield Command(
            "show.all",
            "Show all runs",
            lambda: selection.show(workspace.runs),
            Menu.RUNS,
            ("Ctrl+Shift+I",),
            "eye",
            [Need(lambda: not selection.hidden.isdisjoint(workspace.runs), "All are shown, until you untick one")],
            subjects=(MenuTarget.RUN,),
        )
        yield from self.annotator.commands()
        yield on_runs("run.recolour", "Next colour", lambda: workspace.recolour(self._meant()))
        yield on_runs("run.copy_path", "Copy the path", self._copy_paths)
        yield Command(
            "runs.unread", "List the files not read…", self._list_unread, Menu.RUNS, needs=[open_folder(workspace)]
        )
        yield Command(
            "run.close_folder",
            "Close its folder",
            lambda: workspace.close(self._meant_roots()),
            Menu.RUNS,
            ("Ctrl+W",),
            needs=[Need(self._meant_roots, "Choose a run or a folder in the Runs panel first")],
            subjects=(MenuTarget.RUN,),
        )

    def build(self) -> None:
        self.filter = filter_field(self.shell.theme, "Filter runs", self.workspace.selection.filter)
        self.tree = RunTree(self.shell)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        self.details = RunDetails(self.shell)
        self.column.addWidget(Bar(self.filter, *map(self.shell.commands.action, ("show.all", "file.open_folder"))))
        self.condition_notice = Notice(self.shell.commands.action("runs.clear_condition"), "Clear")
        self.hidden_notice = Notice(self.shell.commands.action("annotate.list_hidden"), "List")
        for notice in self.condition_notice, self.hidden_notice:
            notice.button.setObjectName("small")
            notice.label.set_tone("muted")
        self.column.addWidget(self.condition_notice)
        self.placeholder = Placeholder()
        self.column.addWidget(self.tree, 1)
        self.column.addWidget(self.placeholder, 1)
        self.column.addWidget(self.hidden_notice)
        self.column.addWidget(self.details)
        self.setFocusProxy(self.tree)

    def refresh(self) -> None:
        if self.filter.text() != self.workspace.selection.query:
            self.filter.setText(self.workspace.selection.query)
        self.details.refresh(self.height())
        self.column.activate()  # the tree scrolls to the current run, so it needs its new height first
        self.tree.refresh()
        why = "No run passes the filter." if self.workspace.runs else "Runs are listed here."
        self.placeholder.set_message("" if self.tree.items else why)
        self.tree.setVisible(bool(self.tree.items))
        selection, runs, hidden = self.workspace.selection, self.workspace.runs, len(self.annotator.hidden_runs)
        condition = selection.condition and shorten(selection.condition.text, 120, placeholder="…")
        self.condition_notice.set_message(
            f"{len(selection.matching(runs.values())):,} of {len(runs):,}: {condition}" if condition else ""
        )
        self.hidden_notice.set_message(counted(hidden, "hidden run") if hidden else "")
        self.hidden_notice.button.setText("Leave out" if selection.lists_hidden else "List")

    def shut_down(self) -> None:
        self.annotator.shut_down()

    def resizeEvent(self, event: object) -> None:
        self.invalidate()

    def state(self) -> RunsState:
        return RunsState(sorted(self.tree.folded))

    def restore(self, state: RunsState) -> None:
        self.tree.folded = set(state.collapsed)

    def _meant(self) -> list[str]:
        """The highlighted runs, or else the current one."""
        workspace = self.workspace
        highlighted = [run_id for run_id in workspace.selection.highlighted if run_id in workspace.runs]
        return highlighted or ([workspace.current.id] if workspace.current else [])

    def _meant_roots(self) -> set[Path]:
        selected = {branch.root for branch in self.tree.selected_branches}
        return selected or {self.workspace.runs[run_id].root for run_id in self._meant()}

    def _toggle_meant(self) -> None:
        selection = self.workspace.selection
        selection.show(self._meant(), shown=not selection.hidden.isdisjoint(self._meant()))

    def _show_only_meant(self) -> None:
        meant = self._meant()
        self.workspace.selection.show(self.workspace.runs.keys() - meant, shown=False)
        self.workspace.selection.show(meant)

    def _copy_paths(self) -> None:
        paths = sorted(str(self.workspace.runs[run_id].path) for run_id in self._meant())
        QApplication.clipboard().setText("\n".join(paths))

    def _list_unread(self) -> None:
        runs, outside = list(self.workspace.runs.values()), self.workspace.unread

        def find() -> NamesByFolder:
            return {**outside, **{folder: names for run in runs for folder, names in run.unread_names().items()}}

        list_unread(self.shell, "Files not read", find)

    def _focus_filter(self) -> None:
        self.shell.show_panel(self.name)
        self.filter.setFocus()
        self.filter.selectAll()

    def _show_menu(self, point: QPoint) -> None:
        self.shell.commands.menu_for(MenuTarget.RUN, self).popup(self.tree.viewport().mapToGlobal(point))

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from textwrap import shorten
from weakref import ref

from msgspec import Struct
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication

from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.ingest.unread import NamesByFolder
from ....core.workspace.run_tree import Branch, RunOrder, outline, outline_by_group, sort_branches, summarise
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.needs import open_folder
from ...shell.panel import Panel, Place
from ...widgets.bar import Bar
from ...widgets.controls import filter_field, menu_button
from ...widgets.labels import Placeholder
from ...widgets.notice import Notice
from .annotating import Annotator
from .details import RunDetails, list_unread
from .tree import RunTree

ORDER_TITLES = {
    RunOrder.NAME: "Sort runs by name",
    RunOrder.NEWEST: "Sort runs by newest",
    RunOrder.SCORE: "Sort runs by return",
    RunOrder.STEP: "Sort runs by last step",
}
AGEING_MS = 60_000


class RunsState(Struct):
    collapsed: list[str] = []
    order: RunOrder = RunOrder.NAME
    reverse: bool = False
    by_group: bool = False


class RunsPanel(Panel):
    name, title, place, order = "runs", "Runs", Place.LEFT, 0

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.annotator = Annotator(shell, self._meant)
        self._runner = LatestJobRunner(shell.jobs)
        self._order, self._reverse, self._by_group = RunOrder.NAME, False, False
        self._asked: tuple[object, ...] = ()
        self._arrangement: tuple[object, ...] = ()
        self.workspace.grouping.changed.connect(self.invalidate)
        self.workspace.diagnoses.changed.connect(self.invalidate)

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
        yield Command(
            "runs.attention",
            "List only runs that need attention",
            lambda: selection.list_attention_only(not selection.attention_only),
            Menu.RUNS,
            checked=lambda: selection.attention_only,
        )
        for order, title in ORDER_TITLES.items():
            is_used = partial(lambda order: self._order is order, order)
            yield Command(f"sort.{order}", title, partial(self._sort_by, order), Menu.RUNS, checked=is_used)
        yield Command(
            "sort.by_group", "Nest runs by group", self._toggle_nesting, Menu.RUNS, checked=lambda: self._by_group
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
        self.tree.order_picked.connect(self._sort_by)
        self.filter.setToolTip("Words or regular expressions, such as Hopper.*sac, and settings, such as lr=3e-4")
        action = self.shell.commands.action
        orders = [action(f"sort.{order}") for order in ORDER_TITLES]
        sorting = menu_button(self.shell.theme, "sort", "Sort and nest", orders, [action("sort.by_group")])
        self.column.addWidget(Bar(self.filter, sorting, action("show.all"), action("file.open_folder")))
        ageing = QTimer(self, interval=AGEING_MS)
        ageing.timeout.connect(self.invalidate)
        ageing.start()
        self.condition_notice = Notice(self.shell.commands.action("runs.clear_condition"), "Clear")
        self.hidden_notice = Notice(self.shell.commands.action("annotate.list_hidden"), "List")
        self.attention_notice = Notice(action("runs.attention"), "List")
        for notice in self.condition_notice, self.hidden_notice, self.attention_notice:
            notice.button.setObjectName("small")
            notice.label.set_tone("muted")
        self.column.addWidget(self.condition_notice)
        self.column.addWidget(self.attention_notice)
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
        self.tree.show_order(self._order, self._reverse)
        self.tree.refresh()
        self._arrange()
        selection, runs, hidden = self.workspace.selection, self.workspace.runs, len(self.annotator.hidden_runs)
        condition = selection.condition and shorten(selection.condition.text, 120, placeholder="…")
        self.condition_notice.set_message(
            f"{len(selection.matching(runs.values())):,} of {len(runs):,}: {condition}" if condition else ""
        )
        troubled = sum(health.needs_attention for health in self.workspace.diagnoses.health.values())
        needs = f"{troubled:,} of {len(runs):,} need{'s' * (troubled == 1)} attention"
        self.attention_notice.set_message(needs if troubled or selection.attention_only else "")
        self.attention_notice.button.setText("List all" if selection.attention_only else "List")
        self.hidden_notice.set_message(counted(hidden, "hidden run") if hidden else "")
        self.hidden_notice.button.setText("Leave out" if selection.lists_hidden else "List")

    def shut_down(self) -> None:
        self.annotator.shut_down()

    def resizeEvent(self, event: object) -> None:
        self.invalidate()

    def state(self) -> RunsState:
        return RunsState(sorted(self.tree.folded), self._order, self._reverse, self._by_group)

    def restore(self, state: RunsState) -> None:
        self.tree.folded = set(state.collapsed)
        self._order, self._reverse, self._by_group = state.order, state.reverse, state.by_group

    def _arrange(self) -> None:
        """Nests, scores and sorts the runs in a worker."""
        workspace, names, grouping = self.workspace, self.workspace.names, self.workspace.grouping
        roots, runs = workspace.roots, workspace.selection.matching(workspace.runs.values())
        order, reverse, by_group = self._order, self._reverse, self._by_group and bool(runs)
        arrangement = order, reverse, self._by_group, workspace.selection.query
        unfiltered = len(runs) == len(workspace.runs)
        # A newcomer waits for its short name, or its row would move as soon as it had appeared.
        if runs and not (runs := [run for run in runs if run.id in names.in_folder]):
            return
        labels = {run.id: names.of(run) for run in runs} if by_group else names.in_folder
        groups = {key: (name, names.of_group(name)) for key, name in grouping.name_of.items()} if by_group else {}
        if (asked := (arrangement, roots, list(map(ref, runs)), unfiltered, labels, groups)) == self._asked:
            return
        self._asked, as_read = asked, list(map(workspace.as_read, runs))

        def work(progress: Progress) -> list[Branch]:
            tops = outline_by_group(as_read, labels, groups) if by_group else outline(roots, as_read, labels)
            tops = [top for top in tops if unfiltered or top.run_ids]
            summarise(tops, as_read, progress)
            sort_branches(tops, order, reverse)
            return tops

        def show(tops: list[Branch]) -> None:
            why = "No run passes the filter." if workspace.runs else "Runs are listed here."
            self.placeholder.set_message("" if tops else why)
            self.tree.setVisible(bool(tops))
            self.tree.show_branches(tops, asked_for=arrangement != self._arrangement)
            self._arrangement = arrangement

        self._runner.run(work, show)

    def _sort_by(self, order: RunOrder) -> None:
        """Asked for again, it turns the order round."""
        self._order, self._reverse = RunOrder(order), order == self._order and not self._reverse
        self.invalidate()

    def _toggle_nesting(self) -> None:
        self._by_group = not self._by_group
        self.invalidate()

    def _meant(self) -> list[str]:
        """The highlighted runs, or else the current one."""
        workspace = self.workspace
        highlighted = [run_id for run_id in workspace.selection.highlighted if run_id in workspace.runs]
        return highlighted or ([workspace.current.id] if workspace.current else [])

    def _meant_roots(self) -> set[Path]:
        selected = {branch.root for branch in self.tree.selected_branches if branch.root}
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

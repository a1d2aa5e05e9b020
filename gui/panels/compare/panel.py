from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import field
from msgspec.structs import asdict
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSplitter, QTabBar, QWidget

from ....core.analysis.figures.charts import Chart, ChartForm
from ....core.analysis.seeds.short_names import short_group_names
from ....core.analysis.seeds.study import Study
from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.workspace.grouping import GroupingState
from ...plotting.board import Board, active_board
from ...plotting.figure_dialog import FigureDialog
from ...plotting.groups.legend import Legend
from ...plotting.groups.rule_dialog import RuleDialog
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.needs import open_runs
from ...shell.panel import Panel
from ...shell.theme import SPACE, faded
from ...widgets.dialogs import show_dialog
from ...widgets.labels import Label, Placeholder
from ...widgets.stack import stack
from ...widgets.table import Table
from .chart_view import ChartView, cut_note
from .pages import PAGE_TITLES, ComparePage, Content, content_of
from .scoring_bar import ScoringBar, ScoringState

MOST_TABLE_ROWS = 7
"""Before it scrolls, unless the user drags the divider."""
DIMMED = 0.3


class CompareState(ScoringState):
    grouping: GroupingState = field(default_factory=GroupingState)
    page: ComparePage = ComparePage.SUMMARY


class ComparePanel(Panel):
    name, title, order = "compare", "Compare", 28
    saved_in_views = True

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.grouping, self._runner = self.workspace.grouping, LatestJobRunner(shell.jobs)
        self.grouping.changed.connect(self.invalidate)
        for signal in self.workspace.loading_changed, self.workspace.grouper.caught_up:
            signal.connect(shell.commands.refresh)
        self.content: Content | None = None
        self._labels: dict[str, str] = {}
        self._asked: tuple[object, ...] = ()

    @property
    def page(self) -> ComparePage:
        return list(ComparePage)[self.tabs.currentIndex()]

    def commands(self) -> Iterator[Command]:
        shell, grouping = self.shell, self.grouping

        def is_complete() -> bool:
            return not (self.workspace.loading or self.workspace.grouper.is_behind)

        def has_figure() -> object:
            return self._offered_chart() or self._exported_board() or (self.is_shown and self.content)

        yield Command(
            "groups.draw",
            "Draw as groups",
            lambda: grouping.change(wanted=not grouping.on),
            Menu.ANALYSE,
            ("Ctrl+G",),
            checked=lambda: grouping.on,
        )
        yield Command(
            "groups.rule",
            "Group by…",
            lambda: show_dialog(RuleDialog(shell)),
            Menu.ANALYSE,
            needs=[open_runs(self.workspace)],
        )
        yield Command(
            "figure.export",
            "Export figure…",
            self._export_figure,
            Menu.FILE,
            ("Ctrl+Shift+E",),
            "chart",
            [
                Need(has_figure, "Show a plot, a chart or the Compare panel with something drawn in it first"),
                Need(is_complete, "Wait until all runs are read and grouped"),
            ],
            subjects=(MenuTarget.CURVE,),
        )

    def build(self) -> None:
        self.scoring = ScoringBar(self.shell, self.invalidate)
        self.tabs = QTabBar(expanding=False, drawBase=False)
        self.tabs.setAccessibleName("What to compare")
        for title in PAGE_TITLES.values():
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self.invalidate)
        self.heading = Label(kind="title", wrap=True)
        self.heading.setContentsMargins(SPACE, SPACE, SPACE, SPACE // 2)
        self.table = Table[dict[str, Any]]("Comparison", key=_key_of)
        self.table.picked.connect(self._highlight)
        self.legend, self.chart_view = Legend(), ChartView(self.shell.theme)
        self.note = Label(tone="muted", wrap=True)
        self.note.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        lower = stack(QWidget(), self.legend, self.chart_view, self.note, stretched=[self.chart_view])
        self._split = QSplitter(Qt.Orientation.Vertical)
        self._split.addWidget(self.table)
        self._split.addWidget(lower)
        self._split.setStretchFactor(1, 1)
        self.placeholder = Placeholder()
        self.column.addWidget(self.scoring)
        self.column.addWidget(self.tabs)
        self.column.addWidget(self.heading)
        self.column.addWidget(self._split, 1)
        self.column.addWidget(self.placeholder, 1)
        self.setFocusProxy(self.table)
        self._explain("")

    def refresh(self) -> None:
        grouping, page = self.grouping, self.page
        runs = [run for run in self.workspace.shown if run.id in grouping.name_of]
        scaled, with_choice = (
            page in (ComparePage.AGGREGATES, ComparePage.PROFILES),
            page in (ComparePage.SUMMARY, ComparePage.AGGREGATES),
        )
        self.scoring.show_for(runs, threshold=page is ComparePage.SUMMARY, scale=scaled, interval=with_choice)
        try:
            if not self.workspace.shown:
                raise InputError(self.why_no_runs("Groups of seeds are scored against each other here."))
            if not self.scoring.tag.count():
                raise InputError("no shown run has curves to compare")
            if self.scoring.tag.value is None:
                raise InputError("no curve is clearly the mean return, so choose one above")
            study_config = self.scoring.study_config(grouping.rule)
        except InputError as error:
            self._runner.cancel()
            self._asked = ()
            self._explain(str(error))
            return
        groups, drawing = grouping.groups, (grouping.centre, grouping.band, self.workspace.curves.view.style.smoothing)
        versions = [(run.id, one.lineage, len(one)) for run in runs for one in study_config.plot.series_of(run)]
        statuses = [run.status for run in runs]

        def work(progress: Progress) -> Content:
            study = Study(runs, study_config, progress, groups)
            return content_of(study, page, partial(study.curves_chart, *drawing))

        if (asked := (study_config, page, groups, drawing, versions, statuses)) != self._asked:
            if asked[:2] != self._asked[:2]:  # The old numbers must not stand under the new controls.
                self._runner.cancel()
                self._explain("")
            self._asked = asked
            self._runner.run(work, self._show, self._explain)
        elif self.content:
            self._show(self.content)

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        self.invalidate()
        self.shell.commands.refresh()

    def state(self) -> CompareState:
        return CompareState(self.grouping.state(), self.page, **asdict(self.scoring.state()))

    def restore(self, state: CompareState) -> None:
        self.grouping.restore(state.grouping)
        self.scoring.restore(state)
        self.tabs.setCurrentIndex(list(ComparePage).index(state.page))

    def _show(self, content: Content) -> None:
        self.content, chart = content, content.chart
        colours = self._colours(content)
        self._labels = labels = self._labels_of(content)
        name, *columns = content.columns
        swatch = None if "over" in content.records[0] else lambda record: colours[record["name"]]
        name = replace(name, value=lambda record: labels[record["name"]], whole=name.value, swatch=swatch)
        if "over" in content.records[0]:
            columns[0] = replace(columns[0], value=lambda record: labels[record["over"]], whole=columns[0].value)
        rows_before = len(self.table.rows)
        self.table.show_rows(content.records, [name, *columns])
        in_table = {record["name"] for record in content.records}.issuperset(chart.labels)
        listed = [] if in_table or chart.form is ChartForm.INTERVALS else chart.labels
        self.legend.show_entries([(labels[each], colours[each]) for each in listed], listed)
        self._follow_highlight(content, colours)
        self.note.setText(f"{content.note} {cut_note(chart)}")
        self.placeholder.set_message("")
        self.heading.setText(content.heading)
        self.heading.show()
        self._split.show()
        if rows_before != len(content.records):
            rows = min(len(content.records), MOST_TABLE_ROWS) + 1.7
            height = int(rows * self.table.verticalHeader().defaultSectionSize())
            self._split.setSizes([height, max(self._split.height() - height, height)])
        self.shell.commands.refresh()

    def _follow_highlight(self, content: Content, colours: Mapping[str, QColor]) -> None:
        highlighted = self.workspace.selection.highlighted
        lit = {name for name, run_ids in content.run_ids.items() if not highlighted.isdisjoint(run_ids)}
        dimmed = content.run_ids.keys() - lit if lit else ()
        self.chart_view.show_chart(
            content.chart,
            {name: faded(each, DIMMED) if name in dimmed else each for name, each in colours.items()},
            self._labels,
        )
        if highlighted != self._selected_run_ids():
            self.table.select_keys([_key_of(record) for record in content.records if record["name"] in lit])

    def _labels_of(self, content: Content) -> dict[str, str]:
        """The short names of the groups, and of the methods that reach across environments."""
        groups = {group.name for group in self.grouping.groups}
        methods = [name for name in content.run_ids if name not in groups]
        labels = {name: self.workspace.names.of_group(name) for name in content.run_ids}
        return labels | dict(zip(methods, short_group_names(methods), strict=True))

    def _colours(self, content: Content) -> dict[str, QColor]:
        """As in the list of runs and on the curves, and the same on every page."""
        theme, grouping = self.shell.theme, self.grouping
        if "over" in content.records[0]:
            return dict.fromkeys(content.chart.labels, QColor(theme.colours.accent))
        are_runs = not grouping.on and all(len(run_ids) == 1 for run_ids in content.run_ids.values())
        numbers = self.workspace.colours.numbers if are_runs else grouping.number_of
        return {name: theme.run_colour(numbers.get(run_ids[0], 0)) for name, run_ids in content.run_ids.items()}

    def _explain(self, message: str) -> None:
        self.content = None
        self.heading.hide()
        self._split.hide()
        ending = "" if message.endswith((".", "…")) else "."
        self.placeholder.set_message(message[:1].upper() + message[1:] + ending if message else "Comparing…")
        self.shell.commands.refresh()

    def _selected_run_ids(self) -> set[str]:
        run_ids = self.content.run_ids if self.content else {}
        return {run_id for record in self.table.selected_rows for run_id in run_ids.get(record["name"], ())}

    def _highlight(self) -> None:
        self.workspace.selection.highlight(self._selected_run_ids())

    def _exported_board(self) -> Board | None:
        """The board whose plot is meant, unless this panel is the one in use."""
        board = active_board(self.shell)
        in_use = self.is_shown and self.isAncestorOf(self.window().focusWidget())
        return board if board.is_shown and board.card and board.card.graph.traces and not in_use else None

    def _offered_chart(self) -> Chart | None:
        return next(filter(None, (source() for source in self.shell.chart_sources)), None)

    def _export_figure(self) -> None:
        if chart := self._offered_chart():
            show_dialog(FigureDialog.of_chart(self.shell, chart))
        elif (board := self._exported_board()) and board.card:
            show_dialog(FigureDialog.of_plot(board, board.card))
        elif self.content:
            colours = {label: colour.name() for label, colour in self._colours(self.content).items()}
            show_dialog(
                FigureDialog.of_chart(self.shell, replace(self.content.chart, colours=colours, names=self._labels))
            )


def _key_of(record: Mapping[str, Any]) -> tuple[str, str | None]:
    return record["name"], record.get("over")

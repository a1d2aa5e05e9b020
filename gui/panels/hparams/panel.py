from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

from msgspec import Struct, field
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar

from ....core.analysis.curves.plots import Plot, all_tags
from ....core.analysis.hparams.columns import ColumnChoice, at_common_step
from ....core.analysis.hparams.metrics import SUMMARIES, Metric
from ....core.analysis.hparams.table import HparamTable, HparamTableBuilder
from ....core.base.progress import Progress
from ....core.runs.tags import natural_key
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.needs import open_runs
from ...shell.panel import NoState, Panel
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice
from ...widgets.dialogs import show_dialog
from ...widgets.labels import Label
from .chart import HparamChart
from .column_dialog import ColumnDialog
from .condition_field import ConditionField
from .diff_page import DiffPage, DiffPageState
from .formulas import FormulaDialog
from .importance_page import ImportancePage
from .page import PageData, narrow_choice
from .parallel_page import ParallelPage, ParallelPageState
from .scatter import ScatterPage, ScatterPageState
from .table_page import TablePage, TablePageState

AnyPage = TablePage | ParallelPage | ScatterPage | ImportancePage | DiffPage


class HparamsState(Struct):
    tag: str | None = None
    summary: str = ColumnChoice.summary
    more_metrics: list[tuple[str, str]] = []
    """The tag and the summary of each."""
    left_out: list[str] = []
    only_differing: bool = True
    page: str = TablePage.name
    table: TablePageState = field(default_factory=TablePageState)
    parallel: ParallelPageState = field(default_factory=ParallelPageState)
    scatter: ScatterPageState = field(default_factory=ScatterPageState)
    importance: NoState = field(default_factory=NoState, name=ImportancePage.stored_as)
    diff: DiffPageState = field(default_factory=DiffPageState)

    def __post_init__(self) -> None:
        if unknown := {self.summary, *(summary for _, summary in self.more_metrics)} - SUMMARIES.keys():
            raise ValueError(f"there is no summary {min(unknown)}")


class HparamsPanel(Panel):
    name, title, order = "hparams", "Hparams", 30
    saved_in_views = True

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.choice = ColumnChoice()
        self.table, self.parallel, self.scatter = TablePage(shell), ParallelPage(shell), ScatterPage(shell)
        self.importance, self.diff = ImportancePage(shell), DiffPage(shell)
        self.pages: list[AnyPage] = [self.table, self.parallel, self.scatter, self.importance, self.diff]
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self._builder, self._runner = HparamTableBuilder(), LatestJobRunner(shell.jobs)
        self._hparam_table: HparamTable | None = None
        self._asked: object = None

    @property
    def page(self) -> AnyPage:
        return self.pages[self.tabs.currentIndex()]

    @property
    def busy(self) -> bool:
        return super().busy or self.condition.is_waiting

    def commands(self) -> Iterator[Command]:
        has_runs = open_runs(self.workspace)
        yield Command("hparams.filter", "Filter runs by hparams", self._focus_filter, Menu.ANALYSE, needs=[has_runs])
        for page in self.pages:
            yield Command(
                f"hparams.{page.name}",
                page.command_title,
                partial(self.show_page, page),
                Menu.ANALYSE,
                needs=[has_runs],
            )
        for name, side in ("up", 1), ("down", -1):
            yield Command(
                f"hparams.brush_{name}",
                f"Brush {name} the chart's axis",
                partial(self._brush, side),
                Menu.ANALYSE,
                (f"Shift+{name.title()}",),
                needs=[
                    Need(partial(self.shell.focus.nearest, HparamChart), "Click a chart in the Hparams panel first")
                ],
            )
        yield Command(
            "hparams.columns",
            "Choose hparams and metrics…",
            self._choose_columns,
            Menu.ANALYSE,
            icon="columns",
            needs=[has_runs, Need(lambda: self._hparam_table and self.is_shown, "Show the Hparams panel first")],
        )
        yield Command(
            "hparams.only_differing",
            "Only the hparams that vary",
            lambda: self._change(only_differing=not self.choice.only_differing),
            Menu.ANALYSE,
            checked=lambda: self.choice.only_differing,
        )
        yield Command(
            "run.diff",
            "Compare the configs",
            self._show_diff,
            Menu.RUNS,
            needs=[Need(lambda: len(self.workspace.runs) > 1, "Open at least two runs first")],
            subjects=(MenuTarget.RUN,),
        )
        yield Command(
            "plot.derive",
            "Derived curves…",
            lambda: show_dialog(FormulaDialog(self.shell, self._show_curve)),
            Menu.CURVES,
            needs=[has_runs],
            subjects=(MenuTarget.CURVE,),
        )

    def build(self) -> None:
        self.condition = ConditionField(self.shell)
        self.tag: Choice[str] = narrow_choice("The metric", lambda tag: self._change(tag=tag), 15)
        self.summary = Choice("What to take from its curve", SUMMARIES, lambda summary: self._change(summary=summary))
        self._stack, self._controls = QStackedWidget(), QStackedWidget()
        self.tabs.setAccessibleName("Views of the hparams")
        for page in self.pages:
            self.tabs.addTab(page.title)
            self._stack.addWidget(page)
            self._controls.addWidget(Bar(None, *page.controls))
            page.changed.connect(self.invalidate)
        self.tabs.currentChanged.connect(self._switch_page)
        self.importance.opened.connect(self._show_scatter)
        tab_row = QHBoxLayout()
        tab_row.setContentsMargins(SPACE // 2, 0, 0, 0)
        tab_row.addWidget(self.tabs)
        tab_row.addWidget(self._controls, 1)
        self.column.addWidget(
            Bar(self.condition, self.tag, self.summary, self.shell.commands.action("hparams.columns"))
        )
        self.column.addWidget(self.condition.message)
        self.column.addLayout(tab_row)
        self.column.addWidget(self._stack, 1)
        self.note = Label(tone="warning", wrap=True)
        self.note.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self.note.hide()
        self.column.addWidget(self.note)
        self._switch_page(0)

    def refresh(self) -> None:
        runs, choice, page = self.workspace.shown, self.choice, self.page
        self.condition.follow_selection()
        self.summary.show_value(choice.summary)
        asked = runs, choice, page, page.inputs()
        if asked == self._asked:
            page.show_selection()
            return
        self._asked = asked
        if not runs:
            self._runner.cancel()
            self.note.hide()
            page.explain_emptiness(self.why_no_runs("Runs are set against their hparams here."))
            return
        work = page.prepare()

        def prepare(progress: Progress) -> tuple[PageData, list[str], Callable[[], None]]:
            hparam_table, note = at_common_step(self._builder.build(runs, choice.metrics(runs), progress), progress)
            data = PageData(hparam_table, choice.keys(hparam_table), note)
            return data, sorted(all_tags(runs), key=natural_key), work(data, progress)

        self._runner.run(prepare, lambda prepared: self._show(page, *prepared))

    def show_page(self, page: AnyPage) -> None:
        self.tabs.setCurrentIndex(self.pages.index(page))
        self.shell.show_panel(self.name)
        self.take_focus()

    def state(self) -> HparamsState:
        choice = self.choice
        return HparamsState(
            tag=choice.tag,
            summary=choice.summary,
            more_metrics=[(metric.tag, metric.summary) for metric in choice.more_metrics],
            left_out=sorted(choice.left_out),
            only_differing=choice.only_differing,
            page=self.page.state_key,
            table=self.table.state(),
            parallel=self.parallel.state(),
            scatter=self.scatter.state(),
            diff=self.diff.state(),
        )

    def restore(self, state: HparamsState) -> None:
        more = tuple(starmap(Metric, state.more_metrics))
        self.choice = ColumnChoice(state.tag, state.summary, more, frozenset(state.left_out), state.only_differing)
        self.table.restore(state.table)
        self.parallel.restore(state.parallel)
        self.scatter.restore(state.scatter)
        self.diff.restore(state.diff)
        self.tabs.setCurrentIndex([page.state_key for page in self.pages].index(state.page))

    def _show(self, page: AnyPage, data: PageData, tags: list[str], show_result: Callable[[], None]) -> None:
        self._hparam_table = data.hparam_table
        self.tag.offer({tag: tag for tag in tags})
        self.tag.show_value(data.metric.tag if data.metric else None)
        self.note.setText(data.note)
        self.note.setVisible(bool(data.note) and page.shows_all_runs)
        show_result()
        page.show_selection()
        self.shell.commands.refresh()

    def _change(self, **changes: Any) -> None:
        self._choose(replace(self.choice, **changes))

    def _choose(self, choice: ColumnChoice) -> None:
        self.choice = choice
        self.invalidate()

    def _choose_columns(self) -> None:
        if self._hparam_table:
            show_dialog(ColumnDialog(self.shell, self._hparam_table, self.choice, self._choose))

    def _switch_page(self, number: int) -> None:
        self._stack.setCurrentIndex(number)
        self._controls.setCurrentIndex(number)
        self.setFocusProxy(self.page)
        self.invalidate()

    def _brush(self, side: int) -> None:
        if chart := self.shell.focus.nearest(HparamChart):
            chart.extend_brush(0, side)

    def _show_scatter(self, key: str) -> None:
        self.scatter.plot_against(key)
        self.show_page(self.scatter)

    def _show_diff(self) -> None:
        self.diff.follow_selection()
        self.show_page(self.diff)

    def _focus_filter(self) -> None:
        self.shell.show_panel(self.name)
        self.condition.setFocus()
        self.condition.selectAll()

    def _show_curve(self, tag: str) -> None:
        """Pinned, so that it stands on top as soon as it is worked out."""
        plot = Plot.of_tag(tag)
        self.workspace.curves.pin(plot)
        self.workspace.curves.reveal(plot, scroll_to_top=True)

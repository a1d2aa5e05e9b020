from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial

from msgspec import Struct
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtWidgets import QApplication, QSplitter

from ....core.analysis.curves.axes import UNIT_NAMES
from ....core.analysis.figures.charts import Chart, Pane
from ....core.analysis.rewards.breakdown import REMAINDER, RewardBreakdown, reward_breakdown
from ....core.analysis.rewards.charts import ENDED_BY, RETURN, labels_by_size, stacked_chart, term_chart
from ....core.base.numbers import number_text
from ....core.base.progress import Progress
from ....core.episodes.alignment import Moment
from ....core.runs import Run
from ....core.runs.tags import natural_key
from ....core.runs.terms import term_tags
from ...plotting.board import active_board
from ...plotting.figure_dialog import FigureDialog
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.menus import temporary_menu
from ...shell.panel import Panel
from ...shell.theme import SPACE, Theme
from ...widgets.bar import Bar
from ...widgets.controls import Choice, icon_button
from ...widgets.dialogs import show_dialog
from ...widgets.labels import Label, Placeholder
from .plot import Emphasis
from .sheet import RewardSheet
from .table import RUN_LETTERS, TermTable

TABLE_WIDTHS = 36 * SPACE, 44 * SPACE
"""For one run, and for two."""
PURPOSE = "What the return is made of, and how episodes ended, is shown here."
NO_TERMS = (
    "The shown runs log no reward terms. They come from tags such as reward/<term> or Episode_Reward/<term>, "
    "or from an environment whose info has keys such as reward_ctrl."
)


class RewardView(StrEnum):
    STACKED = "stacked"
    TERMS = "terms"


class RewardsState(Struct):
    view: RewardView = RewardView.STACKED
    compared: str = ""
    """The id of the second run."""


class RewardsPanel(Panel):
    name, title, order, key = "rewards", "Rewards", 5, "Alt+6"
    saved_in_views = True

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.shown: dict[str, tuple[Run, RewardBreakdown]] = {}
        """By the name that the chart has for the run."""
        self._settings = RewardsState()
        self._asked: object = None
        self._runner = LatestJobRunner(shell.jobs)
        self._with_terms: dict[Run, bool] = {}
        shell.chart_sources.append(self._chart_in_use)

    def build(self) -> None:
        views = {RewardView.STACKED: "Stacked", RewardView.TERMS: "Term by term"}
        self.view_choice = Choice("View", views, lambda view: self.restore(RewardsState(view, self._settings.compared)))
        self.run_choice = Choice[str]("Run", {}, self._show_first)
        self.other_choice = Choice[str]("Compare with", {}, self._compare_with)
        for choice in self.run_choice, self.other_choice:
            choice.setMinimumWidth(14 * SPACE)
            choice.setMaximumWidth(32 * SPACE)
        export = icon_button(self.shell.theme, "chart", "Export figure…", self._export)
        self.bar = Bar(self.run_choice, self.other_choice, None, self.view_choice, export)
        self.sheet, self.table = RewardSheet(self.shell.theme), TermTable()
        self.sheet.pointed.connect(self._point)
        self.sheet.stepped.connect(self._step)
        self.table.selectionModel().selectionChanged.connect(self._emphasise)
        self.table.picked.connect(self.sheet.reveal)
        self.split = QSplitter(childrenCollapsible=False)
        self.split.addWidget(self.sheet)
        self.split.addWidget(self.table)
        self.split.setStretchFactor(0, 1)
        self.caption = Label(tone="muted", wrap=True)
        self.caption.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.placeholder = Placeholder()
        for widget, share in (self.bar, 0), (self.split, 1), (self.caption, 0), (self.placeholder, 1):
            self.column.addWidget(widget, share)
        self.setFocusProxy(self.sheet)

    def refresh(self) -> None:
        runs = self._choose_runs()
        self.view_choice.show_value(self._settings.view)
        if not runs:
            self._runner.cancel()
            self._asked = None
            self._explain(f"{PURPOSE}\n\n{NO_TERMS}" if self.workspace.shown else self.why_no_runs(PURPOSE))
        elif (asked := (runs, self._settings.view, names := list(map(self.workspace.names.of, runs)))) != self._asked:
            self._asked = asked
            self._runner.run(partial(_breakdowns, runs, names), self._take, self._explain)
        if self.shown:
            self._read_cursor()
        elif runs and self._runner.busy:
            self._explain("Adding up the terms…")

    def state(self) -> RewardsState:
        return self._settings

    def restore(self, state: RewardsState) -> None:
        self._settings = state
        self.invalidate()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.shown:
            menu = temporary_menu(self)
            menu.addAction("Export figure…", self._export)
            menu.addAction("Copy the plots", lambda: QApplication.clipboard().setPixmap(self.split.grab()))
            menu.popup(event.globalPos())

    @property
    def _breakdowns(self) -> dict[str, RewardBreakdown]:
        return {name: breakdown for name, (_, breakdown) in self.shown.items()}

    @property
    def _same_steps(self) -> bool:
        return len({breakdown.step_unit for breakdown in self._breakdowns.values()}) == 1

    @property
    def _same_scale(self) -> bool:
        return len({breakdown.return_tag is None for breakdown in self._breakdowns.values()}) == 1

    def _choose_runs(self) -> list[Run]:
        """Two highlighted runs in the order that Diff has; else the current one or the first, and the one picked."""
        workspace, known = self.workspace, self._with_terms
        listed = dict.fromkeys([*workspace.shown, *filter(None, [workspace.current])])
        self._with_terms = {run: known[run] if run in known else term_tags(run) is not None for run in listed}
        runs = {run.id: run for run in listed if self._with_terms[run]}
        self.bar.setVisible(bool(runs))
        if not runs:
            return []
        first = runs.get(workspace.current.id if workspace.current else "") or next(iter(runs.values()))
        pair = [run for run in workspace.compared if run.id in workspace.selection.highlighted and run.id in runs]
        first = pair[0] if len(pair) == 2 else first
        others = {key: run for key, run in runs.items() if run is not first}
        highlighted = [key for key in others if key in workspace.selection.highlighted]
        second = others.get(highlighted[0] if len(highlighted) == 1 else self._settings.compared)
        self.run_choice.offer({key: workspace.names.of(run) for key, run in runs.items()})
        self.run_choice.show_value(first.id)
        self.other_choice.offer({"": "Compare with…"} | {key: workspace.names.of(run) for key, run in others.items()})
        self.other_choice.titles_beside = [workspace.names.of(first)]
        self.other_choice.show_value(second.id if second else "")
        self.other_choice.setVisible(bool(others))
        return [first, second] if second else [first]

    def _show_first(self, run_id: str) -> None:
        """Picking the second run swaps the two."""
        ids = [run.id for run, _ in self.shown.values()]
        compared = next(key for key in reversed(ids) if key != run_id) if len(ids) > 1 else self._settings.compared
        self.workspace.selection.highlight([run_id], run_id)
        self.restore(RewardsState(self._settings.view, compared))

    def _compare_with(self, run_id: str) -> None:
        self.workspace.selection.highlight([self.run_choice.chosen], self.run_choice.chosen)
        self.restore(RewardsState(self._settings.view, run_id))

    def _take(self, shown: dict[str, tuple[Run, RewardBreakdown]]) -> None:
        if len(shown) != len(self.shown):
            self.split.setSizes([max(self.width() - (width := TABLE_WIDTHS[len(shown) - 1]), 1), width])
        self.shown = shown
        self.placeholder.set_message("")
        self.split.show()
        self.caption.show()
        chart = (stacked_chart if self._settings.view is RewardView.STACKED else term_chart)(self._breakdowns)
        self.sheet.show_chart(chart, self._same_steps, self._same_scale)
        self._read_cursor()
        self.shell.commands.refresh()

    def _explain(self, message: str) -> None:
        self.shown = {}
        self.split.hide()
        self.caption.hide()
        self.placeholder.set_message(message)

    def _cursor_step(self, name: str) -> float | None:
        (run, breakdown), moment = self.shown[name], self.workspace.cursor.moment
        if moment is None or moment.unit == breakdown.step_unit:
            return moment.step if moment else None
        return run.convert_step(moment.step, moment.unit, breakdown.step_unit)

    def _read_cursor(self) -> None:
        """Without a cursor, two runs are read at the last step that both have reached."""
        breakdowns = self._breakdowns
        end = min(each.bins.last_steps[-1] for each in breakdowns.values()) if self._same_steps else None
        steps = [end if (step := self._cursor_step(name)) is None else step for name in breakdowns]
        readings = list(zip(breakdowns.values(), steps, strict=True))
        self.table.show_terms(labels_by_size(breakdowns), self._colours(), readings, self._same_scale)
        spans = " against ".join(dict.fromkeys(_span_text(*reading) for reading in readings))
        self.caption.setText(f"At {spans}. {self.sheet.chart.note if self.sheet.chart else ''}")
        self._emphasise()

    def _emphasise(self) -> None:
        if self.shown:
            colours, chosen = self._colours(), frozenset(self.table.selected_rows)
            self.sheet.emphasise(lambda pane: Emphasis(colours, chosen, self._cursor_step(self._name_in(pane))))

    def _name_in(self, pane: Pane) -> str:
        """Of the run whose steps the pane has."""
        names = [name for name in self.shown if pane.title.endswith(name) or pane.entries[0].label == name]
        return names[0] if names else next(iter(self.shown))

    def _colours(self) -> dict[str, QColor]:
        runs = {name: self.shell.colour_of(run.id) for name, (run, _) in self.shown.items()}
        return runs | _term_colours(self._breakdowns, self.shell.theme)

    def _point(self, pane: Pane, step: float) -> None:
        breakdown = self.shown[self._name_in(pane)][1]
        self._go_to(breakdown, breakdown.bins.index_at(step))

    def _step(self, direction: int) -> None:
        for name, breakdown in list(self._breakdowns.items())[:1]:
            self._go_to(breakdown, breakdown.bins.index_at(self._cursor_step(name)) + direction)

    def _go_to(self, breakdown: RewardBreakdown, index: int) -> None:
        step = breakdown.steps[min(max(index, 0), len(breakdown.steps) - 1)]
        self.workspace.cursor.move(Moment(float(step), breakdown.step_unit))

    def _figure(self) -> Chart | None:
        """The return's line is black, as the figure is on white."""
        colours = {label: colour.name() for label, colour in self._colours().items()} | {RETURN: "#000000"}
        return replace(self.sheet.chart, colours=colours) if self.shown and self.sheet.chart else None

    def _chart_in_use(self) -> Chart | None:
        is_meant = self.is_shown and (self.holds_focus or not active_board(self.shell).is_shown)
        return self._figure() if is_meant else None

    def _export(self) -> None:
        if chart := self._figure():
            show_dialog(FigureDialog.of_chart(self.shell, chart))


def _breakdowns(runs: Sequence[Run], names: Sequence[str], _: Progress) -> dict[str, tuple[Run, RewardBreakdown]]:
    letters = [f"{letter}: " for letter in RUN_LETTERS] if len(runs) > 1 else [""]
    return {letter + name: (run, reward_breakdown(run)) for letter, name, run in zip(letters, names, runs, strict=True)}


def _term_colours(breakdowns: Mapping[str, RewardBreakdown], theme: Theme) -> dict[str, QColor]:
    """By name, so that they stay as training goes on. The palette comes again paler, then darker."""
    colours = {RETURN: QColor(theme.colours.text), REMAINDER: QColor(theme.colours.faint)}
    terms = {name for each in breakdowns.values() for name in each.terms}
    causes = {ENDED_BY + name for each in breakdowns.values() for name in each.endings}
    for number, label in enumerate([*sorted(terms, key=natural_key), *sorted(causes, key=natural_key)]):
        base = theme.run_colour(number)
        hue, saturation, lightness = base.hslHueF(), base.hslSaturationF(), base.lightnessF()
        lightness = (lightness, (lightness + 1) / 2, lightness * 0.6)[number // len(theme.colours.runs) % 3]
        colours[label] = QColor.fromHslF(hue, min(saturation, 0.75), lightness)
    return colours


def _span_text(breakdown: RewardBreakdown, step: float | None) -> str:
    bins, index = breakdown.bins, breakdown.bins.index_at(step)
    ends = dict.fromkeys(number_text(float(steps[index])) for steps in (bins.first_steps, bins.last_steps))
    return f"{' to '.join(ends)} {UNIT_NAMES[breakdown.step_unit]}"

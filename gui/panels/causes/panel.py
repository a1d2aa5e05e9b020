from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QPushButton

from ....core.analysis.curves.axes import UNIT_NAMES
from ....core.analysis.curves.plots import Plot, all_tags, first_plot_of
from ....core.analysis.diagnosis.change_points import ChangePoint, ChangePoints, StepSelection, what_moved_first
from ....core.episodes.alignment import Moment
from ....core.policies.registry import NO_LOADER, playable_checkpoints
from ....core.runs import Checkpoint, Run
from ....core.workspace.checkpoint_pairs import checkpoints_around
from ...plotting.board import active_board
from ...plotting.curve_plot import CurvePlot
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import current_run
from ...shell.panel import Panel, Place
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import icon_button
from ...widgets.labels import ElidedLabel, Label, Placeholder, tooltip
from .change_point_list import ChangePointList

HOW_TO_ASK = "Click a flag on a return curve (F3), or hold Ctrl and drag across any plot, to see what moved first."
CAUTION = "Change points, not proof: what moves first need not be the cause."


class CausesState(Struct):
    marking: bool = True


class CausesPanel(Panel):
    name, title, place, order = "causes", "What moved", Place.LOWER_LEFT, 10

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._range, self._incidents = self.workspace.step_range, self.workspace.incidents
        self.findings: ChangePoints | None = None
        self._range.selected.connect(self._search)
        self._range.changed.connect(self.invalidate)

    @property
    def run(self) -> Run | None:
        return self.workspace.runs.get(self._range.steps.run_id) if self._range.steps else None

    @property
    def checkpoints(self) -> tuple[Checkpoint, Checkpoint] | None:
        """From before and after the incident, or else the step range."""
        run, selected = self.run, self._range.steps
        if not (run and selected):
            return None
        span = selected.incident or selected
        onsets = [point.onset for point in self.findings.points[:1]] if self.findings and selected.incident else []
        # A return lags the policy by an episode, and a checkpoint already holds the update that is logged at its step.
        start = min([(selected.start + span.start) / 2, *(onset - 1 for onset in onsets)])
        factor = self.workspace.cursor.factor(run, "checkpoints")
        return checkpoints_around(run, start, span.end, selected.unit, factor)

    @property
    def is_empty(self) -> bool:
        return self.run is None

    def commands(self) -> Iterator[Command]:
        command = partial(Command, menu=Menu.ANALYSE)
        has_plot = Need(lambda: active_board(self.shell).card, "Click a plot in the Curves panel first")
        has_range = Need(lambda: self._range.steps, "Choose a step range first, as with “What moved first here?”")
        has_pair = Need(lambda: self.checkpoints, "Choose a step range that has a checkpoint on either side")
        for name, where, find, key in (
            ("ask", "here", CurvePlot.steps_at_cursor, "Ctrl+M"),
            ("ask_in_view", "in the part in view", CurvePlot.steps_in_view, "Ctrl+Shift+M"),
        ):
            yield command(
                f"causes.{name}",
                f"What moved first {where}?",
                partial(self._ask, find),
                keys=(key,),
                needs=[current_run(self.workspace), has_plot],
                subjects=(MenuTarget.CURVE,),
            )
        for name, title, act in (
            ("play", "Play before and after the step range…", self._play),
            ("layers", "Compare the weights before and after the step range", self._compare_weights),
            ("fork", "Fork from before the step range…", self._fork),
        ):
            yield command(f"causes.{name}", title, act, needs=[has_range, has_pair])
        yield command("causes.forget", "Clear the step range", self._forget, needs=[has_range])
        yield command(
            "causes.marks",
            "Flag collapses, spikes, NaNs and stalls",
            self._incidents.toggle_marking,
            checked=lambda: self._incidents.marking,
        )

    def build(self) -> None:
        self.heading = ElidedLabel(kind="title")
        self.heading.setContentsMargins(SPACE // 2, 0, 0, 0)
        self.caption = Label(CAUTION, tone="muted", wrap=True)
        self.caption.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self.list = ChangePointList(self.shell.theme)
        self.list.picked.connect(self._reveal)
        self.placeholder = Placeholder()
        self.bar = Bar(self.heading, None, icon_button(self.shell.theme, "close", "Clear the step range", self._forget))
        self.buttons: dict[str, QPushButton] = {}
        row = QHBoxLayout()
        row.setContentsMargins(*[SPACE // 2] * 4)
        row.setSpacing(SPACE // 2)
        for name, text, icon in ("play", "Play", "film"), ("layers", "Layers", "layers"), ("fork", "Fork", "fork"):
            self.buttons[name] = button = QPushButton(text)
            button.setMinimumWidth(8 * SPACE)
            button.clicked.connect(partial(self.shell.commands.run, f"causes.{name}"))
            self.shell.theme.set_icon(button, icon)
            row.addWidget(button)
        for widget, share in (self.bar, 0), (self.caption, 0), (self.list, 1), (self.placeholder, 1):
            self.column.addWidget(widget, share)
        self.column.addLayout(row)
        self.setFocusProxy(self.list)

    def refresh(self) -> None:
        run, selected = self.run, self._range.steps
        findings = self.findings if run else None
        self.list.show_findings(findings, self.shell.colour_of(run.id) if run else QColor())
        self.placeholder.set_message(_emptiness(findings) if findings else "Looking…" if run else HOW_TO_ASK)
        for widget in self.list, self.caption:
            widget.setVisible(bool(findings and findings.points))
        self.bar.setVisible(bool(run))
        self.shell.commands.refresh()
        for name, button in self.buttons.items():
            action = self.shell.commands.action(f"causes.{name}")
            button.setVisible(bool(run))
            button.setEnabled(action.isEnabled())
            button.setToolTip(action.toolTip())
        if run and selected:
            incident = selected.incident
            between = f"{selected.start:,.0f} to {selected.end:,.0f}"
            ends = dict.fromkeys(f"{step:,.0f}" for step in (incident.start, incident.end)) if incident else ()
            self.heading.setText(f"{incident.kind}, {' to '.join(ends)}" if incident else between)
            lines = [f"{selected.tag} of {run.name}, {UNIT_NAMES[selected.unit]} {between}"]
            lines += [f"{incident.kind}: {incident.text}"] if incident else []
            self.heading.setToolTip(tooltip("\n".join(lines + ([_tally(findings)] if findings else []))))

    def state(self) -> CausesState:
        return CausesState(self._incidents.marking)

    def restore(self, state: CausesState) -> None:
        if state.marking != self._incidents.marking:
            self._incidents.toggle_marking()

    def _ask(self, find: Callable[[CurvePlot], StepSelection | None]) -> None:
        card, run = active_board(self.shell).card, self.workspace.current
        if card and run and (selected := find(card.graph)):
            self._range.select(selected)
        else:
            self.shell.notify("This plot has no curve of the current run")

    def _search(self) -> None:
        run, selected = self.run, self._range.steps
        self.findings = None
        self.shell.show_panel(self.name)
        self.shell.commands.refresh()
        if run and selected:
            work = partial(what_moved_first, run, selected)
            self.shell.jobs.run(
                work, self._take, label="Looking for what moved first", ended=partial(self._end, selected)
            )

    def _take(self, findings: ChangePoints) -> None:
        if findings.selected is self._range.steps:
            self.findings = findings
            self.invalidate()

    def _end(self, selected: StepSelection) -> None:
        if selected is self._range.steps and self.findings is None:
            self._forget()

    def _forget(self) -> None:
        self.findings = None
        self._range.select(None)
        self.shell.commands.refresh()

    def _reveal(self, point: ChangePoint) -> None:
        if selected := self._range.steps:
            self.workspace.selection.make_current(selected.run_id)
            self.workspace.cursor.move(Moment(point.onset, selected.unit))
            self.workspace.curves.reveal(Plot.of_tag(point.tag))

    def _go_to(self, checkpoint: Checkpoint) -> None:
        if run := self.run:
            self.workspace.selection.make_current(run.id)
            self.workspace.cursor.choose(run, checkpoint)

    def _play(self) -> None:
        run, pair = self.run, self.checkpoints
        if not (run and pair):
            return
        if set(pair) <= set(playable_checkpoints(run)):
            self.workspace.checkpoint_comparison.compare_rollouts(run, *pair)
        else:
            self.shell.notify(f"These checkpoints cannot be played. {NO_LOADER}")

    def _compare_weights(self) -> None:
        if (pair := self.checkpoints) and self.run:
            self._go_to(pair[1])
            self.workspace.checkpoint_comparison.compare_weights(pair[0].file, f"{self.run.name}, {pair[0].file.name}")

    def _fork(self) -> None:
        if (pair := self.checkpoints) and (selected := self._range.steps) and self.run:
            self._go_to(pair[0])
            plot = first_plot_of(selected.tag, self.run, all_tags(self.workspace.shown))
            self.workspace.curves.reveal(plot)  # where the child is about to branch off
            self.shell.commands.run("checkpoint.fork")


def _tally(findings: ChangePoints) -> str:
    unjudged = f", and {findings.unjudged:,} had too few points there to tell" if findings.unjudged else ""
    return f"{len(findings.points):,} other series moved, {findings.steady:,} kept their trend{unjudged}."


def _emptiness(findings: ChangePoints) -> str:
    if findings.points:
        return ""
    if findings.steady:
        return f"No change point. {_tally(findings)}"
    return "No other series has enough points there to tell. Try a wider step range."

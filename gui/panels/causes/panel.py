from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHBoxLayout, QPushButton

from ....core.analysis.curves.axes import UNIT_NAMES
from ....core.analysis.curves.plots import Plot
from ....core.analysis.diagnosis.change_points import ChangePoint, ChangePoints, StepSelection, what_moved_first
from ....core.episodes.alignment import Moment
from ....core.policies.saved_policy import playable_checkpoints
from ....core.runs import Checkpoint, Run
from ....core.workspace.checkpoint_pairs import checkpoints_around
from ...plotting.board import active_board
from ...plotting.curve_plot import CurvePlot
from ...plotting.incidents import IncidentTracker
from ...shell.commands import Command, Menu, MenuTarget
from ...shell.context import Shell
from ...shell.panel import Panel, Place
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import icon_button
from ...widgets.labels import ElidedLabel, Label, Placeholder, tooltip
from ..checkpoints.panel import CheckpointsPanel
from ..curves.panel import CurvesPanel
from ..replay.panel import ReplayPanel
from .change_point_list import ChangePointList

HOW_TO_ASK = "Click a flag on a return curve (F3), or hold Ctrl and drag across any plot, to see what moved first."
CAUTION = "Leads, not proof: what moves first need not be the cause."


class CausesPanel(Panel):
    name, title, place, order = "causes", "What moved", Place.LOWER_LEFT, 10

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.inquiry = IncidentTracker.of(shell)
        self.findings: ChangePoints | None = None
        self.inquiry.asked.connect(self._look_into_it)
        self.inquiry.changed.connect(self.invalidate)

    @property
    def run(self) -> Run | None:
        return self.workspace.runs.get(self.inquiry.stretch.run_id) if self.inquiry.stretch else None

    @property
    def checkpoints(self) -> tuple[Checkpoint, Checkpoint] | None:
        """From before and after the incident, or else the stretch."""
        run, stretch = self.run, self.inquiry.stretch
        if not (run and stretch):
            return None
        span = stretch.incident or stretch
        onsets = [lead.onset for lead in self.findings.leads[:1]] if self.findings and stretch.incident else []
        # A return lags the policy by an episode, and a checkpoint already holds the update that is logged at its step.
        start = min([(stretch.start + span.start) / 2, *(onset - 1 for onset in onsets)])
        factor = self.workspace.cursor.factor(run, "checkpoints")
        return checkpoints_around(run, start, span.end, stretch.unit, factor)

    def commands(self) -> Iterator[Command]:
        command = partial(Command, menu=Menu.ANALYSE)
        for name, where, find, key in (
            ("ask", "here", CurvePlot.stretch_at_cursor, "Ctrl+M"),
            ("ask_in_view", "in the part in view", CurvePlot.stretch_in_view, "Ctrl+Shift+M"),
        ):
            yield command(
                f"causes.{name}",
                f"What moved first {where}?",
                partial(self._ask, find),
                keys=(key,),
                enabled=lambda: self.workspace.current and active_board(self.shell).card,
                subjects=(MenuTarget.CURVE,),
            )
        for name, title, act in (
            ("play", "Play before and after the stretch…", self._play),
            ("layers", "Compare the weights before and after the stretch", self._compare_weights),
            ("fork", "Fork from before the stretch…", self._fork),
        ):
            yield command(f"causes.{name}", title, act, enabled=lambda: self.checkpoints)
        yield command("causes.forget", "Clear the stretch", self._forget, enabled=lambda: self.inquiry.stretch)
        yield command(
            "causes.marks",
            "Flag collapses, spikes, NaNs and stalls",
            self.inquiry.toggle_marking,
            checked=lambda: self.inquiry.marking,
        )

    def build(self) -> None:
        self.heading = ElidedLabel(kind="title")
        self.heading.setContentsMargins(SPACE // 2, 0, 0, 0)
        self.caption = Label(CAUTION, tone="muted", wrap=True)
        self.caption.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self.leads = ChangePointList(self.shell.theme)
        self.leads.picked.connect(self._reveal)
        self.placeholder = Placeholder()
        self.bar = Bar(self.heading, None, icon_button(self.shell.theme, "close", "Clear the stretch", self._forget))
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
        for widget, stretch in (self.bar, 0), (self.caption, 0), (self.leads, 1), (self.placeholder, 1):
            self.column.addWidget(widget, stretch)
        self.column.addLayout(row)
        self.setFocusProxy(self.leads)

    def refresh(self) -> None:
        run, stretch = self.run, self.inquiry.stretch
        findings = self.findings if run else None
        self.leads.show_findings(findings, self.shell.colour_of(run.id) if run else QColor())
        self.placeholder.say(_emptiness(findings) if findings else "Looking…" if run else HOW_TO_ASK)
        for widget in self.leads, self.caption:
            widget.setVisible(bool(findings and findings.leads))
        self.bar.setVisible(bool(run))
        pair = self.checkpoints
        for name, button in self.buttons.items():
            action = self.shell.commands.action(f"causes.{name}")
            button.setVisible(bool(run))
            button.setEnabled(bool(pair))
            button.setToolTip(action.toolTip() if pair else "This needs a checkpoint on either side")
        if run and stretch:
            incident = stretch.incident
            between = f"{stretch.start:,.0f} to {stretch.end:,.0f}"
            ends = dict.fromkeys(f"{step:,.0f}" for step in (incident.start, incident.end)) if incident else ()
            self.heading.setText(f"{incident.kind}, {' to '.join(ends)}" if incident else between)
            lines = [f"{stretch.tag} of {run.name}, {UNIT_NAMES[stretch.unit]} {between}"]
            lines += [f"{incident.kind}: {incident.text}"] if incident else []
            self.heading.setToolTip(tooltip("\n".join(lines + ([_tally(findings)] if findings else []))))

    def state(self) -> dict[str, Any]:
        return {"marking": self.inquiry.marking}

    def restore(self, state: Mapping[str, Any]) -> None:
        if bool(state.get("marking", True)) != self.inquiry.marking:
            self.inquiry.toggle_marking()

    def _ask(self, find: Callable[[CurvePlot], StepSelection | None]) -> None:
        card, run = active_board(self.shell).card, self.workspace.current
        if card and run and (stretch := find(card.graph)):
            self.inquiry.ask(stretch)
        else:
            self.shell.notify("This plot has no curve of the current run")

    def _look_into_it(self) -> None:
        run, stretch = self.run, self.inquiry.stretch
        self.findings = None
        self.shell.show_panel(self.name)
        self.shell.commands.refresh()
        if run and stretch:
            work = partial(what_moved_first, run, stretch)
            self.shell.jobs.run(
                work, self._take, label="Looking for what moved first", ended=partial(self._end, stretch)
            )

    def _take(self, findings: ChangePoints) -> None:
        if findings.stretch is self.inquiry.stretch:
            self.findings = findings
            self.invalidate()

    def _end(self, stretch: StepSelection) -> None:
        if stretch is self.inquiry.stretch and self.findings is None:
            self._forget()

    def _forget(self) -> None:
        self.findings = None
        self.inquiry.ask(None)
        self.shell.commands.refresh()

    def _reveal(self, lead: ChangePoint) -> None:
        if stretch := self.inquiry.stretch:
            self.workspace.selection.make_current(stretch.run_id)
            self.workspace.cursor.move(Moment(lead.onset, stretch.unit))
            self._show_plot(lead.tag)

    def _show_plot(self, tag: str) -> None:
        if isinstance(curves := self.shell.panels["curves"], CurvesPanel):
            curves.reveal(Plot.of_tag(tag))

    def _go_to(self, checkpoint: Checkpoint) -> None:
        if run := self.run:
            self.workspace.selection.make_current(run.id)
            self.workspace.cursor.choose(run, checkpoint)

    def _play(self) -> None:
        run, pair, replay = self.run, self.checkpoints, self.shell.panels["replay"]
        if not (run and pair and isinstance(replay, ReplayPanel)):
            return
        if set(pair) <= set(playable_checkpoints(run)):
            replay.asking.before_and_after(run, *pair)
        else:
            self.shell.notify("Only checkpoints of Rollscope's algorithms and of Stable-Baselines3 can be played")

    def _compare_weights(self) -> None:
        panel = self.shell.panels["checkpoints"]
        if (pair := self.checkpoints) and self.run and isinstance(panel, CheckpointsPanel):
            self._go_to(pair[1])
            panel.compare_with(pair[0].file, f"{self.run.name}, {pair[0].file.name}")

    def _fork(self) -> None:
        if (pair := self.checkpoints) and (stretch := self.inquiry.stretch):
            self._go_to(pair[0])
            self._show_plot(stretch.tag)  # where the child is about to branch off
            self.shell.commands.refresh()
            if not self.shell.commands.action("checkpoint.fork").isEnabled():
                self.shell.notify("Only runs that Rollscope trained can be forked")
            self.shell.commands.run("checkpoint.fork")


def _tally(findings: ChangePoints) -> str:
    unjudged = f", and {findings.unjudged:,} had too few points there to tell" if findings.unjudged else ""
    return f"{len(findings.leads):,} other series moved, {findings.steady:,} kept their course{unjudged}."


def _emptiness(findings: ChangePoints) -> str:
    if findings.leads:
        return ""
    if findings.steady:
        return f"No lead. {_tally(findings)}"
    return "No other series has enough points there to tell. Try a wider stretch."

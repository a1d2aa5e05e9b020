from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from ....core.analysis.curves.plots import Plot, all_tags, first_plot_of, tags_by_environment
from ....core.analysis.diagnosis.doctor import has_learning_curves
from ....core.analysis.diagnosis.findings import Fault, Finding
from ....core.analysis.diagnosis.fix_result import FixResult, find_trial, judge_fix
from ....core.base.numbers import counted
from ....core.episodes.alignment import Moment
from ....core.runs import Run
from ....core.training.fix_trial import FixTrial, can_try, plan_fix
from ...forms.form_dialog import ask_consent
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.panel import Panel, Place
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import icon_button
from ...widgets.dialogs import TextPrompt, confirm, show_dialog, show_message_box
from ...widgets.labels import ElidedLabel, Placeholder
from ...widgets.notice import Notice
from .card import FindingCard

MOST_RUNS_UNASKED = 500
PURPOSE = "The doctor names what went wrong in a run, and what to try."
NOTHING_FOUND = "No sign of trouble in this run's curves."
NOTHING_TO_JUDGE = "It has not failed or turned NaN. Its learning is not judged: it logs no known loss or entropy."
TITLE = "Try this fix"
_NAME_AN_ENV = "name one (--env)"


class DoctorPanel(Panel):
    name, title, place, order, key = "doctor", "Doctor", Place.LOWER_LEFT, 9, "Alt+7"
    in_view_menu = False

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._diagnoses = self.workspace.diagnoses
        self._diagnoses.changed.connect(self.invalidate)
        self._asking = QTimer(self, singleShot=True, interval=0)
        self._asking.timeout.connect(self._want)
        self.invalidated.connect(self._asking.start)
        self._had_findings = self._was_asked = False
        self.cards: dict[Fault, FindingCard] = {}
        self._judge = LatestJobRunner(shell.jobs)
        self._trials: list[tuple[Finding, Run, Run]] = []
        self._pinned: list[Plot] = []
        """For the finding that was shown last. The user's own pins stay."""
        self._results: dict[tuple[str, Fault], FixResult] = {}

    @property
    def findings(self) -> list[Finding] | None:
        """Those of the current run, once they are known."""
        return self._diagnoses.findings(run.id) if (run := self.workspace.current) else None

    @property
    def is_empty(self) -> bool:
        """It comes for the current run's findings, and then stays for the others', so as not to come and go."""
        return not (self.findings or (self._had_findings and self._troubled()))

    @property
    def _waits_to_be_asked(self) -> bool:
        return len(self.workspace.shown) > MOST_RUNS_UNASKED and not self._was_asked

    def commands(self) -> Iterator[Command]:
        yield Command("panel.doctor", "Ask the doctor", self._come_forward, Menu.ANALYSE, (self.key,))
        has_other = Need(self._troubled, "The doctor has found nothing in another shown run")
        yield Command("doctor.next", "Go to the next run with a finding", self._next, Menu.ANALYSE, needs=[has_other])

    def build(self) -> None:
        self.heading = ElidedLabel(kind="title")
        self.heading.setContentsMargins(SPACE // 2, 0, 0, 0)
        self.others = ElidedLabel(tone="muted")
        self.next_button = icon_button(self.shell.theme, "right", "Go to the next run with a finding", self._next)
        self.bar = Bar(self.heading, None, self.others, self.next_button)
        self.notice = Notice(self.shell.commands.action("panel.doctor"), "Look at all")
        self.notice.button.setObjectName("small")
        self.notice.label.set_tone("muted")
        self.placeholder = Placeholder()
        holder = QWidget()
        self._card_column = QVBoxLayout(holder)
        self._card_column.setContentsMargins(SPACE // 2, 0, SPACE // 2, SPACE // 2)
        self._card_column.setSpacing(SPACE // 2)
        self._card_column.addStretch()
        self.area = QScrollArea(widgetResizable=True)
        self.area.setFrameShape(QFrame.Shape.NoFrame)
        self.area.setAccessibleName("Findings")
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.area.setMinimumHeight(4 * SPACE)
        self.area.setWidget(holder)
        for widget, share in (self.bar, 0), (self.notice, 0), (self.area, 1), (self.placeholder, 1):
            self.column.addWidget(widget, share)

    def refresh(self) -> None:
        run = self.workspace.current
        self._want()
        findings, others = self.findings, self._troubled()
        self.bar.setVisible(bool(run))
        self.heading.setText(self.workspace.names.of(run) if run else "")
        self.others.setText(counted(len(others), "other"))
        self.others.setToolTip(f"Findings in {counted(len(others), 'other shown run')}")
        for widget in self.others, self.next_button:
            widget.setVisible(bool(others))
        unseen = (
            sum(self._diagnoses.findings(each.id) is None for each in self.workspace.shown) * self._waits_to_be_asked
        )
        self.notice.set_message(f"{counted(unseen, 'shown run')} not looked at" if unseen else "")
        self.area.setVisible(bool(findings))
        self.placeholder.set_message("" if findings else self._emptiness(run, findings))
        self._show_cards(findings or [])
        self._judge_trials(findings or [])
        self.shell.commands.refresh()

    def _come_forward(self) -> None:
        self._was_asked = True
        self.invalidate()
        self.shell.show_panel(self.name)
        self.take_focus()

    def _want(self) -> None:
        """Out of sight, or unasked among very many runs, it looks at one only when that becomes the current one."""
        self._had_findings |= bool(self.findings)
        others = self.workspace.shown if self.is_shown and not self._waits_to_be_asked else []
        self._diagnoses.want(run.id for run in filter(None, (self.workspace.current, *others)))

    def _emptiness(self, run: Run | None, findings: list[Finding] | None) -> str:
        if not run:
            return self.why_no_runs(PURPOSE)
        if (judged := self._diagnoses.judged(run.id)) and judged.failure:
            return f"{judged.failure[0].upper()}{judged.failure[1:]}"
        return "Looking…" if findings is None else NOTHING_FOUND if has_learning_curves(run) else NOTHING_TO_JUDGE

    def _show_cards(self, findings: list[Finding]) -> None:
        if list(self.cards) != [finding.name for finding in findings]:
            for card in self.cards.values():
                card.hide()
                card.deleteLater()
            actions = {"curves": self._show_curves, "episodes": self._show_episodes, "fix": self._plan}
            self.cards = {finding.name: FindingCard(finding, actions) for finding in findings}
            for position, card in enumerate(self.cards.values()):
                self._card_column.insertWidget(position, card)
        for finding in findings:
            result = self._results.get((finding.run.id, finding.name))
            self.cards[finding.name].show_finding(finding, can_try(finding), result)

    def _judge_trials(self, findings: list[Finding]) -> None:
        runs = self.workspace.runs.values()
        trials = [(finding, *forks) for finding in findings if (forks := find_trial(finding, runs))]
        if trials != self._trials:
            self._trials = trials
            self._judge.run(lambda _: {(it.run.id, it.name): judge_fix(it, *two) for it, *two in trials}, self._take)

    def _take(self, results: dict[tuple[str, Fault], FixResult]) -> None:
        self._results = results
        self.invalidate()

    def _troubled(self) -> list[Run]:
        """The other shown runs with findings, from the current one on."""
        shown, current = self.workspace.shown, self.workspace.current
        at = shown.index(current) if current in shown else -1
        return [run for run in shown[at + 1 :] + shown[: max(at, 0)] if self._diagnoses.findings(run.id)]

    def _next(self) -> None:
        for run in self._troubled()[:1]:
            self.workspace.selection.make_current(run.id)
            self.shell.show_panel(self.name)

    def _go_to(self, finding: Finding) -> None:
        self.workspace.selection.reveal(finding.run)
        self.workspace.selection.make_current(finding.run.id)
        if finding.step is not None:
            self.workspace.cursor.move(Moment(finding.step, finding.step_unit))

    def _show_curves(self, finding: Finding) -> None:
        """Pinned, since they may lie far apart."""
        self._go_to(finding)
        curves, tags = self.workspace.curves, all_tags(self.workspace.shown)
        plots = list(dict.fromkeys(first_plot_of(tag, finding.run, tags) for tag in finding.tags))
        if len(tags_by_environment(self.workspace.shown)) > 1:  # or another task's scale might flatten them
            (environment,) = tags_by_environment([finding.run])
            plots = [plot.in_environment(environment) for plot in plots]
        kept = [plot for plot in curves.pinned if plot not in (*plots, *self._pinned)]
        self._pinned = [plot for plot in plots if plot in self._pinned or plot not in curves.pinned]
        curves.set_pinned(*plots, *kept)
        curves.reveal(plots[0], scroll_to_top=True)

    def _show_episodes(self, finding: Finding) -> None:
        self._go_to(finding)
        self.workspace.cursor.list_requested.emit()

    def _plan(self, finding: Finding, env: str | None = None) -> None:
        plugins = list(self.workspace.plugins.files)

        def plan() -> tuple[FixTrial, list[str]]:
            trial = plan_fix(finding, env=env, plugins=plugins)
            return trial, trial.fix.outside_code()

        self.shell.jobs.run(
            lambda _: plan(),
            lambda planned: self._offer(finding, *planned),
            partial(self._refuse, finding),
            label="Preparing the forks",
        )

    def _refuse(self, finding: Finding, message: str) -> None:
        if _NAME_AN_ENV in message:
            prompt = f"Nothing in {finding.run.name} names its environment. Give its Gymnasium id:"
            show_dialog(TextPrompt(self.shell.window, TITLE, prompt, "", partial(self._plan, finding)))
        else:
            show_message_box(self.shell.window, TITLE, f"{finding.run.name} cannot be forked as it is: {message}")

    def _offer(self, finding: Finding, trial: FixTrial, needs: list[str]) -> None:
        changes = ", ".join(f"{key} = {value}" for key, value in finding.changes.items())
        ends = " or ".join(f"{end:,.0f}" for end in trial.fix.recipe.stop.values())
        text = f"Two runs begin at {trial.origin}, and train to step {ends}.\n\nThe fix has {changes}. "
        text += "\n\n".join(["The control is unchanged.", *trial.fix.warnings])
        start = partial(self._start, trial, trusted=bool(needs))
        then = partial(ask_consent, self.shell.window, "fork", needs, start) if needs else start
        confirm(self.shell.window, TITLE, text, {"Train both": then})

    def _start(self, trial: FixTrial, trusted: bool) -> None:
        for job in trial.fix, trial.control:
            self.workspace.trainings.start(job.trusted() if trusted else job, follow=False)
        self.shell.notify("Starting the fix and its control")
        self.workspace.curves.show_requested.emit()

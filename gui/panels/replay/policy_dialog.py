"""What the dialogs that use a checkpoint share: choosing it, its environment, and the user's yes to its code."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from ....core.base.plugins import loaded_plugins
from ....core.base.progress import Progress
from ....core.episodes.step_labels import place_text, step_text
from ....core.policies.mismatches import PLAY_ANYWAY, refusal_of
from ....core.policies.policy_file import remember_policy_file
from ....core.policies.registry import playable_checkpoints, saved_policy
from ....core.policies.saved_policy import NO_NORMALIZER, SavedPolicy
from ....core.runs import Checkpoint, Run
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.controls import Choice
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label
from .network_fields import NetworkFields

Result = TypeVar("Result")
Work = Callable[[list[SavedPolicy], Progress], Result]
WIDTH = 580


class CheckpointPicker(QWidget):
    def __init__(self, shell: Shell, name: str, on_pick: Callable[[], object]) -> None:
        super().__init__()
        self._on_pick = on_pick
        self._runs = {run.id: run for run in shell.workspace.runs.values() if playable_checkpoints(run)}
        self._run = Choice(
            f"{name}: run", {run.id: shell.workspace.names.of(run) for run in self._runs.values()}, self._pick_run
        )
        self._checkpoint = Choice[Checkpoint](name, {}, lambda _: on_pick())
        self.setFocusProxy(self._checkpoint)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for choice, share in (self._run, 2), (self._checkpoint, 3):
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            row.addWidget(choice, share)

    @property
    def run(self) -> Run:
        return self._runs[self._run.chosen]

    @property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint.chosen

    @property
    def title(self) -> str:
        return f"{self.run.name}, {place_text(self.checkpoint, 'sentence')}"

    def choose(self, run: Run, checkpoint: Checkpoint) -> None:
        self._run.show_value(run.id)
        self._checkpoint.offer({each: f"{step_text(each)} · {each.file.name}" for each in playable_checkpoints(run)})
        self._checkpoint.show_value(checkpoint)
        self._on_pick()

    def _pick_run(self, _: str) -> None:
        step = self.checkpoint.step or 0
        self.choose(self.run, min(playable_checkpoints(self.run), key=lambda each: abs((each.step or 0) - step)))


@dataclass
class RememberedAnswers:
    """What the user has answered in this window."""

    allowed: set[str] = field(default_factory=set)
    """Outside code."""
    envs: dict[str | None, str | None] = field(default_factory=dict)
    """By the id of a run, for those whose log names none."""
    wrappers: dict[str | None, str] = field(default_factory=dict)
    """By the id of a run, for those whose log names none."""
    networks: dict[str | None, dict[str, str]] = field(default_factory=dict)
    """By the id of a run, what its checkpoints cannot say of their network."""


@dataclass(frozen=True)
class _Survey:
    policies: list[SavedPolicy]
    """As they are used once the user has allowed `code`."""
    code: list[str]
    refusal: str


class PolicyDialog(Generic[Result], Dialog):
    """It steps aside while its work runs, and comes back with the reason if that is refused."""

    def __init__(
        self, shell: Shell, memory: RememberedAnswers, title: str, intro: str, verb: str, *, plays: bool
    ) -> None:
        super().__init__(shell.window)
        self.setWindowTitle(title)
        self.setFixedWidth(WIDTH)
        self.shell, self._memory, self._plays = shell, memory, plays
        self._runner = LatestJobRunner(shell.jobs)
        self._pickers: list[CheckpointPicker] = []
        self._survey: _Survey | None = None
        self._is_laid_out = self._is_eager = self._was_refused = False
        self.recorded_with: dict[str, Any] = {}
        """The details of an episode, whose environment, wrappers and normaliser then come first."""
        self.env, self.wrappers, self.normalizer = map(self._field, ("Environment", "Wrappers", "Normaliser"))
        self.inexact = QCheckBox("Play it anyway, labelled as inexact")
        self.inexact.toggled.connect(self._look)
        self.warning, self.code, self.error = (Label(tone=tone, wrap=True) for tone in ("warning", "", "bad"))
        self.trust = QCheckBox("I trust these files: run their code")
        self.trust.toggled.connect(self._enable)
        self.form = QFormLayout()
        self.form.setSpacing(SPACE)
        self.form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self.network = NetworkFields(shell, self.form, lambda: self._pickers[0].checkpoint.file, self._look)
        column = QVBoxLayout(self)
        column.setSpacing(SPACE + SPACE // 2)
        column.addWidget(Label(intro, tone="muted", wrap=True))
        column.addLayout(self.form)
        for widget in self.code, self.trust, self.error, self.warning, self.inexact:
            column.addWidget(widget)
            widget.hide()
        # The box joins the dialog before it gets buttons, or else Enter would mean Cancel.
        column.addWidget(buttons := QDialogButtonBox())
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        self.start_button = QPushButton(verb)
        buttons.addButton(self.start_button, QDialogButtonBox.ButtonRole.AcceptRole)
        self.start_button.setDefault(True)
        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        self.rejected.connect(self._end)

    def work(self) -> Work[Result]:
        """Reads the widgets now, and gives the call that a worker makes."""
        raise NotImplementedError

    def take(self, result: Result) -> None:
        raise NotImplementedError

    def add_picker(self, name: str, run: Run, checkpoint: Checkpoint) -> CheckpointPicker:
        self._pickers.append(picker := CheckpointPicker(self.shell, name, self._look))
        picker.choose(run, checkpoint)
        self.form.addRow(name, picker)
        return picker

    def ask(self, unless_obvious: bool = False) -> None:
        """With `unless_obvious`, it starts unseen where there is nothing to warn of and no code to allow."""
        self.network.add_rows()
        for edit in self.env, self.wrappers, self.normalizer:
            self.form.addRow(edit.accessibleName(), edit)
        self.form.setRowVisible(self.env, self._plays)
        self.form.setRowVisible(self.wrappers, self._plays)
        self.form.setRowVisible(self.normalizer, False)
        self._pickers[0].setFocus()
        self._is_laid_out, self._is_eager = True, unless_obvious
        self._look()
        if not unless_obvious:
            self.open()

    def _field(self, name: str) -> QLineEdit:
        edit = QLineEdit()
        edit.setAccessibleName(name)
        edit.textEdited.connect(self._look)
        return edit

    def _look(self) -> None:
        if not self._is_laid_out:
            return
        chosen = [(picker.checkpoint.file, picker.run) for picker in self._pickers]
        edits = self.env, self.wrappers, self.normalizer
        env, wrappers, normalizer = (edit.text().strip() if edit.isModified() else None for edit in edits)
        recorded, plays, inexact, before = (
            self.recorded_with,
            self._plays,
            self.inexact.isChecked(),
            deepcopy(self._memory),
        )

        foreign = {
            each.checkpoint.file for each in self._pickers if not (each.checkpoint.trainable or each.checkpoint.library)
        }
        self.network.offer_policy_file(bool(foreign))
        policy_file, answers = self.network.policy_file, dict(self.network.answers)

        def prepared(file: Path, run: Run) -> SavedPolicy:
            policy = saved_policy(file, run, loaded_plugins(), policy_file=policy_file if file in foreign else None)
            policy = policy.with_answers(before.networks.get(run.id, {})).as_when_it_played(recorded)
            policy = policy.with_answers(answers)
            if not policy.env_title:
                policy = policy.in_env(before.envs.get(run.id), typed=True)
            policy = policy.in_env(env, typed=True)
            if wrappers is not None:
                policy = policy.with_wrappers([wrappers], typed=True)
            elif run.id in before.wrappers and not (policy.wrappers or recorded):
                policy = policy.with_wrappers([before.wrappers[run.id]], typed=True)
            if normalizer and policy.normalizer:
                policy = policy.with_typed_normalizer(normalizer)
            policy = policy.inexact() if inexact else policy
            return policy if plays else policy.without_env()

        def survey(_: Progress) -> _Survey:
            policies = [prepared(file, run) for file, run in chosen]
            needs = [policy.outside_code() for policy in policies]
            once_allowed = [policy.trusted() if need else policy for policy, need in zip(policies, needs, strict=True)]
            refusal = refusal_of(chain(*(policy.mismatches for policy in policies if not policy.allows_inexact)))
            return _Survey(once_allowed, list(dict.fromkeys(chain(*needs))), refusal)

        self._survey = None
        self._enable()
        self._runner.cancel()
        self._runner.run(survey, self._show_survey, self._show_failure)

    def _show_failure(self, message: str) -> None:
        self.network.show([])
        self._refuse(message)

    def _show_survey(self, survey: _Survey) -> None:
        self._survey, first = survey, survey.policies[0]
        self.network.show(survey.policies)
        needs_env = any(map(self._needs_env, survey.policies))
        for edit in self.env, self.wrappers:
            self.form.setRowVisible(edit, needs_env)
        envs = list(dict.fromkeys(policy.env_title for policy in survey.policies))
        self.env.setPlaceholderText(
            " and ".join(filter(None, envs)) or "The log names none. Give one, like CartPole-v1"
        )
        if not self.env.isModified():
            self.env.setText(first.env or "" if len(envs) == 1 else "")
            if needs_env and not all(envs):
                self.env.setFocus()
        wrappers = {", ".join(map(str, policy.wrappers)) for policy in survey.policies}
        self.wrappers.setPlaceholderText("Each run's own" if len(wrappers) > 1 else "Such as RescaleAction(-1, 1)")
        if not self.wrappers.isModified():
            self.wrappers.setText(wrappers.pop() if len(wrappers) == 1 else "")
        self.form.setRowVisible(self.normalizer, first.normalizer is not None and len(survey.policies) == 1)
        if first.normalizer:
            self.normalizer.setPlaceholderText(f"The path of {first.normalizer.title}, or {NO_NORMALIZER}")
        if not self.normalizer.isModified():
            self.normalizer.setText(str((not survey.refusal and first.normalizer_file) or ""))
        warnings = list(dict.fromkeys(warning for policy in survey.policies for warning in policy.warnings))
        heading = "This runs code from outside Rollscope, which can do anything that you can:"
        code = "\n".join([heading, *(f"• {need}" for need in survey.code)]) if survey.code else ""
        if code != self.code.text():
            self.trust.setChecked(self._memory.allowed.issuperset(survey.code))
        self.trust.setVisible(bool(code))
        self._set_message(
            {self.warning: "" if survey.refusal else "\n".join(warnings), self.code: code, self.error: survey.refusal}
        )
        self._enable()
        if self._is_eager:
            self._is_eager = False
            if self.start_button.isEnabled() and not warnings:
                self._start()
            else:
                self.open()

    def _needs_env(self, policy: SavedPolicy) -> bool:
        return self._plays or not policy.knows_spaces

    def _set_message(self, texts: dict[Label, str]) -> None:
        for label, text in texts.items():
            label.setText(text)
            label.setVisible(bool(text))
        self.inexact.setVisible(self.inexact.isChecked() or PLAY_ANYWAY in self.error.text())
        self.setFixedHeight(self.heightForWidth(WIDTH))

    def _enable(self) -> None:
        survey = self._survey
        is_allowed = survey and not survey.refusal and (self.trust.isChecked() or not survey.code)
        has_env = survey and all(policy.env_title for policy in survey.policies if self._needs_env(policy))
        is_answered = survey and not any(policy.unanswered for policy in survey.policies)
        self.start_button.setEnabled(bool(is_allowed and has_env and is_answered))

    def _start(self) -> None:
        if not (self._survey and self.start_button.isEnabled()):
            return
        self._memory.allowed.update(self._survey.code)
        policies = self._survey.policies
        self._memory.envs |= {each.run_id: each.env for each in policies if each.env_is_typed}
        self._memory.wrappers |= {
            each.run_id: ", ".join(map(str, each.wrappers)) for each in policies if each.wrappers_are_typed
        }
        self._memory.networks |= {each.run_id: dict(each.answers) for each in policies if each.answers}
        work, self._was_refused = self.work(), False
        names_a_file = self.network.policy_file is not None

        def perform(progress: Progress) -> Result:
            result = work(policies, progress)
            for policy in policies if names_a_file else ():
                remember_policy_file(policy.checkpoint, policy.policy_file)
            return result

        self.hide()
        self.shell.jobs.run(perform, self.take, self._refuse, self.windowTitle(), self._after_work)

    def _refuse(self, message: str) -> None:
        self._was_refused, self._is_eager = True, False
        starts_with_a_word = message.partition(" ")[0].isalpha()  # and not with the name of a file
        self._set_message({self.error: message[:1].upper() + message[1:] if starts_with_a_word else message})
        if not self.isVisible():
            self.open()

    def _after_work(self) -> None:
        if not self._was_refused:
            self._end()

    def _end(self) -> None:
        self._runner.cancel()
        self.deleteLater()


def number_field(name: str, least: int, most: int, value: int) -> QSpinBox:
    edit = QSpinBox(minimum=least, maximum=most, value=value)
    edit.setAccessibleName(name)
    return edit

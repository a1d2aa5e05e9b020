"""The dialogs that go on from a checkpoint: in a new run, or in the same one."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QPushButton

from ...core.formats.own.checkpoint_file import CheckpointRecord
from ...core.runs import Checkpoint, Run, Status
from ...core.runs.hparams import flatten
from ...core.training.algorithms.config import RUN, settings_of
from ...core.training.algorithms.settings import Setting
from ...core.training.jobs import Job, fork_job, resume_job
from ...core.training.recipes import algorithm_config, changed
from ...core.training.results import STEP_KEYS
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.labels import ElidedLabel, Label
from .launch_dialog import Card, Choices, LaunchDialog
from .plugins import Plugins
from .training import Training
from .trainings import Trainings

_CONFIG = "config."
"""Keeps a Trainable's own keys apart from the steps."""


def _steps_setting(reached: int, end: float | None) -> Setting:
    """A run that has reached its end is offered as much again."""
    default = None if end is None else int(end) if end > reached else max(2 * int(end), reached + 1)
    help = "Steps in all, with those so far; auto keeps the run's end. Schedules keep their first horizon"
    return Setting("steps", "int", default, help, RUN, optional=True, above=reached)


class ResumeDialog(LaunchDialog):
    def __init__(
        self, shell: Shell, trainings: Trainings, choices: Choices, plugins: Plugins, training: Training
    ) -> None:
        super().__init__(shell, trainings, choices, f"Resume {training.name}", "Resume")
        self._plugins, self._training = plugins, training
        run, pace = shell.workspace.runs.get(training.run_id or ""), training.pace
        saved_at = max((checkpoint.step or 0 for checkpoint in run.checkpoints), default=0) if run else 0
        end = pace.total if pace else None
        # Killed between its last checkpoint and its end, a run has only to be marked as finished.
        is_all_saved = training.state is not Status.FINISHED and saved_at >= (end or 0)
        self.form.offer({"steps": _steps_setting(saved_at, None if is_all_saved else end)})
        origin = f"its last checkpoint, at step {saved_at:,}" if saved_at else "the beginning, as it has no checkpoint"
        self.arrange(Label(f"{training.name} goes on from {origin}.", wrap=True), new_folder=False)
        self.resize(640, 0)
        self.form.reveal("steps")

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        return partial(resume_job, self._training.folder, self.form.values["steps"], plugins=list(self._plugins.files))


class ForkDialog(LaunchDialog):
    def __init__(
        self,
        shell: Shell,
        trainings: Trainings,
        choices: Choices,
        plugins: Plugins,
        origin: tuple[Run, Checkpoint, CheckpointRecord],
    ) -> None:
        parent, self._checkpoint, record = origin
        super().__init__(shell, trainings, choices, f"Fork {parent.name}", "Fork")
        self._plugins = plugins
        self.origin = ElidedLabel(kind="title")
        self.origin.setText(f"From step {record.step:,} of {parent.name}")
        self.differences = Label(wrap=True)
        self.reset_button = QPushButton("Reset", autoDefault=False)
        self.reset_button.clicked.connect(lambda: self.form.enter({}))
        self.arrange(self.origin, self._card(record))
        self.resize(960, 560)
        self.form.edited.connect(self._list_differences)

        training = trainings.by_folder.get(parent.path)
        end = training.pace.total if training and training.pace else record.recipe.stop.get(STEP_KEYS[record.step_unit])
        steps = {"steps": _steps_setting(record.step, end)}
        config = algorithm_config(record.recipe)
        if config:
            settings = {**settings_of(config.algo), **steps}
            base = {name: value for name, value in config.to_dict().items() if name not in steps}
        else:
            settings, base = steps | _config_settings(record.recipe.config), {}
            self.require_process(True)
        self.form.offer(settings, base, lambda change: changed(record.recipe, _hparams_among(change)))
        self.form.reveal("lr" if config else "steps")

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        changes, files = _hparams_among(self.form.changes), list(self._plugins.files)
        return partial(fork_job, self._checkpoint, out, self.form.values["steps"], changes, plugins=files)

    def _card(self, record: CheckpointRecord) -> Card:
        facts = [self._checkpoint.file.name, f"Step {record.step:,}"]
        if record.score is not None:
            facts.append(f"Score {record.score:.5g}")
        card = Card()
        card.column.addWidget(Label("Starts from", kind="title"))
        card.column.addWidget(Label("\n".join(facts), tone="muted", wrap=True))
        card.column.addSpacing(2 * SPACE)
        card.column.addWidget(Label("Differs from its parent in", kind="title"))
        card.column.addWidget(self.differences)
        card.column.addStretch()
        card.column.addWidget(self.reset_button)
        return card

    def _list_differences(self) -> None:
        form = self.form
        lines = [f"{name}: {form.base_text(name)} → {form.texts[name]}" for name in form.changes if name != "steps"]
        self.differences.setText("\n".join(lines) or "Nothing yet, so it goes on just as its parent would.")
        self.differences.set_tone("" if lines else "muted")
        self.reset_button.setEnabled(bool(form.texts))


def _hparams_among(changes: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(_CONFIG): value for name, value in changes.items() if name != "steps"}


def _config_settings(config: dict[str, Any]) -> dict[str, Setting]:
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in flatten(config).items()}
    return {_CONFIG + key: Setting(_CONFIG + key, "text", text, "", "Config") for key, text in texts.items()}

"""The dialogs that continue from a checkpoint: in a new run, or in the same one."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QPushButton

from ....core.base.numbers import number_text
from ....core.formats.rollscope.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ....core.formats.rollscope.recipe import SB3_FORK
from ....core.runs import Checkpoint, Run, Status
from ....core.runs.hparams import flatten
from ....core.training.algorithms.registry import settings_of
from ....core.training.checkpoints.holds import CheckpointHold
from ....core.training.checkpoints.replay_files import SavedBuffer
from ....core.training.config.built_in import ReplayConfig
from ....core.training.config.settings import RUN, Setting
from ....core.training.execution.status import TrainingStatus
from ....core.training.jobs.job import Job, fork_job, resume_job
from ....core.training.jobs.recipes import algorithm_config, changed, needs_process
from ....core.training.jobs.trust import Consent, load_algorithm
from ....core.training.registry import own_module
from ....core.training.results import STEP_KEYS, meets
from ...forms.form_dialog import Card
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.labels import ElidedLabel, Label
from .launch_dialog import Choices, LaunchDialog

_CONFIG = "config."
"""Keeps a Trainable's own keys apart from the steps."""


def steps_setting(reached: int, end: float | None, stretches: bool = False) -> Setting:
    """A run that has reached its end is offered as much again."""
    default = None if end is None else int(end) if end > reached else max(2 * int(end), reached + 1)
    schedules = "stretch to a later end" if stretches else "keep their first horizon"
    help = f"Total steps, including those so far; auto keeps the run's end. Schedules {schedules}"
    return Setting("steps", "int", default, help, RUN, optional=True, above=reached)


def _new_end(steps: int | None, end: float | None) -> int | None:
    """Giving steps replaces all of a run's stop criteria, so unchanged ones are left out."""
    return None if steps == end else steps


class Origin(NamedTuple):
    """What a fork begins from."""

    record: CheckpointRecord
    buffer: SavedBuffer
    hold: CheckpointHold


def read_origin(checkpoint: Checkpoint) -> Origin:
    hold = CheckpointHold(checkpoint.file)
    record = read_checkpoint_file(checkpoint.file)
    load_algorithm(record.recipe, Consent())
    config = algorithm_config(record.recipe)  # refuses settings that the form could not show
    if isinstance(name := record.recipe.trainable, str) and config is None:
        own_module(name, "config")
    return Origin(
        record, SavedBuffer.read(checkpoint.file) if isinstance(config, ReplayConfig) else SavedBuffer(), hold
    )


class ResumeDialog(LaunchDialog):
    def __init__(self, shell: Shell, choices: Choices, training: TrainingStatus, saved_at: int) -> None:
        super().__init__(shell, choices, f"Resume {training.name}", "Resume")
        self._training = training
        self._end = end = training.progress.total if training.progress else None
        if training.state is Status.FINISHED:
            end = min(end or saved_at, saved_at)
        elif end and saved_at >= end:
            end = None  # killed after its last checkpoint, it has only to be marked as finished
        self.require_process(training.recipe is not None and needs_process(training.recipe))
        origin = f"its last checkpoint, at step {saved_at:,}" if saved_at else "the beginning, as it has no checkpoint"
        self.arrange(Label(f"{training.name} continues from {origin}.", wrap=True), new_folder=False)
        is_sb3 = training.recipe is not None and training.recipe.trainable == SB3_FORK
        self.form.offer({"steps": steps_setting(saved_at, end, stretches=is_sb3)})
        self.resize(640, 0)
        self.form.reveal("steps")

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        steps = _new_end(self.form.values["steps"], self._end)
        return partial(resume_job, self._training.folder, steps, plugins=list(self.shell.workspace.plugins.files))


class ForkForm(LaunchDialog):
    """The settings, beside a card of what the fork starts from and differs in."""

    def __init__(self, shell: Shell, choices: Choices, parent: Run, step: int, hold: CheckpointHold) -> None:
        super().__init__(shell, choices, f"Fork {parent.name}", "Fork")
        self._hold = hold
        self.origin = ElidedLabel(kind="title")
        self.origin.setText(f"From step {step:,} of {parent.name}")
        self.facts = Label(tone="muted", wrap=True)
        self.differences = Label(wrap=True)
        self.losses = Label(wrap=True)
        self.reset_button = QPushButton("Reset", autoDefault=False)
        self.reset_button.clicked.connect(lambda: self.form.enter({}))
        self.arrange(self.origin, self._card())
        self.resize(960, 540)

    def done(self, result: int) -> None:
        hold = self._hold  # the job has its own
        self.shell.jobs.run(lambda _: hold.release())
        super().done(result)

    def list_differences(self, nothing: str) -> None:
        form = self.form
        lines = [
            f"{name}: {form.base_text(name) or '–'} → {form.texts[name]}" for name in form.changes if name != "steps"
        ]
        self.differences.setText("\n".join(lines) or nothing)
        self.differences.set_tone("" if lines else "muted")
        self.reset_button.setEnabled(bool(form.texts))

    def _card(self) -> Card:
        card = Card()
        card.column.addWidget(Label("Starts from", kind="title"))
        card.column.addWidget(self.facts)
        card.column.addSpacing(2 * SPACE)
        card.column.addWidget(Label("Differs from its parent in", kind="title"))
        card.column.addWidget(self.differences)
        card.column.addSpacing(SPACE)
        card.column.addWidget(self.losses)
        card.column.addStretch()
        card.column.addWidget(self.reset_button)
        return card


class ForkDialog(ForkForm):
    def __init__(self, shell: Shell, choices: Choices, origin: tuple[Run, Checkpoint, Origin]) -> None:
        parent, self._checkpoint, (record, self._buffer, hold) = origin
        self._config = config = algorithm_config(record.recipe)
        super().__init__(shell, choices, parent, record.step, hold)
        score = "" if record.score is None else f"\nIt scored {number_text(record.score)}"
        self.facts.setText(self._checkpoint.file.name + score)
        self.form.edited.connect(self._show_changes)

        training = shell.workspace.trainings.by_folder.get(parent.path)
        recipe = training.recipe if training and training.recipe else record.recipe
        self._end = recipe.stop.get(STEP_KEYS[record.step_unit])
        if meets(record.result, recipe.stop):  # such as a time that is up
            self._end = min(self._end or record.step, record.step)
        steps = {"steps": steps_setting(record.step, self._end)}
        if config:
            settings = {**settings_of(config.algo), **steps}
            base = {name: value for name, value in config.to_dict().items() if name not in steps}
        elif isinstance(name := record.recipe.trainable, str):
            own = {key: each for key, each in own_module(name, "config").SETTINGS.items() if not each.shapes_weights}
            settings, base = steps | own, {key: value for key, value in record.recipe.config.items() if key in own}
        else:
            settings, base = steps | _config_settings(record.recipe.config), {}
            self.require_process(True)
        self.form.offer(settings, base, lambda change: changed(record.recipe, _hparams_among(change)))
        self.form.reveal("lr" if config else "steps")

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        changes, files = _hparams_among(self.form.changes), list(self.shell.workspace.plugins.files)
        steps = _new_end(self.form.values["steps"], self._end)
        return partial(fork_job, self._checkpoint, out, steps, changes, plugins=files)

    def _show_changes(self) -> None:
        repeats = self._describe_buffer()
        self.list_differences(
            "Nothing yet, so it continues just as its parent would." if repeats else "No setting yet."
        )

    def _describe_buffer(self) -> bool:
        """Whether the fork begins with all of its parent's transitions that it has room for."""
        parent, lost, emptied = self._config, "", ""
        if isinstance(parent, ReplayConfig):
            fork = parent.changed({name: self.form.values[name] for name in ("buffer_size", "env_kwargs", "wrappers")})
            lost = self._buffer.loss_warning(parent, fork)
            if not fork.has_same_task(parent):
                emptied = "It starts with an empty replay buffer, since its parent's steps are of another environment."
        self.losses.setText(lost or emptied)
        self.losses.set_tone("bad" if lost else "muted")
        return not (lost or emptied)


def _hparams_among(changes: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(_CONFIG): value for name, value in changes.items() if name != "steps"}


def _config_settings(config: dict[str, Any]) -> dict[str, Setting]:
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in flatten(config).items()}
    return {_CONFIG + key: Setting(_CONFIG + key, "text", text, "", "Config") for key, text in texts.items()}

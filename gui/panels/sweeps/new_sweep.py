"""The form for a new sweep."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.base.saved_state import Int32
from ....core.training.algorithms.registry import settings_of
from ....core.training.execution.executor_config import ExecutorConfig
from ....core.training.sweeps.opening import folder_for, placed_in
from ....core.training.sweeps.plan import SweepPlan, make_plan
from ....core.training.sweeps.sweep_file import SweepRecord
from ...forms.env_algo_fields import EnvAlgoFields
from ...forms.form_dialog import FormDialog, labelled
from ...forms.plugins import Plugins
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.labels import Label
from .axes import GRID, KINDS, AxisLines, SweepAxis, grid_and_random
from .executor_fields import ExecutorFields
from .number_fields import counter
from .plan_card import PlanCard


@dataclass
class SweepChoices:
    """What the user last started a sweep with."""

    env: str = "CartPole-v1"
    algo: str = "ppo"
    texts: dict[str, str] = field(default_factory=dict)
    axes: list[SweepAxis] = field(default_factory=lambda: [SweepAxis("lr", GRID, "1e-3, 1e-4")])
    seeds: Int32 = 5
    samples: Int32 = 10
    median_stop: bool = False
    parallel: Int32 | None = None
    placement: ExecutorConfig = field(default_factory=ExecutorConfig)

    def __post_init__(self) -> None:
        if unknown := {axis.kind for axis in self.axes} - KINDS.keys():
            raise ValueError(f"there is no kind of axis {min(unknown)}")


class NewSweepDialog(FormDialog):
    noun = "sweep"

    def __init__(self, shell: Shell, choices: SweepChoices, plugins: Plugins) -> None:
        super().__init__(shell, "New sweep", "Start")
        self._choices, self._plugins = choices, plugins
        self._preview_runner = LatestJobRunner(shell.jobs)
        self.subject = EnvAlgoFields(shell, self.form, plugins, choices.env, choices.algo, with_trainables=False)
        self.swept = AxisLines(shell.theme, choices.axes)
        self.add_button = QPushButton("Add a setting", autoDefault=False)
        self.add_button.clicked.connect(self.swept.add)
        self.seeds = counter("Seeds: runs of each setting", choices.seeds)
        self.samples = counter("Random samples", choices.samples, " samples")
        self.median_stop = QCheckBox("Stop trials below the median")
        self.median_stop.setToolTip("From 30% of the steps on, a trial ends when its return is below the median")
        self.median_stop.setChecked(choices.median_stop)
        self.where = ExecutorFields(choices.placement, choices.parallel)
        self.card = PlanCard()
        self._arrange()

        self.form.texts = dict(choices.texts)
        for signal in self.form.edited, self.swept.edited, self.seeds.valueChanged, self.samples.valueChanged:
            signal.connect(self._preview)
        self.subject.changed.connect(self._offer_settings)
        plugins.failed.connect(self.refuse)
        self._offer_settings()
        self.subject.env.setFocus()

    def submit(self, out: str | None) -> None:
        try:
            planner, placement = self._planner(), self.where.placement
        except InputError as error:
            self.refuse(str(error))
            return
        parallel, median_stop = self.where.parallel, self.median_stop.isChecked()

        def prepare(_: Progress) -> tuple[Path, SweepRecord]:
            record = SweepRecord(plan=planner(), placement=placement, parallel=parallel, median_stop=median_stop)
            folder = folder_for(record.plan, out)
            return folder, placed_in(folder, record)

        self._runner.run(prepare, lambda prepared: self._start(*prepared), self.refuse)

    def done(self, result: int) -> None:
        self.subject.cancel()
        self._preview_runner.cancel()
        super().done(result)

    def _arrange(self) -> None:
        counts = labelled("Seeds", self.seeds, self.samples)
        counts.addStretch()
        counts.addWidget(self.add_button)
        head = QWidget()
        column = QVBoxLayout(head)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACE - 2)
        for widget in self.subject, Label("What varies", kind="title"), self.swept:
            column.addWidget(widget)
        column.addLayout(counts)
        column.addSpacing(SPACE // 2)
        column.addWidget(Label("What all trials share", kind="title"))
        self.where.line.addSpacing(SPACE + SPACE // 2)
        self.where.line.addWidget(self.median_stop, 1)
        ray_line = QHBoxLayout()
        ray_line.addWidget(self.where.ray_line)
        self.lay_out(head, [self.where.line, ray_line], self.card, new_folder=True)
        self.resize(1000, 660)

    def _offer_settings(self) -> None:
        self.swept.offer(settings_of(self.subject.algo.chosen))
        self.subject.offer_settings()

    def _planner(self) -> Callable[[], SweepPlan]:
        """Reads the widgets now, and gives the call that a worker makes."""
        grid, random = grid_and_random(self.swept.axes)
        return partial(
            make_plan,
            self.subject.env_id,
            self.subject.algo.chosen,
            self.form.changes,
            grid=grid,
            random=random,
            samples=self.samples.value(),
            seeds=self.seeds.value(),
            plugins=list(map(str, self._plugins.files)),
        )

    def _preview(self) -> None:
        axes = self.swept.axes
        self.samples.setVisible(any(axis.kind != GRID for axis in axes))
        for name, each in self.form.fields.items():
            for widget in each.label, each.editor:
                widget.setEnabled(name in self.form.errors or all(axis.key != name for axis in axes))
        self._show_form_errors()
        object_to = partial(self.card.set_message, "No trials yet", tone="warning")
        try:
            planner = self._planner()
        except InputError as error:
            self._preview_runner.cancel()
            object_to(str(error))
        else:
            self._preview_runner.run(lambda _: planner(), self.card.show_plan, object_to)

    def _start(self, folder: Path, record: SweepRecord) -> None:
        self._cancel_button.setText("Close")
        vars(self._choices).update(
            env=record.plan.env,
            algo=record.plan.algo,
            texts={name: text for name, text in self.form.texts.items() if name in self.form.changes},
            axes=self.swept.axes,
            seeds=self.seeds.value(),
            samples=self.samples.value(),
            median_stop=record.median_stop,
            parallel=record.parallel,
            placement=record.placement,
        )
        try:
            self.shell.workspace.sweeps.start(folder, record, self._take_result)
        except InputError as error:
            self.refuse(str(error))

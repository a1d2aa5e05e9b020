"""The form for a new run."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QCompleter, QPushButton, QVBoxLayout, QWidget

from ...core.base.progress import Progress
from ...core.training.algorithms.config import CONFIGS, RUN, settings_of
from ...core.training.algorithms.presets import make_config, presets
from ...core.training.algorithms.settings import Setting
from ...core.training.jobs import Job, train_job, trainable_job
from ...core.training.results import ITERATION
from ..shell.context import Shell
from ..shell.jobs import Lane
from ..shell.theme import SPACE
from ..widgets.controls import Choice
from ..widgets.labels import ElidedLabel
from .launch_dialog import Choices, LaunchDialog, labelled
from .network_card import NetworkCard
from .plugins import Plugins
from .trainings import Trainings

_TRAINABLE_SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("iterations", "int", 100, "Calls of step() to stop after; auto for no limit", RUN, True, low=1),
        Setting("checkpoint_frequency", "int", 10, "Iterations between checkpoints; 0 for only the last", RUN, low=0),
        Setting("config", "mapping", {}, 'Handed to setup(), such as {"lr": 1e-3}', RUN),
        Setting("stop", "mapping", {}, 'Also stop when a result reaches its value, such as {"score": 0.9}', RUN),
    )
}


class NewRunDialog(LaunchDialog):
    def __init__(self, shell: Shell, trainings: Trainings, choices: Choices, plugins: Plugins) -> None:
        super().__init__(shell, trainings, choices, "New training run", "Start")
        self._plugins = plugins
        self._env_lane = Lane(shell.jobs)
        self.env = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert, maxVisibleItems=18)
        self.env.setAccessibleName("Environment")
        self.env.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        if completer := self.env.completer():
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.env.addItems(list(presets()))
        self.env.setEditText(choices.env)
        self.algo = Choice("Algorithm", self._algorithms(), lambda _: self._offer_settings())
        self.algo.show_value(choices.algo)
        self.preset_note = ElidedLabel(tone="muted")
        self.plugin_button = QPushButton("Load plugin…", autoDefault=False)
        self.plugin_button.setToolTip("A Python file with your own environment, model or Trainable")
        self.plugin_button.clicked.connect(lambda: plugins.ask(self))
        self.reset_button = QPushButton("Reset", autoDefault=False)
        self.reset_button.setToolTip("Undo the changes that are marked with •")
        self.reset_button.clicked.connect(lambda: self.form.enter({}))
        self.network = NetworkCard(shell)
        self.arrange(self._head(), self.network)
        self.resize(960, 560)

        self.form.texts = dict(choices.texts)
        self.form.edited.connect(self._preview)
        self.env.editTextChanged.connect(self._offer_settings)
        plugins.loaded.connect(self._take_plugin)
        plugins.failed.connect(self.refuse)
        self._offer_settings()
        self._list_environments()
        self.env.setFocus()

    @property
    def env_id(self) -> str:
        return self.env.currentText().strip()

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        files = list(self._plugins.files)
        trainable = self._plugins.trainables.get(self.algo.value)
        if trainable is None:
            return partial(train_job, self.env_id, self.algo.value, self.form.changes, out, plugins=files)
        values = self.form.values
        stop = ({ITERATION: values["iterations"]} if values["iterations"] else {}) | values["stop"]
        frequency = values["checkpoint_frequency"]
        return partial(
            trainable_job, trainable, values["config"], stop, out, checkpoint_frequency=frequency, plugins=files
        )

    def remember(self) -> None:
        super().remember()
        self.choices.env, self.choices.algo = self.env_id, self.algo.value
        self.choices.texts = {name: text for name, text in self.form.texts.items() if name in self.form.changes}

    def done(self, result: int) -> None:
        self._env_lane.cancel()
        self.network.cancel()
        super().done(result)

    def _head(self) -> QWidget:
        head = QWidget()
        column = QVBoxLayout(head)
        column.setContentsMargins(0, 0, 0, SPACE // 2)
        column.setSpacing(SPACE - 2)
        first = labelled("Environment", self.env, self.plugin_button)
        first.setStretchFactor(self.env, 1)
        second = labelled("Algorithm", self.algo, self.preset_note, self.reset_button)
        second.insertSpacing(2, SPACE)
        second.setStretchFactor(self.preset_note, 1)
        column.addLayout(first)
        column.addLayout(second)
        return head

    def _algorithms(self) -> dict[str, str]:
        return {algo: algo.upper() for algo in CONFIGS} | {title: title for title in self._plugins.trainables}

    def _offer_settings(self) -> None:
        algo, is_built_in = self.algo.value, self.algo.value in CONFIGS
        self.env.setEnabled(is_built_in)
        self.require_process(not is_built_in)
        self.preset_note.setText(_preset_note(self.env_id, algo) if is_built_in else "")
        if is_built_in:
            config = make_config(algo, self.env_id)
            self.form.offer(settings_of(algo), config.to_dict(), config.changed)
        else:
            self.form.offer(_TRAINABLE_SETTINGS)

    def _preview(self) -> None:
        self.reset_button.setEnabled(bool(self.form.changes or self.form.errors))
        if self.algo.value not in CONFIGS:
            self.network.say("Your own Trainable", "It makes its own environment and model, in a process of its own.")
        elif not self.env_id:
            self.network.say("Network", "It depends on the environment: choose one.")
        else:
            self.network.describe(self.env_id, make_config(self.algo.value, self.env_id, self.form.changes))

    def _list_environments(self) -> None:
        def show(env_ids: list[str]) -> None:
            listed = {self.env.itemText(index) for index in range(self.env.count())}
            with QSignalBlocker(self.env):
                self.env.addItems([env_id for env_id in env_ids if env_id not in listed])

        self._env_lane.run(_environments, show)

    def _take_plugin(self, new_envs: list[str], trainables: list[str]) -> None:
        self.algo.offer(self._algorithms())
        if trainables:
            self.algo.show_value(trainables[0])
        elif new_envs and self.env_id not in new_envs:
            self.env.setEditText(new_envs[0])
        self.network.cancel()
        self._offer_settings()
        self._list_environments()


def _environments(_: Progress) -> list[str]:
    from ...core.envs.factory import FACTORY_IDS
    from ...core.envs.making import env_ids

    return list(dict.fromkeys([*FACTORY_IDS, *env_ids()]))


def _preset_note(env_id: str, algo: str) -> str:
    with_preset = presets().get(env_id, {})
    if algo in with_preset:
        return "With the preset for this environment"
    if with_preset:
        return f"With its defaults; there is a preset for {' and '.join(with_preset).upper()}"
    return "With its defaults"

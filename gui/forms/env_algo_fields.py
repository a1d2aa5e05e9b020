"""The head of a form: which environment, and which algorithm."""

from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from ...core.base.progress import Progress
from ...core.envs.families.table import FAMILIES
from ...core.training.algorithms.registry import is_algorithm, list_algorithms, select_algorithm, settings_of
from ...core.training.config.built_in import BUILT_IN
from ...core.training.config.presets import kind_defaults, make_config, presets
from ...core.training.config.task_kinds import find_kind, kind_by_id
from ...core.workspace.training.environments import environments_by_family
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..shell.theme import SPACE
from ..widgets.controls import Choice, searchable_box
from ..widgets.labels import ElidedLabel
from .form_dialog import labelled
from .plugins import Plugins
from .settings_form import SettingsForm

_ALL = "All families"
_EXAMPLES = [family.example for family in FAMILIES]
_OF_TASK = "env_kwargs", "wrappers", "custom_preprocessor"
"""The settings that may make it another kind of task."""
_KIND_TITLES = {
    "continuous": "continuous control",
    "continuous_pixels": "continuous control from pixels",
    "atari": "Atari",
    "minigrid": "MiniGrid",
    "minatar": "MinAtar",
    "team": "several agents",
}
_TYPING_PAUSE_MS = 300


class EnvAlgoFields(QWidget):
    changed = Signal()

    def __init__(
        self, shell: Shell, form: SettingsForm, plugins: Plugins, env: str, algo: str, *, with_trainables: bool
    ) -> None:
        super().__init__()
        self._form, self._plugins, self._with_trainables = form, plugins, with_trainables
        self._shell, self._runner, self._algorithm_runner = (
            shell,
            LatestJobRunner(shell.jobs),
            LatestJobRunner(shell.jobs),
        )
        self._names = list(BUILT_IN)
        self._wanted: str | None = algo
        """Shown once it is on offer, unless the user has picked another by then."""
        self._kind_runner = LatestJobRunner(shell.jobs)
        self._kind_timer = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._kind_timer.timeout.connect(self._find_kind)
        self._looked_at: tuple[str, str, dict[str, Any]] | None = None
        self.kind: str | None = None
        """Of task. It chooses the defaults."""
        self._families: dict[str, list[str]] = {_ALL: list(presets())}
        self.family = Choice("Family of environments", {_ALL: _ALL}, self._pick_family)
        self.family.setMaxVisibleItems(len(FAMILIES) + 3)
        self.env = searchable_box("Environment")
        self.env.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.env.addItems(list(presets()))
        self.env.setEditText(env)
        self.algo = Choice("Algorithm", self._algorithms(), self._take_pick)
        self.algo.show_value(algo)
        self.preset_note = ElidedLabel(tone="muted")
        self.plugin_button = QPushButton("Load plugin…", autoDefault=False)
        self.plugin_button.setToolTip("A Python file with your own environment, model, algorithm or Trainable")
        self.plugin_button.clicked.connect(lambda: plugins.ask(self))
        self.reset_button = QPushButton("Reset", autoDefault=False)
        self.reset_button.setToolTip("Undo the changes that are marked with •")
        self.reset_button.clicked.connect(lambda: form.enter({}))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, SPACE // 2)
        column.setSpacing(SPACE - 2)
        first = labelled("Environment", self.family, self.env, self.plugin_button)
        first.setStretchFactor(self.env, 1)
        second = labelled("Algorithm", self.algo, self.preset_note, self.reset_button)
        second.insertSpacing(2, SPACE)
        second.setStretchFactor(self.preset_note, 1)
        column.addLayout(first)
        column.addLayout(second)
        self.env.editTextChanged.connect(lambda _: self.changed.emit())
        form.edited.connect(self._enable_reset)
        form.edited.connect(self._follow_task)
        plugins.loaded.connect(self._take_plugin)
        self._list_environments()
        self._list_algorithms(show_new=False)

    @property
    def env_id(self) -> str:
        return self.env.currentText().strip()

    def offer_settings(self) -> None:
        """Fills the form for an algorithm."""
        algo = self.algo.chosen
        if not self._looked_at or self._looked_at[0] != self.env_id:
            self.kind = kind_by_id(self.env_id)
        config = make_config(algo, self.env_id, kind=self.kind)
        self.preset_note.setText(_preset_note(self.env_id, algo, self.kind))
        self._form.offer(settings_of(algo), config.to_dict(), config.changed)

    def cancel(self) -> None:
        self._runner.cancel()
        self._algorithm_runner.cancel()
        self._kind_timer.stop()
        self._kind_runner.cancel()

    def _follow_task(self) -> None:
        """The defaults follow the kind of task, which only the environment itself may tell."""
        task = (
            self.env_id,
            self.algo.chosen,
            {key: value for key, value in self._form.changes.items() if key in _OF_TASK},
        )
        if task != self._looked_at and is_algorithm(self.algo.chosen):
            self._looked_at = task
            self._kind_runner.cancel()
            self._kind_timer.start()

    def _find_kind(self) -> None:
        def show(kind: str | None) -> None:
            if kind != self.kind:
                self.kind = kind
                self.changed.emit()

        if task := self._looked_at:
            self._kind_runner.run(lambda _: find_kind(*task), show)

    def _pick_family(self, title: str) -> None:
        self._fill_environments()
        if self.env_id not in (env_ids := self._families[title]):
            self.env.setEditText(next((each for each in (*_EXAMPLES, *presets()) if each in env_ids), env_ids[0]))

    def _fill_environments(self) -> None:
        line = self.env.lineEdit()
        assert line
        text, cursor, is_selected = line.text(), line.cursorPosition(), line.hasSelectedText()
        with QSignalBlocker(self.env):
            self.env.clear()
            self.env.addItems(self._families[self.family.chosen])
            self.env.setCurrentIndex(self.env.findText(text))
            line.setText(text)
        line.selectAll() if is_selected else line.setCursorPosition(cursor)

    def _enable_reset(self) -> None:
        self.reset_button.setEnabled(bool(self._form.changes or self._form.errors))

    def _algorithms(self) -> dict[str, str]:
        trainables = self._plugins.trainables if self._with_trainables else ()
        return {algo: algo.upper() for algo in self._names} | {title: title for title in trainables}

    def _take_pick(self, _: str) -> None:
        self._wanted = None
        self.changed.emit()

    def _list_algorithms(self, *, show_new: bool) -> None:
        def show(listed: tuple[list[str], list[str]]) -> None:
            names, failures = listed
            new = [name for name in names if name not in self._names]
            wanted = new[0] if new and show_new else self._wanted
            self._names, self._wanted, before = names, None, self.algo.value
            self.algo.offer(self._algorithms())
            self.algo.show_value(wanted)
            for line in failures:
                self._shell.report(line)
            if show_new or self.algo.value != before:  # a plugin that is loaded again may have other settings
                self.changed.emit()

        self._algorithm_runner.run(partial(_available_algorithms, list(self._plugins.files)), show)

    def _list_environments(self) -> None:
        def show(families: dict[str, list[str]]) -> None:
            self._families = {_ALL: list(dict.fromkeys(chain(presets(), *families.values()))), **families}
            self.family.offer({title: title for title in self._families})
            self._fill_environments()

        self._runner.run(lambda _: environments_by_family(), show)

    def _take_plugin(self, new_envs: list[str], trainables: list[str]) -> None:
        self.algo.offer(self._algorithms())
        if trainables and self._with_trainables:
            self.algo.show_value(trainables[0])
        elif new_envs and self.env_id not in new_envs:
            self.env.setEditText(new_envs[0])
        self.changed.emit()
        self._list_environments()
        self._wanted = None
        self._list_algorithms(show_new=True)


def _available_algorithms(plugins: list[Path], _: Progress) -> tuple[list[str], list[str]]:
    """Selects each one here, so that the form can ask for its settings without waiting."""
    names, failures = list_algorithms()
    for name in names:
        select_algorithm(name, plugins, load=False)
    return names, failures


def _preset_note(env_id: str, algo: str, kind: str | None) -> str:
    with_preset = presets().get(env_id, {})
    if algo in with_preset:
        return "With the preset for this environment"
    if {algo, "all"} & kind_defaults().get(kind or "", {}).keys():
        return f"With the defaults for {_KIND_TITLES.get(str(kind), kind)}"
    if with_preset:
        return f"With its defaults; there is a preset for {' and '.join(map(str.upper, with_preset))}"
    return "With its defaults"

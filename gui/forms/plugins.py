"""The plugins that the user has loaded in this window. None is loaded again unasked."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...core.base.progress import Progress
from ...core.training.jobs.plugins import load_plugin, trainables_in
from ...core.training.trainable import Trainable
from ..shell.context import Shell
from ..widgets.dialogs import ask_for_files


class Plugins(QObject):
    loaded = Signal(object, object)
    """The environment ids and the Trainables' titles that a plugin brought."""
    failed = Signal(str)

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self.files: list[Path] = []
        self.trainables: dict[str, type[Trainable]] = {}
        """By title."""
        self.failed.connect(shell.report)

    def ask(self, parent: QWidget) -> None:
        ask_for_files(parent, "Load plugin: its code will be run", self.load, "Python files (*.py)")

    def load(self, files: list[Path]) -> None:
        def run_them(progress: Progress) -> tuple[list[str], dict[str, type[Trainable]]]:
            from ...core.envs.making import env_ids

            before = set(env_ids())
            modules = {file: load_plugin(file) for file in progress.over(files)}
            found = {f"{cls.__name__} ({file.name})": cls for file in files for cls in trainables_in(modules[file])}
            return [env_id for env_id in env_ids() if env_id not in before], found

        def take(brought: tuple[list[str], dict[str, type[Trainable]]]) -> None:
            new_envs, trainables = brought
            self.files = list(dict.fromkeys([*self.files, *files]))
            self.trainables |= trainables
            self._shell.notify(f"Loaded {names}", "good")
            self.loaded.emit(new_envs, list(trainables))

        names = ", ".join(file.name for file in files)
        self._shell.jobs.run(run_them, take, self.failed.emit, f"Loading {names}")

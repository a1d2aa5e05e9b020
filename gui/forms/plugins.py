"""Loading plugins from a menu or a form."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...core.training.trainable import Trainable
from ...core.workspace.training.plugins import PluginContents, run_plugins
from ..shell.context import Shell
from ..widgets.dialogs import ask_for_files


class Plugins(QObject):
    """Shows and adds to `workspace.plugins`. Its signals are Qt's, so that a closed dialog is disconnected."""

    loaded = Signal(object, object)
    """The environment ids and the Trainables' titles that a plugin brought."""
    failed = Signal(str)

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell, self._plugins = shell, shell.workspace.plugins
        self._plugins.added.connect(self._announce)
        self.failed.connect(shell.report)

    @property
    def files(self) -> list[Path]:
        return self._plugins.files

    @property
    def trainables(self) -> dict[str, type[Trainable]]:
        return self._plugins.trainables

    def ask(self, parent: QWidget) -> None:
        ask_for_files(parent, "Load plugin: its code will be run", self.load, "Python files (*.py)")

    def load(self, files: list[Path]) -> None:
        def take(contents: PluginContents) -> None:
            if contents.files:
                self._shell.notify(f"Loaded {_names(contents.files)}", "good")
                self._plugins.add(contents)
                self._shell.workspace.rescan()  # it may have brought a reader
            if contents.errors:
                self.failed.emit("; ".join(contents.errors))

        self._shell.jobs.run(partial(run_plugins, files), take, self.failed.emit, f"Loading {_names(files)}")

    def _announce(self, contents: PluginContents) -> None:
        self.loaded.emit(contents.env_ids, list(contents.trainables))


def _names(files: Sequence[Path]) -> str:
    return ", ".join(file.name for file in files)

"""The plugins that the user has loaded in this workspace. None is loaded again unasked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from psygnal import Signal

from ...base.plugins import classes_in, load_plugin, try_plugins
from ...base.progress import Progress
from ...envs.families.table import FAMILIES
from ...training.trainable import BuiltInTrainable, Trainable


@dataclass(frozen=True)
class PluginContents:
    """What some plugin files have brought."""

    files: Sequence[Path]
    env_ids: list[str]
    trainables: dict[str, type[Trainable]]
    """By title."""
    errors: list[str]
    """One for each file that failed, and so is not among `files`."""


def run_plugins(files: Sequence[Path], progress: Progress) -> PluginContents:
    """Runs the code in the `files`, which may take long: call it in a worker, with its `progress`."""
    from gymnasium import registry

    from ...envs.making import env_ids

    before = set(env_ids())
    errors = {failure.file: failure.message for failure in try_plugins(progress.over(files))}
    loaded = [file for file in files if file not in errors]
    trainables = {
        f"{cls.__name__} ({file.name})": cls
        for file in loaded
        for cls in classes_in(load_plugin(file), Trainable)
        if not issubclass(cls, BuiltInTrainable)  # an algorithm, which the forms list by themselves
    }
    # A form may have registered a family meanwhile.
    of_families = tuple(f"{family.module}." for family in FAMILIES if family.registrar)
    new_envs = [
        each for each in env_ids() if each not in before and not str(registry[each].entry_point).startswith(of_families)
    ]
    return PluginContents(loaded, new_envs, trainables, list(errors.values()))


class LoadedPlugins:
    """New runs, resumes, forks and sweeps may use these without asking again."""

    added = Signal(PluginContents)

    def __init__(self) -> None:
        self.files: list[Path] = []
        self.trainables: dict[str, type[Trainable]] = {}
        """By title."""

    def add(self, contents: PluginContents) -> None:
        """Takes in the `contents` that `run_plugins` gave."""
        self.files = list(dict.fromkeys([*self.files, *contents.files]))
        self.trainables |= contents.trainables
        self.added.emit(contents)

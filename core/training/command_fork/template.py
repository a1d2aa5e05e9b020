"""The user's command, with places in it. It is split into words first, so nothing filled in can add an argument."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ...base.errors import InputError
from ...base.projects import project_folder, recall, remember
from ...formats.command_fork.record import ChildSteps
from ...runs import Run

EXAMPLE = "python train.py --resume {checkpoint} --log-dir {out} {settings}"
PLACES = {
    "checkpoint": "the checkpoint's path",
    "checkpoint_folder": "the folder that holds it",
    "checkpoint_name": "its file's name",
    "step": "its step",
    "out": "the fork's folder",
    "settings": "--KEY=VALUE for each change",
    "hparam.KEY": "that hparam, as changed or else as the parent has it",
}
PLACES_OF_A_CHANGE = "key", "flag", "value"
"""A word with one of these is repeated for each change. A flag is the key with hyphens for its underscores."""

_PLACE = re.compile(r"\{(" + "|".join([*PLACES, *PLACES_OF_A_CHANGE]) + r"|hparam\.[^{}]+)\}")
_SHELL_SYNTAX = re.compile(r"&&?|\|\|?|;|<|[12&]?>>?(&[12])?")
_ASSIGNMENT = re.compile(r"\w+=.*")


@dataclass(frozen=True)
class CommandTemplate:
    """What the user gives once for a project. It is kept with their settings."""

    command: str
    working_folder: str
    child_steps: ChildSteps = ChildSteps.AUTO
    inherited: Mapping[str, str] = field(default_factory=dict)
    """What the forks that led to the parent changed. The trainer would go back to its defaults without them."""

    @classmethod
    def of_project(cls, parent: Run) -> Self:
        """As last remembered for the project of that run. The command is empty until then."""
        run = _first_ancestor(parent)
        steps = next((each for each in ChildSteps if each == recall(run, "fork_steps")), ChildSteps.AUTO)
        command, folder = recall(run, "fork_command") or "", recall(run, "fork_folder") or str(project_folder(run))
        return cls(command, folder, steps, json.loads(_of_fork(parent, "changes") or "{}"))

    def remember_for(self, parent: Run, fork: Path, changes: Mapping[str, str]) -> None:
        """The folder of the `fork` counts as of the same project, wherever it lies."""
        run = _first_ancestor(parent)
        remember(fork, f"forked_from {fork}", str(run))
        remember(fork, f"changes {fork}", json.dumps({**self.inherited, **changes}))
        remember(run, "fork_command", self.command)
        remember(run, "fork_folder", self.working_folder)
        remember(run, "fork_steps", self.child_steps)

    def arguments(
        self, checkpoint: Path, step: int | None, out: Path, changes: Mapping[str, str], hparams: Mapping[str, str]
    ) -> list[str]:
        words = self._words()
        used = {place for word in words for place in _PLACE.findall(word)}
        if not any(place.startswith("checkpoint") for place in used):
            raise InputError("Put {checkpoint} in the command, where the trainer takes the file to go on from")
        if "out" not in used and "{out}" not in self.working_folder:
            raise InputError("Put {out} in the command, where the trainer takes its log folder, or in “Runs in”")
        changes = {**self.inherited, **changes}
        named = {f"hparam.{key}": value for key, value in {**hparams, **changes}.items()}
        if unknown := sorted(place for place in used if place.startswith("hparam.") and place not in named):
            raise InputError(f"The command has {{{unknown[0]}}}, but the run logged no such hparam")
        changes = {key: value for key, value in changes.items() if f"hparam.{key}" not in used}
        if changes and used.isdisjoint(["settings", "value"]):
            raise InputError("Put {settings} in the command, or the changes would not reach the trainer")
        if "step" in used and step is None:
            raise InputError(f"The command has {{step}}, but nothing says at which step {checkpoint.name} was saved")
        values = named | {
            "checkpoint": str(checkpoint),
            "checkpoint_folder": str(checkpoint.parent),
            "checkpoint_name": checkpoint.name,
            "step": str(step),
            "out": str(out),
        }
        each_change = [{"key": key, "flag": key.replace("_", "-"), "value": value} for key, value in changes.items()]
        arguments = []
        for word in (word.replace("{settings}", "--{key}={value}") for word in words):
            is_repeated = not set(_PLACE.findall(word)).isdisjoint(PLACES_OF_A_CHANGE)
            arguments += [_filled(word, values | change) for change in (each_change if is_repeated else [{}])]
        return arguments

    def folder(self, out: Path) -> Path:
        """Where the command runs."""
        folder = Path(_with_home(self.working_folder.strip()).replace("{out}", str(out)))
        if not folder.is_absolute():
            raise InputError("Give the whole path of the folder that the command runs in, or {out}")
        return folder

    def _words(self) -> list[str]:
        lexer = shlex.shlex(self.command, posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", "" if os.name == "nt" else "\\"
        try:
            words = list(lexer)
        except ValueError as error:
            raise InputError(f"The command cannot be read: {str(error).lower()}") from None
        if not words:
            raise InputError("Give the command that trains this project from a checkpoint")
        if syntax := next(filter(_SHELL_SYNTAX.fullmatch, words), None):
            raise InputError(f"The command runs without a shell, so {syntax} means nothing: put such steps in a script")
        if _ASSIGNMENT.fullmatch(words[0]):
            raise InputError(f"The command runs without a shell: write env before {words[0]}")
        if _PLACE.search(words[0]):
            raise InputError("The command has to begin with a program, such as python")
        if any("{value}" in word and "{key}" not in word and "{flag}" not in word for word in words):
            raise InputError("Put {key} and {value} in one word, as in --{key}={value}")
        return list(map(_with_home, words))


def _first_ancestor(run: Run) -> Path:
    return Path(_of_fork(run, "forked_from") or run.path)


def _of_fork(run: Run, key: str) -> str | None:
    """From the user's settings rather than its record, so that no log folder has a say in the command."""
    return recall(run.command.folder, f"{key} {run.command.folder}") if run.command else None


def _with_home(word: str) -> str:
    return str(Path.home()) + word[1:] if word == "~" or word.startswith("~/") else word


def _filled(word: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value which looks like a place stays as it is."""
    return _PLACE.sub(lambda place: values[place[1]], word)

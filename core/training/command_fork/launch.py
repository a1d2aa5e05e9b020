"""Planning a fork by command, which writes nothing, and starting it."""

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ...analysis.curves.axes import step_axis_unit
from ...base.errors import InputError
from ...base.home import unpacked_folder
from ...episodes.alignment import place
from ...formats.command_fork.record import UNKNOWN_UNIT, ForkRecord
from ...ingest.assembly.assembler import has_id_from_path
from ...recording.run_folder import check_new_folder
from ...remote.address import refuse_mirror
from ...runs import Checkpoint, Parent, Run, StepUnit
from ...runs.fork_names import folder_label, fork_name
from ...runs.system import training_series
from ...runs.tags import return_tag
from ..config.settings import as_typed
from ..execution.child_process import ChildProcess
from ..jobs.folders import PathLike, new_folder
from .supervisor import STARTED, supervise
from .template import CommandTemplate


@dataclass(frozen=True)
class ForkPoint:
    """A checkpoint of a run. `factor` is the user's alignment of its checkpoints, if any."""

    run: Run
    checkpoint: Checkpoint
    factor: float | None = None

    def step_in(self, unit: StepUnit | None) -> int | None:
        (mark,) = place(self.run, [self.checkpoint], unit, self.factor)
        return round(mark.step) if mark.aligned and mark.step is not None else None

    @property
    def step(self) -> int | None:
        """On the axis of the run's main curve."""
        run = self.run
        tag = return_tag(run) or next(iter(training_series(run)), None)
        return self.step_in(step_axis_unit(run, run.series[tag]) if tag else self.checkpoint.step_unit)

    @cached_property
    def hparams(self) -> dict[str, str]:
        """As they would be typed."""
        return {key: as_typed(value) for key, value in self.run.hparams.items()}

    def name_of_fork(self, changes: Mapping[str, str]) -> str:
        return fork_name(changes, self.checkpoint.file.name if self.step is None else self.step)

    def arguments(self, template: CommandTemplate, out: Path, changes: Mapping[str, str]) -> list[str]:
        """`{step}` is the trainer's own number for the checkpoint, where it gave one."""
        own = self.checkpoint.step
        return template.arguments(self.checkpoint.file, self.step if own is None else own, out, changes, self.hparams)


@dataclass(frozen=True)
class CommandFork:
    """Exactly what will run."""

    arguments: tuple[str, ...]
    working_folder: Path
    folder: Path
    record: ForkRecord

    def start(self) -> ChildProcess:
        """Returns once the command runs, with its supervisor, which outlives this program."""
        check_new_folder(self.folder)
        record = replace(self.record, created_at=time.time())
        work = partial(supervise, self.arguments, self.working_folder, self.folder, record)
        child = ChildProcess("A fork's supervisor", work, when_orphaned=None)
        if STARTED not in child.messages():
            raise InputError(child.failure.message if child.failure else f"its supervisor {child.ending}")
        return child


def plan_fork(
    point: ForkPoint, template: CommandTemplate, changes: Mapping[str, str], out: PathLike | None = None
) -> CommandFork:
    run, file, name = point.run, point.checkpoint.file, point.name_of_fork(changes)
    if not file.exists():
        raise InputError(f"{file} is no longer there")
    refuse_mirror(file, "run its trainer there, or copy the run here to fork it")
    if file.is_relative_to(unpacked_folder()):
        raise InputError(f"{run.name} lies in an archive: unpack that, and open the folder to fork it")
    folder = new_folder(out, folder_label(name))
    if folder.is_relative_to(run.path.resolve()):
        raise InputError(f"{folder} lies in the parent's folder, which a fork leaves as it is: choose another")
    program, *rest = point.arguments(template, folder, changes)
    working_folder = template.folder(folder)
    if not (working_folder == folder or working_folder.is_dir()):
        raise InputError(f"The command cannot run in {working_folder}: there is no such folder")
    steps = {unit or UNKNOWN_UNIT: point.step_in(unit) for unit in (*StepUnit, None)}
    record = ForkRecord(
        name=name,
        parent=Parent(run.id, point.step),
        parent_path=_relative(run.path, folder) if has_id_from_path(run) else None,
        checkpoint=str(file),
        changes=dict(changes),
        parent_steps={str(unit): step for unit, step in steps.items() if step is not None},
        child_steps=template.child_steps,
        created_at=time.time(),
    )
    return CommandFork((_program(program, working_folder), *rest), working_folder, folder, record)


def _program(word: str, working_folder: Path) -> str:
    """Its whole path, so that the user sees which `python` it is."""
    is_path = Path(word).name != word
    if not (found := shutil.which(working_folder / word if is_path else word)):
        where = f"in {working_folder}" if is_path and not Path(word).is_absolute() else "here"
        raise InputError(f"There is no program {word} {where} that can be run: give its whole path")
    if os.name == "nt" and Path(found).suffix.lower() in (".bat", ".cmd"):
        raise InputError(f"Windows would hand {word} and its arguments to a shell: name the program that it starts")
    return str(Path(found).absolute())


def _relative(path: Path, folder: Path) -> str | None:
    return Path(os.path.relpath(path, folder)).as_posix() if path.drive == folder.drive else None

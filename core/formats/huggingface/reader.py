"""The history and the settings in the Trainer's output folder, which may hold what several trainings left."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError, cause_of
from ...runs import Problem, Status, StepUnit
from ..configs.parsing import read_config
from ..internal import FileLabel, Ignorer, InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey, Stamp
from .arguments import ARGUMENTS_FILE, model_hparams, read_arguments
from .folders import CHECKPOINT_FOLDER, STATE_FILE, output_folder
from .history import Ending, TrainerState
from .launches import TrainerLaunch, event_tag, training_at, trainings_in

MODEL_CONFIG = "config.json"
FINAL_MODELS = ("model.safetensors", "adapter_model.safetensors", "pytorch_model.bin", "adapter_model.bin")


@dataclass
class _Lineage:
    """A history, and the state files that hold it or its beginning: the longest first."""

    state: TrainerState
    files: list[File] = field(default_factory=list)

    @property
    def saved_s(self) -> float:
        return self.files[0].stamp.modified_ns / 1e9


class TrainerOutput(InternalWholeReader):
    format = "huggingface"
    priority = 5
    generality = -5
    cacheable = False  # which event files go with it is read from them

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._endings: dict[tuple[Path, Stamp], Ending] = {}
        """So that a new checkpoint does not have all the others read again."""

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (STATE_FILE, ARGUMENTS_FILE) or (name == MODEL_CONFIG and ARGUMENTS_FILE in folder.files)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return output_folder(folder).path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(output_folder(file.folder).path, belonging=Belonging.LOOSE)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        output = self.run_of(files[0]).path
        rest = InternalUpdate(self.run_of(files[0]))
        trainings = [] if files[0].folder.opened_file else trainings_in(output)
        lineages = sorted(self._lineages(files, rest.problems), key=lambda lineage: -lineage.saved_s)
        updates: dict[RunKey, InternalUpdate] = {}
        for lineage in lineages:
            fitting = [each for each in trainings if any(map(lineage.state.was_logged_by, each))]
            launches = training_at(fitting, lineage.saved_s) if fitting else []
            folders = [file.folder.path for file in lineage.files]
            key = RunKey(launches[0].folder if launches else folders[0] if updates else output)
            if key not in updates:
                updates[key] = _update(key, lineage, launches)
                with_settings = {file.folder.path for file in files if file.path.name == ARGUMENTS_FILE}
                updates[key].hparams = _hparams(
                    files, next(filter(with_settings.__contains__, folders), output), rest.problems
                )
            updates[key].earlier_paths += [folder for folder in folders if folder != output]
        if lineages:
            newest = next(iter(updates.values()))
            newest.path = output
            newest.labels = _final_model(output, lineages[0].state)
        elif trainings:
            launches = training_at(trainings, files[0].stamp.modified_ns / 1e9)
            updates[RunKey(launches[0].folder)] = InternalUpdate(RunKey(launches[0].folder), path=output)
        else:
            rest.hparams = _hparams(files, output, rest.problems)
        for update in updates.values():
            update.parts = tuple(RunKey(path) for path in (*update.earlier_paths, update.path) if path)
            yield update
        if rest.hparams or rest.problems:
            yield rest

    def _lineages(self, files: Sequence[File], problems: list[Problem]) -> list[_Lineage]:
        lineages: list[_Lineage] = []
        for file in sorted((file for file in files if file.path.name == STATE_FILE), key=_latest_first):
            file.progress.check()
            ending = self._endings.get((file.path, file.stamp))
            if not (lineage := _continuing(lineages, ending)):
                if not (state := _read_state(file, problems)):
                    continue
                ending = self._endings[file.path, file.stamp] = state.ending
                if not (lineage := _continuing(lineages, ending)):
                    lineages.append(lineage := _Lineage(state))
            lineage.files.append(file)
        return _longest(lineages)


class TrainerLeftovers(Ignorer):
    """The tokenizer, and figures that the history has too."""

    format = "huggingface"
    generality = -4

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_leftover = name.startswith(("tokenizer", "special_tokens", "generation_config")) or name.endswith(
            "_results.json"
        )
        return is_leftover and not folder.opened_file and not folder.files.isdisjoint((STATE_FILE, ARGUMENTS_FILE))


def _latest_first(file: File) -> tuple[int, int]:
    """`save_state` puts one beside the checkpoints, when training ends."""
    numbered = CHECKPOINT_FOLDER.fullmatch(file.folder.path.name)
    return (1, -int(numbered[1])) if numbered else (0, 0)


def _continuing(lineages: Sequence[_Lineage], ending: Ending | None) -> _Lineage | None:
    return next((lineage for lineage in lineages if ending and lineage.state.continues(ending)), None)


def _longest(lineages: Sequence[_Lineage]) -> list[_Lineage]:
    """A training may have gone on after `save_state`."""
    kept: list[_Lineage] = []
    for lineage in sorted(lineages, key=lambda lineage: -len(lineage.state.entries)):
        if longer := _continuing(kept, lineage.state.ending):
            longer.files += lineage.files
        else:
            kept.append(lineage)
    return kept


def _read_state(file: File, problems: list[Problem]) -> TrainerState | None:
    try:
        return TrainerState.read(file.path)
    except (UnreadableError, OSError) as error:
        _note(file, error, problems)
        return None


def _note(file: File, error: Exception, problems: list[Problem]) -> None:
    if not isinstance(error, FileNotFoundError) and (file.settled or not isinstance(error, IncompleteError)):
        problems.append(Problem(file.path, f"{cause_of(error, file.path)}; the rest of the run was read"))


def _update(key: RunKey, lineage: _Lineage, launches: Sequence[TrainerLaunch]) -> InternalUpdate:
    state, file = lineage.state, lineage.files[0]
    update = InternalUpdate(key, step_unit=StepUnit.ITERATION, status=Status.FINISHED if state.finished else None)
    # Under the event files' names, they yield to those, which go on after the last checkpoint and have a clock.
    update.series = [
        replace(each, tag=event_tag(each.tag)) if launches else each for each in state.series(file.progress)
    ]
    if state.skipped:
        update.problems.append(Problem(file.path, "entries of its log_history have no step; the others were read"))
    return update


def _hparams(files: Sequence[File], folder: Path, problems: list[Problem]) -> dict[str, Any]:
    hparams: dict[str, Any] = {}
    for file in (file for file in files if file.folder.path == folder and file.path.name != STATE_FILE):
        try:
            if file.path.name == ARGUMENTS_FILE:
                hparams |= read_arguments(file.path, file.progress)
            elif isinstance(config := read_config(file.path), dict):
                hparams |= model_hparams(config)
        except (UnreadableError, OSError) as error:
            _note(file, error, problems)
    return hparams


def _final_model(output: Path, state: TrainerState) -> dict[Path, FileLabel]:
    if not state.finished or state.kept_best:
        return {}
    return {output / name: FileLabel(state.step, StepUnit.ITERATION) for name in FINAL_MODELS}

"""Ray Tune experiments, RLlib's among them. A trial is a run, and its steps are training iterations."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError
from ...runs import Problem, Status, StepUnit, Text
from ..configs.parsing import read_config
from ..internal import FileLabel, Ignorer, InternalReader, InternalUpdate
from ..liveness import unended_status
from ..reader import Change, Clear, File, Folder, RunKey, Stamp
from .config import hparams_of
from .results import Results
from .state import noted_iteration, read_experiment_state

RESULTS, PARAMS, ERROR = "result.json", "params.json", "error.txt"
EXPERIMENT_STATE = re.compile(r"experiment_state(-.+)?\.json")
SEARCH_STATE = re.compile(r"(basic-variant-state|search_gen_state|searcher-state)-.+\.(json|pkl)")
TRIAL_COPIES = frozenset({"progress.csv", "params.pkl", "error.pkl"})
# A name that ends in a process id and a number is torch's, so that file is the user's own.
TUNES_EVENTS = re.compile(r"events\.out\.tfevents\.\d+\.(?![^.]+(\.[a-z][^.]*)*\.\d+\.\d+$).*", re.IGNORECASE)
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
STATUSES = {"TERMINATED": Status.FINISHED, "ERROR": Status.FAILED, "PAUSED": Status.PAUSED}
LONGEST_ERROR_BYTES = 256 << 10
SNIFFED_BYTES = 1 << 20


class TuneTrial(InternalReader):
    format = "tune"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._results: Results | None = None
        self._params: dict[str, Any] = {}
        self._noted_iterations: dict[str, int | Problem | None] = {}

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (RESULTS, PARAMS, ERROR) and _is_trial(folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        named, key = {file.path.name: file for file in files}, self.run_of(files[0])
        if (log := named.get(RESULTS)) is None:
            return
        if self._results is None or self._results.lines.outdated(log):
            self._results = Results(log.path)
            yield Clear()
            yield InternalUpdate(key)
        yield from self._results.updates(log)

        about = InternalUpdate(key.about, labels=self._noted_labels(log.folder))
        about.problems += [note for note in self._noted_iterations.values() if isinstance(note, Problem)]
        if PARAMS in named:
            self._read_params(named[PARAMS], about)
        about.hparams = hparams_of(self._params | self._results.config)
        if self._results.done:
            about.status = Status.FINISHED
        if ERROR in named:
            traceback = _read_error(named[ERROR])
            about.texts.append(Text("error", None, traceback))
            if not self._results.done:
                about.status, about.error = Status.FAILED, traceback
        yield Clear(key.about)
        yield about

    def _read_params(self, file: File, about: InternalUpdate) -> None:
        try:
            params = read_config(file.path)
        except UnreadableError as error:
            if file.settled or not isinstance(error, IncompleteError):
                about.problems.append(Problem(file.path, f"{error}; the config was taken from the results"))
        else:
            self._params = params if isinstance(params, dict) else {}

    def _noted_labels(self, folder: Folder) -> dict[Path, FileLabel]:
        # A damaged note is read again, as it may have been half written.
        self._noted_iterations = {
            name: note for name, note in self._noted_iterations.items() if not isinstance(note, Problem)
        }
        noted = self._noted_iterations
        for name in folder.subfolders - noted.keys():
            noted[name] = noted_iteration(folder.path / name) if name.startswith("checkpoint_") else None
        return {
            folder.path / name: FileLabel(step, StepUnit.ITERATION)
            for name, step in noted.items()
            if isinstance(step, int)
        }


class TuneExperiment(InternalReader):
    """One state for each launch. It knows better than a trial's own files whether the trial was tried again."""

    format = "tune"
    priority = 13
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._read: tuple[Stamp, Status] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return EXPERIMENT_STATE.fullmatch(name) is not None

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        unended = unended_status(file)
        if self._read == (file.stamp, unended):
            return
        trials, unreadable = read_experiment_state(file.path, file.progress)
        self._read = file.stamp, unended
        yield Clear()
        statuses = [STATUSES.get(trial.status, unended if trial.status == "RUNNING" else None) for trial in trials]
        self.watching = Status.RUNNING in statuses
        for trial, status in zip(trials, statuses, strict=True):
            if trial.folder_name:
                folder = file.folder.path / trial.folder_name
                labels = {folder / name: FileLabel(step, StepUnit.ITERATION) for name, step in trial.iterations.items()}
                error = None if status in (Status.FAILED, None) else ""
                yield InternalUpdate(RunKey(folder).about, status=status, error=error, labels=labels)
        if damaged := sum(trial.has_damaged_checkpoint_list for trial in trials):
            cause = f"the list of checkpoints of {damaged:,} of its trials is damaged; their iterations may be unknown"
            yield InternalUpdate(self.run_of(file), problems=[Problem(file.path, cause)])
        if unreadable:
            problem = Problem(file.path, f"the state of {unreadable:,} of its trials is damaged; the others' was read")
            yield InternalUpdate(self.run_of(file), problems=[problem])


class TuneCopies(Ignorer):
    """Its table drops keys that come late, and its event files repeat the results under other tags and steps."""

    format = "tune"
    generality = -10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name in TRIAL_COPIES or TUNES_EVENTS.fullmatch(name):
            return _is_trial(folder)
        return name in ("trainable.pkl", "tuner.pkl") or SEARCH_STATE.fullmatch(name) is not None


def _is_trial(folder: Folder) -> bool:
    if RESULTS not in folder.files or folder.opened_file not in (None, RESULTS):
        return False
    if "params.pkl" in folder.files:
        return True
    with (folder.path / RESULTS).open("rb") as file:
        start = file.read(SNIFFED_BYTES)
    return b'"training_iteration": ' in start if start else PARAMS in folder.files


def _read_error(file: File) -> str:
    """The end of it, where the latest attempt is."""
    with file.path.open("rb") as stream:
        stream.seek(max(file.stamp.size - LONGEST_ERROR_BYTES, 0))
        return COLOUR_CODE.sub("", stream.read(LONGEST_ERROR_BYTES).decode(errors="replace")).strip()

"""How a sweep stands at one moment, from its file and its trials' folders."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...base.errors import InputError, describe
from ...base.progress import Progress
from ...formats.rollscope.layout import SWEEP_FILE
from ...formats.rollscope.run_file import current_record
from ...formats.rollscope.writer_file import has_writer
from ...runs import Run, Status
from ..progress_file import TrainingProgress, read_progress
from .plan import PlannedTrial
from .sweep_file import ACTIVE, RETRIABLE, Ending, State, SweepRecord, read_sweep_file

REREAD_LIVE_EVERY_S = 1.0

_STATE_OF = {Status.RUNNING: State.RUNNING, Status.PAUSED: State.PAUSED, Status.FINISHED: State.FINISHED}


@dataclass(frozen=True)
class TrialView:
    trial: PlannedTrial
    folder: Path
    state: State
    progress: TrainingProgress | None = None
    ending: Ending | None = None

    @property
    def name(self) -> str:
        return self.trial.name

    @property
    def fraction(self) -> float:
        return 1.0 if self.state is State.FINISHED else (self.progress and self.progress.fraction) or 0.0


@dataclass(frozen=True)
class SweepView:
    folder: Path
    record: SweepRecord
    trials: tuple[TrialView, ...]
    is_live: bool
    """Whether any program is working through its queue."""
    is_paused: bool = False
    limit: int | None = None

    @cached_property
    def counts(self) -> Counter[State]:
        return Counter(trial.state for trial in self.trials)

    @property
    def unended(self) -> int:
        return sum(self.counts[state] for state in (State.QUEUED, *ACTIVE))

    @property
    def fraction(self) -> float:
        """Of the work; a trial that has ended leaves none."""
        return sum(1.0 if trial.state in RETRIABLE else trial.fraction for trial in self.trials) / len(self.trials)

    @property
    def tally(self) -> str:
        others = [f"{self.counts[state]:,} {state}" for state in RETRIABLE if self.counts[state]]
        return ", ".join([f"{self.counts[State.FINISHED]:,} of {len(self.trials):,} finished", *others])


def read_trial(sweep_folder: Path, trial: PlannedTrial, ending: Ending | None) -> TrialView:
    """The run's own word counts first: it may have been resumed by itself."""
    folder = sweep_folder / trial.name
    try:
        state = _STATE_OF.get(current_record(folder).status)
    except (InputError, OSError):  # not begun, or damaged, which starting it will tell
        state = None
    if state:
        return TrialView(trial, folder, state, read_progress(folder))
    return TrialView(trial, folder, ending.state if ending else State.QUEUED, read_progress(folder), ending)


def view_of(folder: Path, record: SweepRecord, unchanged: Collection[TrialView] = ()) -> SweepView:
    """Reads the trials that the `record` of the sweep in `folder` lists, but for those known to be `unchanged`."""
    known = {view.name: view for view in unchanged}
    trials = tuple(
        known.get(trial.name) or read_trial(folder, trial, record.endings.get(trial.name))
        for trial in Progress().over(record.plan.trials)
    )
    return SweepView(folder, record, trials, has_writer(folder), limit=record.parallel)


def read_sweep(folder: Path) -> SweepView:
    return view_of(folder, read_sweep_file(folder))


class SweepCache:
    """Finds the sweeps in the open folders, and reads again only those that are live or whose trials have changed."""

    def __init__(self) -> None:
        self._views: dict[Path, SweepView] = {}
        self._errors: dict[Path, str] = {}
        self._found: tuple[dict[Path, SweepView], set[str]] = {}, set()
        self._roots: set[Path] = set()
        self._run_statuses: dict[Path, Status | None] = {}
        self._next_live_read = 0.0

    def read(
        self, roots: Collection[Path], runs: Mapping[Path, Run], changed: set[Path], skip: set[Path], reread: set[Path]
    ) -> tuple[dict[Path, SweepView], set[str]]:
        """The sweeps by folder, and what is wrong with those that cannot be read.

        :param roots: The open folders.
        :param runs: Their runs in Rollscope's format, by folder.
        :param changed: The runs' folders that came, went or changed since the last call.
        :param skip: The sweeps that this program runs.
        :param reread: Sweeps to read afresh.
        """
        statuses = self._run_statuses
        # Growing curves tell nothing new of a sweep.
        moved = {path for path in changed if path not in runs or statuses.get(path, ...) != runs[path].status}
        if moved:
            self._run_statuses = {path: run.status for path, run in runs.items()}
        due = reread | {path.parent for path in moved}
        if set(roots) != self._roots:
            self._roots = set(roots)
            due |= {*roots, *self._views, *self._errors}
        if time.monotonic() >= self._next_live_read:
            self._next_live_read = time.monotonic() + REREAD_LIVE_EVERY_S
            due.update(view.folder for view in self._views.values() if view.is_live or view.counts[State.RUNNING])
        for folder in Progress().over(due):
            before = self._views.pop(folder, None)
            self._errors.pop(folder, None)
            try:
                if folder not in skip and any(map(folder.is_relative_to, roots)) and (folder / SWEEP_FILE).is_file():
                    self._views[folder] = _read_again(folder, None if folder in reread else before, moved)
            except (InputError, OSError) as error:
                self._errors[folder] = describe(error)
        if due:
            self._found = dict(sorted(self._views.items())), set(self._errors.values())
        return self._found


def _read_again(folder: Path, before: SweepView | None, moved: set[Path]) -> SweepView:
    record = read_sweep_file(folder)
    if before is None or record != before.record:
        return view_of(folder, record)
    idle = [trial for trial in before.trials if trial.state not in ACTIVE and trial.folder not in moved]
    view = view_of(folder, record, idle)
    # Its last trials may have ended before the library has seen them.
    return view if view.is_live == before.is_live else view_of(folder, record)

"""How a sweep stands at one moment, from its file and its trials' folders."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...base.errors import InputError
from ...base.paint_gate import paint_gate
from ...formats.rollscope.run_file import current_record, has_writer
from ...runs import Status
from ..progress_file import TrainingProgress, read_pace
from .plan import PlannedTrial
from .sweep_file import ACTIVE, RETRIABLE, Ending, State, SweepRecord, read_sweep_file

_STATE_OF = {Status.RUNNING: State.RUNNING, Status.PAUSED: State.PAUSED, Status.FINISHED: State.FINISHED}


@dataclass(frozen=True)
class TrialView:
    trial: PlannedTrial
    folder: Path
    state: State
    pace: TrainingProgress | None = None
    ending: Ending | None = None

    @property
    def name(self) -> str:
        return self.trial.name

    @property
    def fraction(self) -> float:
        return 1.0 if self.state is State.FINISHED else (self.pace and self.pace.fraction) or 0.0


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
    paint_gate.wait()
    folder = sweep_folder / trial.name
    try:
        state = _STATE_OF.get(current_record(folder).status)
    except (InputError, OSError):  # not begun, or damaged, which starting it will tell
        state = None
    if state:
        return TrialView(trial, folder, state, read_pace(folder))
    return TrialView(trial, folder, ending.state if ending else State.QUEUED, read_pace(folder), ending)


def view_of(folder: Path, record: SweepRecord) -> SweepView:
    trials = tuple(read_trial(folder, trial, record.endings.get(trial.name)) for trial in record.plan.trials)
    return SweepView(folder, record, trials, has_writer(folder), limit=record.parallel)


def read_sweep(folder: Path) -> SweepView:
    return view_of(folder, read_sweep_file(folder))

"""`sweep.json`. It holds only what the trials' own folders cannot tell."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from ...base.errors import InputError, UnreadableError
from ...formats.rollscope.documents import read_document, write_document
from ...formats.rollscope.layout import SWEEP_FILE
from ..algorithms.registry import is_algorithm
from ..config.built_in import BUILT_IN
from ..execution.executor_config import ExecutorConfig
from ..jobs.recipes import whole_number
from .plan import SweepPlan

_FOLDER_NAME = re.compile(r"\w[\w.,=+-]*")


class State(StrEnum):
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    FINISHED = "finished"
    STOPPED = "stopped"
    BELOW_MEDIAN = "below median"
    FAILED = "failed"


ACTIVE = (State.STARTING, State.RUNNING, State.PAUSED, State.STOPPING)
RETRIABLE = (State.FAILED, State.STOPPED, State.BELOW_MEDIAN)


@dataclass(frozen=True)
class Ending:
    """Why a trial that has not finished is no longer queued."""

    state: State
    message: str = ""
    details: str = ""


@dataclass(frozen=True, kw_only=True)
class SweepRecord:
    plan: SweepPlan
    placement: ExecutorConfig
    parallel: int | None = None
    """How many trials may run at once. None is as many as there is room for."""
    median_stop: bool = False
    endings: dict[str, Ending] = field(default_factory=dict)
    spared: list[str] = field(default_factory=list)
    """Trials that the user retried after the median had stopped them. It leaves them alone."""

    def __post_init__(self) -> None:
        if self.parallel is not None:
            whole_number("the number of trials at once", self.parallel, 1)


def write_sweep_file(folder: Path, record: SweepRecord) -> None:
    write_document(folder / SWEEP_FILE, record)


def read_sweep_file(folder: Path) -> SweepRecord:
    if not (folder / SWEEP_FILE).is_file():
        cause = f"it has no {SWEEP_FILE}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a sweep: {cause}")
    record = read_document(folder / SWEEP_FILE, SweepRecord)
    try:
        return _checked(record)
    except ValueError as error:
        raise UnreadableError(f"{folder / SWEEP_FILE}: it is damaged ({error})") from None


def _checked(record: SweepRecord) -> SweepRecord:
    plan = record.plan
    if not plan.trials or len({trial.name for trial in plan.trials}) < len(plan.trials):
        raise ValueError("it needs trials, each with a name of its own")
    for trial in plan.trials:
        if not _FOLDER_NAME.fullmatch(trial.name):
            raise ValueError(f"{trial.name!r} is not the name of a folder within the sweep")
    for ending in record.endings.values():
        if ending.state not in RETRIABLE:
            raise ValueError(f"a trial does not end as {ending.state.value!r}")
    if not is_algorithm(plan.algo):
        raise ValueError(f"{plan.algo!r} is not the name of an algorithm")
    # Reading runs no plugin, so the settings of an algorithm from outside are checked when the sweep goes on.
    if built_in := BUILT_IN.get(plan.algo):
        return replace(record, plan=replace(plan, settings=built_in.from_saved(plan.settings).to_dict()))
    return record

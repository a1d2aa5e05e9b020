"""`sweep.json`. It holds only what the trials' own folders cannot tell."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...formats.rollscope.documents import known_fields, read_document, write_document
from ..algorithms.registry import is_algorithm
from ..config.built_in import BUILT_IN
from ..execution.executor_config import ExecutorConfig
from ..jobs.recipes import whole_number
from .plan import PlannedTrial, SweepPlan

SWEEP_FILE = "sweep.json"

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
    return read_document(folder / SWEEP_FILE, _record)


def _record(stored: dict[str, Any]) -> SweepRecord:
    plan = SweepPlan(**known_fields(SweepPlan, stored["plan"]))
    trials = [_trial(each) for each in stored["plan"]["trials"]]
    if not trials or len({trial.name for trial in trials}) < len(trials):
        raise ValueError("it needs trials, each with a name of its own")
    if not is_algorithm(plan.algo):
        raise ValueError(f"{plan.algo!r} is not the name of an algorithm")
    # Reading runs no plugin, so the settings of an algorithm from outside are checked when the sweep goes on.
    built_in = BUILT_IN.get(plan.algo)
    settings = built_in.from_saved(plan.settings).to_dict() if built_in else dict(plan.settings)
    plugins = list(map(str, plan.plugins))
    return SweepRecord(
        plan=SweepPlan(env=str(plan.env), algo=str(plan.algo), settings=settings, trials=trials, plugins=plugins),
        placement=ExecutorConfig(**known_fields(ExecutorConfig, stored["placement"])),
        parallel=stored.get("parallel"),
        median_stop=bool(stored.get("median_stop")),
        endings={name: _ending(each) for name, each in stored.get("endings", {}).items()},
        spared=list(stored.get("spared", ())),
    )


def _trial(stored: dict[str, Any]) -> PlannedTrial:
    if not _FOLDER_NAME.fullmatch(stored["name"]):
        raise ValueError(f"{stored['name']!r} is not the name of a folder within the sweep")
    return PlannedTrial(stored["name"], dict(stored["values"]), int(stored["seed"]))


def _ending(stored: dict[str, Any]) -> Ending:
    if stored["state"] not in RETRIABLE:
        raise ValueError(f"a trial does not end as {stored['state']!r}")
    return Ending(State(stored["state"]), str(stored.get("message", "")), str(stored.get("details", "")))

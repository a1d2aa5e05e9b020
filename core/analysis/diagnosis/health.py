"""Whether a run of any format is live, has ended, or needs attention."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ...base.numbers import duration_text
from ...formats.console.tracebacks import crash_of
from ...formats.rollscope.layout import RUN_FILE
from ...remote.clock import now_at
from ...runs import Checkpoint, Run, Series, Status, StepUnit
from ...runs.meanings import setting, stacks_of
from ...runs.stacks import ANY_RUN
from ...runs.system import training_series
from ..curves.axes import UNIT_NAMES
from .non_finite import NonFinite, non_finite_curves

SILENT_AFTER_GAPS = 10
SHORTEST_SILENCE_S = 180.0
"""TensorBoard's writer may hold points back for two minutes."""
SILENCE_WITHOUT_CLOCK_S = 3600.0
_RECENT_POINTS = 200
_SAVED_ON_THE_WAY = re.compile(r"best|last|latest|current|checkpoint|ckpt|backup|te?mp|interrupt", re.IGNORECASE)


class HealthState(StrEnum):
    """How a run stands. Unlike `Status`, it is known for a log that does not say."""

    LIVE = "live"
    """It is being written."""
    PAUSED = "paused"
    """Held by the user."""
    FINISHED = "finished"
    """It says so, has reached its planned steps, or ended early and saved its final model."""
    STOPPED = "stopped"
    """Ended early, on request."""
    FAILED = "failed"
    """It says so, or its console log ends with a traceback."""
    SILENT = "silent"
    """Its process is gone, or it has written nothing for much longer than usual, and it had not finished."""
    IDLE = "idle"
    """It is no longer written, and nothing tells whether it ended as planned."""


_STATE_OF = {
    Status.PAUSED: HealthState.PAUSED,
    Status.FINISHED: HealthState.FINISHED,
    Status.STOPPED: HealthState.STOPPED,
}


@dataclass(frozen=True)
class Health:
    """What `health` found."""

    state: HealthState
    """Whether it goes on, or how it ended."""
    reason: str = ""
    """The evidence for `state`. Empty where the log simply says so."""
    non_finite: NonFinite | None = None
    """The `tag`, `step` and `value` at which it first became NaN or infinite, whatever its state."""

    @property
    def needs_attention(self) -> bool:
        """Whether it has failed, gone silent or logged non-finite values."""
        return self.state in (HealthState.FAILED, HealthState.SILENT) or self.non_finite is not None

    @property
    def text(self) -> str:
        """All of it in a line."""
        state = f"{self.state}: {self.reason}" if self.reason else self.state
        return f"{state}; {self.non_finite.text}" if self.non_finite else state


class _Plan(NamedTuple):
    steps: int
    unit: StepUnit
    reached: float
    is_met: bool


def health(run: Run, now: float | None = None) -> Health:
    """Whether a run is live, finished, failed or silent, and whether it has non-finite values.

    :param run: Of any format, from `load`.
    :param now: The moment to judge it at, in Unix seconds. By default, the present.
    """
    if not isinstance(run, Run):
        raise InputError("health takes a run, as rollscope.load(folder) lists them")
    state, reason = _state(run, now_at(run.path) if now is None else now)
    return Health(state, reason, next(iter(non_finite_curves(run)), None))


def _state(run: Run, now: float) -> tuple[HealthState, str]:
    if run.status in _STATE_OF:
        return _STATE_OF[run.status], ""
    if run.status is Status.FAILED:
        return HealthState.FAILED, _last_line(run.error or "")
    curves = [series for series in training_series(run).values() if len(series)]
    plan = None if run.status is Status.RUNNING else _plan(run, curves)
    if plan and plan.is_met and run.status is None:
        return HealthState.FINISHED, f"it reached its {plan.steps:,} planned {UNIT_NAMES[plan.unit]}"
    written_at, gap_s, pause_s = _rhythm(run, curves)
    # A traceback that is older than the newest point is from an earlier launch, or was survived.
    crash = crash_of(run, (log for log in run.console_logs if _modified_at(log) >= written_at - 1))
    is_recent = now - written_at <= max(SILENT_AFTER_GAPS * gap_s, 2 * pause_s, SHORTEST_SILENCE_S)
    if crash and not (is_recent and run.status is Status.RUNNING):
        return HealthState.FAILED, _last_line(crash.traceback)
    if run.status is Status.INTERRUPTED:
        return HealthState.SILENT, "its process is gone, and recorded no ending"
    if is_recent or (run.status is Status.RUNNING and not gap_s):
        return HealthState.LIVE, "" if run.status else "it has just been written to"
    if written_at == -math.inf:
        return HealthState.IDLE, ""
    quiet = f"nothing since {time.strftime('%Y-%m-%d %H:%M', time.localtime(written_at))}"
    quiet += f", though it used to log every {duration_text(gap_s)}" if gap_s else ""
    if run.status is Status.RUNNING:
        return HealthState.SILENT, f"it is said to be running, but has logged {quiet}"
    if plan:
        share = f"{plan.reached:,.0f} of its {plan.steps:,} planned {UNIT_NAMES[plan.unit]}"
        if model := _final_model(run, plan):
            return HealthState.FINISHED, f"it seems to have ended early: it saved {model.file.name} after {share}"
        if gap_s or now - written_at > SILENCE_WITHOUT_CLOCK_S:
            return HealthState.SILENT, f"it got to {share}, and has logged {quiet}"
    return HealthState.IDLE, f"{quiet.partition(',')[0]}, and its log does not say whether it is done"


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _plan(run: Run, curves: list[Series]) -> _Plan | None:
    """The last point may come a little before the end, so a few of the run's own strides are allowed for."""
    for counting in filter(None, (stack.counting for stack in (*stacks_of(run), ANY_RUN))):
        for key, unit in counting.planned_keys.items():
            if not (planned := setting(run, (key,))):
                continue
            reached, stride = [], math.inf
            for series in curves:
                first, last = (run.convert_step(float(series.steps[at]), series.step_unit, unit) for at in (0, -1))
                if first is not None and last is not None:
                    reached.append(last - first * counting.resumes_its_count)
                    stride = min(stride, (last - first) / (len(series) - 1) if last > first else math.inf)
            if reached:
                saved = (run.convert_step(it.step, it.step_unit, unit) for it in run.checkpoints if it.step)
                furthest = max([*reached, *(() if counting.resumes_its_count else filter(None, saved))])
                slack = min(max(3 * stride, 0.01 * planned), 0.1 * planned)
                return _Plan(planned, unit, furthest, furthest + slack >= planned)
    return None


def _final_model(run: Run, plan: _Plan) -> Checkpoint | None:
    """What Stable-Baselines3 saves once `learn` has returned: nothing follows it, and no step is in its name."""
    for model in run.checkpoints:
        if model.library == "sb3" and model.step and model.step_unit is plan.unit and model.step >= plan.reached:
            name = model.file.stem
            if not _SAVED_ON_THE_WAY.search(name) and str(model.step) not in name:
                return model
    return None


def _rhythm(run: Run, curves: list[Series]) -> tuple[float, float, float]:
    """When it last wrote, its usual gap in seconds, and its longest recurring pause, as for an evaluation."""
    timed = [series for series in curves if 0 < series.wall_times[-1] < 1e11]
    if not timed:
        return _files_modified_at(run), 0.0, 0.0
    latest, longest = max(timed, key=lambda series: series.wall_times[-1]), max(timed, key=len)
    written_at = float(latest.wall_times[-1])
    if run.status is Status.RUNNING:  # it may have just been resumed, or have come out of a pause
        written_at = max(written_at, _modified_at(run.path / RUN_FILE))
    gaps = np.diff(longest.wall_times)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return written_at, 0.0, 0.0
    # Weighted by time, since points that are written together would make any pause look long.
    recent = np.sort(gaps[-_RECENT_POINTS:])[: -1 if len(gaps) > 2 else None]
    usual = recent[recent.cumsum().searchsorted(recent.sum() / 2)]
    # The one longest pause may be a night between two launches.
    return written_at, float(usual), float(np.partition(gaps, -2)[-2]) if len(gaps) > 1 else 0.0


def _files_modified_at(run: Run) -> float:
    """For logs without a clock."""
    with suppress(OSError):
        return max((_modified_at(file) for file in run.path.iterdir() if file.name[0] != "."), default=-math.inf)
    return _modified_at(run.path)


def _modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return -math.inf

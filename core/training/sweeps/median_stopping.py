"""The median stopping rule, after Golovin et al., "Google Vizier" (2017)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from ...base.numbers import number_text
from ...ingest.loading import load
from .status import TrialView
from .sweep_file import State

TAG = "episode/return"
STAGES = 10
FIRST_JUDGED_STAGE = 3
FEWEST_PEERS = 3


class MedianRule:
    """After each tenth of the steps, a trial's mean return in that tenth is set against the others' in the same."""

    def __init__(self, steps: int) -> None:
        self._stage_steps = steps / STAGES
        self._scores: dict[str, list[float]] = {}

    def verdicts(self, trials: Iterable[TrialView]) -> dict[str, str]:
        """Of the running trials that have completed a stage since the last call, those to stop, with the reason."""
        advanced = [trial for trial in trials if self._catch_up(trial) and trial.state is State.RUNNING]
        reasons = {trial.name: self._reason(trial.name) for trial in advanced}
        return {name: reason for name, reason in reasons.items() if reason}

    def _catch_up(self, trial: TrialView) -> bool:
        stages = min(int(trial.progress.step / self._stage_steps), STAGES) if trial.progress else 0
        if stages < FIRST_JUDGED_STAGE or stages == len(self._scores.get(trial.name, ())):
            return False
        runs = load(trial.folder, cache=False) if trial.folder.is_dir() else []
        scores = [math.nan] * stages
        if series := next((run.series.get(TAG) for run in runs if run.path == trial.folder), None):
            steps, values = series.steps[~series.superseded], series.values[~series.superseded]
            for stage in range(stages):
                within = (steps > stage * self._stage_steps) & (steps <= (stage + 1) * self._stage_steps)
                scores[stage] = float(values[within].mean()) if within.any() else math.nan
                if within.any() and math.isnan(scores[stage]):
                    scores[stage] = -math.inf  # It diverged. NaN stands for a stage without episodes.
        self._scores[trial.name] = scores
        return True

    def _reason(self, name: str) -> str | None:
        own = self._scores[name]
        middle = _median_at(len(own), {other: scores for other, scores in self._scores.items() if other != name})
        if len(own) == STAGES or not own[-1] < middle:
            return None
        step = round(len(own) * self._stage_steps)
        own_text = number_text(own[-1], 4) if own[-1] > -math.inf else "not finite"
        return f"near step {step:,} its return was {own_text}, and the median {number_text(middle, 4)}"


def _median_at(stage: int, scores: Mapping[str, Sequence[float]]) -> float:
    """NaN while too few have come that far."""
    peers = [each[stage - 1] for each in scores.values() if len(each) >= stage and not math.isnan(each[stage - 1])]
    return median(peers) if len(peers) >= FEWEST_PEERS else math.nan

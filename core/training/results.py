"""The numbers that a step returns, and the counters that the run loop adds to them."""

import math
from collections.abc import Mapping
from numbers import Real

from ..runs import StepUnit
from ..runs.hparams import flatten

DONE = "done"
SCORE = "score"
ITERATION = "training_iteration"
TIMESTEPS = "timesteps_total"
EPISODES = "episodes_total"
SECONDS = "time_total_s"

COUNTERS = (ITERATION, TIMESTEPS, EPISODES, SECONDS)
STEP_KEYS = {StepUnit.ENV_STEP: TIMESTEPS, StepUnit.ITERATION: ITERATION}
_INCREMENTS = {TIMESTEPS: "timesteps_this_iter", EPISODES: "episodes_this_iter"}

Result = dict[str, float]


def numbers_in(returned: Mapping[str, object]) -> Result:
    """Nested keys are joined with "/". An array or tensor counts if it holds one number."""
    numbers = {}
    for key, value in flatten(returned, "/").items():
        if hasattr(value, "item") and math.prod(getattr(value, "shape", (0,))) == 1:
            value = value.item()
        if isinstance(value, Real):
            numbers[key] = value if isinstance(value, int) else float(value)
    return numbers


def with_counters(numbers: Result, previous: Result, seconds: float) -> Result:
    """A total that the step reports itself stands. Otherwise it grows by the matching increment."""
    totals = {
        total: previous.get(total, 0) + numbers.get(increment, 0)
        for total, increment in _INCREMENTS.items()
        if total in previous or increment in numbers
    }
    return totals | numbers | {ITERATION: previous.get(ITERATION, 0) + 1, SECONDS: previous.get(SECONDS, 0) + seconds}


def meets(result: Result, criteria: Mapping[str, float]) -> bool:
    return any(key in result and result[key] >= limit for key, limit in criteria.items())


def first_nan_loss(result: Result) -> str | None:
    return next((key for key, value in result.items() if "loss" in key.lower() and math.isnan(value)), None)

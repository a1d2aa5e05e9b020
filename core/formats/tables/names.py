"""What the names of a table's columns mean, however they are spelled."""

import re
from functools import lru_cache

from ...runs import StepUnit

INDEX = "(index)"
"""The column without a name that pandas writes first. It is no curve, and a step only for want of a better."""
DATES = "(date)"
"""The Unix seconds of a column of dates. It is no curve either."""

_ENV_STEPS = (
    "time/total_timesteps",  # Stable-Baselines3
    "TotalEnvInteracts",  # Spinning Up
    "misc/total_timesteps",  # OpenAI Baselines
    "TimestepsSoFar",
    "total/steps",
    "total_timesteps",
    "timesteps_total",
    "num_timesteps",
    "total_env_steps",
    "env_step",
    "env_steps",
    "environment_step",
    "environment_steps",
)
_UNITLESS = ("global_step", "trainer/global_step", "step", "_step")
_MAYBE_ENV_STEPS = ("timestep", "timesteps", "frames", "frame")
_ITERATIONS = ("training_iteration", "iteration", "iter", "itr", "time/iterations", "update", "epoch", "generation")
_EPISODES = ("episode", "episodes", "time/episodes")
_CLOCKS = ("wall_time", "timestamp", "unix_time", "time", "datetime", "date")
_LEARNING = re.compile(r"reward|(?<![a-z])loss|ep(isod(e|ic))?_?(ret|rew)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


STEP_UNITS: dict[str, StepUnit | None] = {
    plain(name): unit
    for names, unit in [
        (_ENV_STEPS, StepUnit.ENV_STEP),
        (_UNITLESS, None),
        (_MAYBE_ENV_STEPS, StepUnit.ENV_STEP),
        (("steps",), None),
        (_ITERATIONS, StepUnit.ITERATION),
        (_EPISODES, StepUnit.EPISODE),
    ]
    for name in names
}
"""By plain name, the most telling first."""

CLOCKS = tuple(map(plain, _CLOCKS))


def is_step_name(name: str) -> bool:
    return plain(name) in STEP_UNITS


def counts_whole_things(name: str) -> bool:
    """Epochs may be logged in fractions."""
    return is_step_name(name) and plain(name) != "epoch"


def is_training_metric(name: str) -> bool:
    return _LEARNING.search(name) is not None

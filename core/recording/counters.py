"""Turns what an environment says in its `info` into counters."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..runs.series import Floats
from .monitor import Monitor
from .values import as_number

BOOKKEEPING = frozenset(
    {"episode", "final_info", "final_obs", "final_observation", "terminal_observation", "TimeLimit.truncated"}
)
"""What gymnasium's and Stable-Baselines3's wrappers put into an info: it is not the environment speaking."""


class EpisodeCounters:
    """Follows one environment's episodes through its infos: the keys of a Monitor, and any plain number.

    Nested keys are joined with "/". To ignore a key is to ignore all that is nested in it.
    """

    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self._ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
        self._numbers: dict[str, float] = {}
        self._monitors: dict[str, Monitor] = {}

    def observe(self, info: Mapping[Any, Any]) -> None:
        self._gather(info, "")

    def current(self) -> dict[str, float]:
        """The values after the last observed step."""
        return self._with_numbers({prefix: monitor.current() for prefix, monitor in self._monitors.items()})

    def finish(self) -> dict[str, float]:
        """The row of the episode that has ended. A plain number gives its last value."""
        row = self._with_numbers({prefix: monitor.summary() for prefix, monitor in self._monitors.items()})
        self._numbers, self._monitors = {}, {}
        return row

    def _gather(self, info: Mapping[Any, Any], prefix: str) -> None:
        for key, value in info.items():
            name = f"{prefix}{key}"
            if name in BOOKKEEPING:
                continue
            if isinstance(value, Monitor):
                self._monitors[prefix if key == "monitor" else f"{name}/"] = value
            elif _is_number(value):
                self._numbers[name] = as_number(value, name)
            elif isinstance(value, Mapping):
                self._gather(value, f"{name}/")

    def _with_numbers(self, monitored: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
        values = self._numbers | {
            f"{prefix}{key}": float(value) for prefix, keys in monitored.items() for key, value in keys.items()
        }
        nested = tuple(f"{name}/" for name in self._ignored)
        return {name: value for name, value in values.items() if not f"{name}/".startswith(nested)}


def _is_number(value: Any) -> bool:
    """An array or a tensor counts if it holds just one."""
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "biuf"
    return isinstance(value, float | int | Real) or (hasattr(value, "detach") and value.numel() == 1)


def counter_columns(steps: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
    """A column for each counter in a list of `current()` values, with NaN before the counter first appears."""
    names = dict.fromkeys(name for values in steps for name in values)
    return {name: np.array([values.get(name, np.nan) for values in steps], np.float64) for name in names}

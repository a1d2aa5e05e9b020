"""What a Stable-Baselines3 model says of the training that saved it."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any, Self

from ...base.errors import UnreadableError
from ..pickles.loading import load_pickle

_LATEST_SECONDS = 1e11
"""Up to version 1.6, the start is in seconds. Later ones count nanoseconds."""
_LONGEST_BUFFER = 1 << 18


@dataclass(frozen=True)
class TrainingStart:
    """Of the last call of `learn`."""

    time_s: float
    step: int
    log_folder: str | None
    """The last name in `tensorboard_log`, which may be relative to anywhere."""
    pickled_episodes: str = field(repr=False)

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Self | None:
        time, step = data.get("start_time"), data.get("_num_timesteps_at_start", 0)
        if not (isinstance(time, int | float) and isinstance(step, int) and 0 < time < 1e20 and 0 <= step < 1e18):
            return None
        log, buffer = data.get("tensorboard_log"), data.get("ep_info_buffer")
        pickled = str(buffer.get(":serialized:", "")) if isinstance(buffer, dict) else ""
        return cls(
            time if time < _LATEST_SECONDS else time / 1e9,
            step,
            (PureWindowsPath(log).name or None) if isinstance(log, str) else None,
            pickled if len(pickled) < _LONGEST_BUFFER else "",
        )

    @cached_property
    def returns(self) -> list[float]:
        """Of the latest episodes when the model was saved. The pickle is read, not run."""
        try:
            return [float(episode["r"]) for episode in load_pickle(base64.b64decode(self.pickled_episodes)).appended]
        except (UnreadableError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return []

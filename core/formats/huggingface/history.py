"""`trainer_state.json`. Each checkpoint has one, which repeats all that was logged before it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ...runs import Series, StepUnit
from ..configs.parsing import read_config
from ..tables.json_lines import rows_of
from .launches import TrainerLaunch, event_tag

LARGEST_STATE_BYTES = 512 << 20

Ending = tuple[int, str]
"""How many entries a history has, and its last."""


@dataclass(frozen=True, eq=False)
class TrainerState:
    entries: list[dict[str, Any]]
    step: int
    finished: bool
    kept_best: bool
    """Whether the model that is saved at the end may be an earlier one."""
    skipped: int
    """How many entries were damaged."""

    @classmethod
    def read(cls, path: Path) -> Self:
        state = read_config(path, LARGEST_STATE_BYTES)
        match state:
            case {"log_history": list(history), "global_step": int(step)} if _is_step(step):
                entries = [entry for entry in history if isinstance(entry, dict) and _is_step(entry.get("step"))]
                last_step = state.get("max_steps")
                finished = (_is_step(last_step) and 0 < last_step <= step) or any(
                    "train_runtime" in entry and entry["step"] == step for entry in entries
                )
                return cls(
                    entries, step, finished, bool(state.get("best_model_checkpoint")), len(history) - len(entries)
                )
        raise UnreadableError("it has no log_history and global_step")

    @property
    def ending(self) -> Ending:
        return len(self.entries), repr(self.entries[-1:])

    def continues(self, ending: Ending) -> bool:
        count, last = ending
        return not count or repr(self.entries[count - 1 : count]) == last

    def was_logged_by(self, launch: TrainerLaunch) -> bool:
        """Whether it holds the launch's first points, which an event file rounds to 32 bits."""
        entries = [entry for entry in self.entries if entry["step"] == launch.first_step]
        held = {event_tag(key): value for entry in reversed(entries) for key, value in entry.items()}
        pairs = [(held[tag], value) for tag, value in launch.first_values.items() if type(held.get(tag)) is float]
        return bool(pairs) and all(math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-30) or math.isnan(b) for a, b in pairs)

    def series(self, progress: Progress) -> Iterator[Series]:
        steps = np.array([entry["step"] for entry in self.entries], np.int64)
        for key, cells in rows_of(self.entries, progress).columns.items():
            if key != "step":
                yield Series.of(key, steps[cells.rows], cells.values, step_unit=StepUnit.ITERATION)


def _is_step(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 62

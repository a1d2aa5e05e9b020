"""A trial's iteration and environment step, of which a restore may take either or both back."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...runs import Ints, StepMap
from ..step_maps import StepMapBuffer
from ..tables.rows import Cells

ENV_STEP_TAGS = ("num_env_steps_sampled_lifetime", "timesteps_total")
SINCE_RESTORE = "iterations_since_restore"


class _Moment(NamedTuple):
    iteration: int
    env_step: float
    logged: float
    """Less than `env_step` once the counter has begun again."""


class Counters:
    """A counter that begins again while the other goes on is carried on. An iteration done again is a restart."""

    def __init__(self) -> None:
        self._tag: str | None = None
        self._step_map = StepMapBuffer()
        self._current: list[_Moment] = []
        self._last_logged: int | None = None
        self._last_since_restore = math.nan
        self._shift = 0

    @property
    def step_map(self) -> StepMap | None:
        return self._step_map.map if len(self._step_map) else None

    def take(self, logged: Ints, columns: Mapping[str, Cells]) -> tuple[Ints, list[int]]:
        """Each row's iteration, and the rows at which a restart begins."""
        count = len(logged)

        def column(tag: str) -> list[float]:
            return list(columns[tag].spread(count).tolist()) if tag in columns else [math.nan] * count

        counters = {tag: column(tag) for tag in ENV_STEP_TAGS}
        iterations, env_steps, restarts = [], [], []
        for row, (iteration, since_restore) in enumerate(zip(logged.tolist(), column(SINCE_RESTORE), strict=True)):
            self._tag = self._tag or next((tag for tag in counters if math.isfinite(counters[tag][row])), None)
            counter = counters[self._tag][row] if self._tag else math.nan
            # A trainable may report an iteration of its own. Tune's count since the restore says if there was one.
            same_attempt = since_restore > self._last_since_restore
            if self._last_logged is not None and iteration <= self._last_logged:
                if not same_attempt:
                    self._go_back(iteration, counter)
                    restarts.append(row)
                elif self._tag:  # or the new environment step would replace that of the earlier row
                    self._shift += self._last_logged + 1 - iteration
            self._last_logged, self._last_since_restore = iteration, since_restore
            iterations.append(iteration + self._shift)
            env_steps.append(self._env_step(iterations[-1], counter, restored=since_restore == 1))
        steps = np.array(iterations, np.int64)
        self._step_map.extend(steps, np.array(env_steps))
        return steps, restarts

    def _go_back(self, iteration: int, counter: float) -> None:
        if iteration == 1:
            # A trainable that loads a checkpoint of its own is at Tune's iteration 1, but far into its training.
            far_in = bool(self._current) and counter > 1.5 * self._current[0].env_step > 0
            self._shift = max(it.iteration for it in self._current if it.env_step < counter) if far_in else 0
        while self._current and self._current[-1].iteration >= iteration + self._shift:
            self._current.pop()

    def _env_step(self, iteration: int, counter: float, restored: bool) -> float:
        if not math.isfinite(counter):
            return math.nan
        env_step = counter
        if self._current:
            last = self._current[-1]
            expected_advance = last.env_step / max(last.iteration, 1) * max(iteration - last.iteration, 1)
            went_back = counter < last.logged or (restored and counter == last.logged)
            began_again = went_back and iteration > last.iteration and counter <= 2 * expected_advance
            env_step += last.env_step if began_again else last.env_step - last.logged
        self._current.append(_Moment(iteration, env_step, counter))
        return env_step

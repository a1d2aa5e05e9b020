"""The factory's rules."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...recording.monitor import Monitor
from .drawing import draw
from .floor import ACTIONS, ActionOutcome, Floor, any_tile
from .observations import OBSERVERS

FIRST_SPILLS = 5
REWARDS = {
    ActionOutcome.MOVED: 0.0,
    ActionOutcome.CLEANED: 1.0,
    ActionOutcome.FAILED_CLEANUP: -0.1,
    ActionOutcome.COLLIDED: -0.1,
}
TALLIES = {
    ActionOutcome.CLEANED: "dirt_cleaned",
    ActionOutcome.FAILED_CLEANUP: "failed_cleanups",
    ActionOutcome.COLLIDED: "collisions",
}


class Factory(gym.Env[Any, Any]):
    """A robot cleans one unit of dirt at a time. After each step, more is spilled with the chance `spill_chance`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012 (gymnasium's own attribute)

    def __init__(self, observation: str = "vector", spill_chance: float = 0.15, render_mode: str | None = None) -> None:
        if observation not in OBSERVERS:
            raise InputError(f"observation must be one of {', '.join(OBSERVERS)}, not {observation!r}")
        self._observer = OBSERVERS[observation]()
        self._spill_chance = checked_spill_chance(spill_chance)
        self.observation_space = self._observer.space
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.render_mode = render_mode

    def get_action_meanings(self) -> list[str]:
        return list(ACTIONS)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.floor = Floor(robot=any_tile(self.np_random))
        for _ in range(FIRST_SPILLS):
            self.floor.spill(self.np_random)
        self._monitor = new_monitor()
        return self._observer.observe(self.floor), info_of(self.floor, self._monitor)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.floor.act(action)
        if self.np_random.random() < self._spill_chance:
            self.floor.spill(self.np_random)
        self._monitor.tick()
        if tally := TALLIES.get(self.floor.outcome):
            self._monitor.add(tally)
        info = info_of(self.floor, self._monitor)
        return self._observer.observe(self.floor), REWARDS[self.floor.outcome], False, False, info

    def render(self) -> NDArray[np.uint8] | None:
        return draw(self.floor) if self.render_mode == "rgb_array" else None


def checked_spill_chance(chance: float) -> float:
    if not isinstance(chance, int | float) or not 0 <= chance <= 1:
        raise InputError(f"spill_chance must be a number from 0 to 1, not {chance!r}")
    return chance


def new_monitor(robots: Sequence[str] = ()) -> Monitor:
    monitor = Monitor()
    monitor.declare("dirt_amount", reduce="mean")
    monitor.declare("dirty_tiles", reduce="mean")
    for name in TALLIES.values():
        monitor.declare(name, agents=robots)
    return monitor


def info_of(floor: Floor, monitor: Monitor) -> dict[str, Any]:
    monitor.set("dirt_amount", sum(floor.dirt.values()))
    monitor.set("dirty_tiles", len(floor.dirt))
    return {"monitor": monitor}

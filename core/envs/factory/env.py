"""The factory's rules."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...recording.monitor import Monitor
from .drawing import draw
from .floor import DIRECTIONS, FREE_TILES, MOST_DIRT, ActionOutcome, Floor, Tile
from .observations import OBSERVERS

ACTIONS = (*DIRECTIONS, "clean")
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
        if not isinstance(spill_chance, int | float) or not 0 <= spill_chance <= 1:
            raise InputError(f"spill_chance must be a number from 0 to 1, not {spill_chance!r}")
        self._observer = OBSERVERS[observation]()
        self._spill_chance = spill_chance
        self.observation_space = self._observer.space
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.render_mode = render_mode

    def get_action_meanings(self) -> list[str]:
        return list(ACTIONS)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.floor = Floor(robot=self._any_tile())
        for _ in range(FIRST_SPILLS):
            self._spill()
        self._monitor = Monitor()
        self._monitor.declare("dirt_amount", reduce="mean")
        self._monitor.declare("dirty_tiles", reduce="mean")
        for name in TALLIES.values():
            self._monitor.declare(name)
        return self._observer.observe(self.floor), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(ACTIONS):
            raise InputError(f"the factory's actions are 0 to {len(ACTIONS) - 1}, not {action}")
        if action < len(DIRECTIONS):
            self.floor.move(int(action))
        else:
            self.floor.clean()
        if self.np_random.random() < self._spill_chance:
            self._spill()
        self._monitor.tick()
        if tally := TALLIES.get(self.floor.outcome):
            self._monitor.add(tally)
        return self._observer.observe(self.floor), REWARDS[self.floor.outcome], False, False, self._info()

    def render(self) -> NDArray[np.uint8] | None:
        return draw(self.floor) if self.render_mode == "rgb_array" else None

    def _any_tile(self) -> Tile:
        return FREE_TILES[self.np_random.integers(len(FREE_TILES))]

    def _spill(self) -> None:
        self.floor.soil(self._any_tile(), int(self.np_random.integers(MOST_DIRT)) + 1)

    def _info(self) -> dict[str, Any]:
        self._monitor.set("dirt_amount", sum(self.floor.dirt.values()))
        self._monitor.set("dirty_tiles", len(self.floor.dirt))
        return {"monitor": self._monitor}

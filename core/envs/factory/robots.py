"""The factory with several robots."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from ...base.errors import InputError
from ..team.env import TeamEnv
from . import EPISODE_STEPS, MULTI_ROBOT_ID
from .drawing import ROBOTS, draw
from .env import FIRST_SPILLS, REWARDS, TALLIES, Factory, checked_spill_chance, info_of, new_monitor
from .floor import ACTIONS, DIRECTIONS, DISTANCES, FREE_TILES, Floor, Tile
from .observations import VectorObserver, nearness

Observation = NDArray[np.float32]


class MultiRobotFactory(ParallelEnv[str, Observation, Any]):  # type: ignore[misc]
    """A PettingZoo parallel environment in which robots share one floor's dirt, and each is paid for its own work.

    In each step they act in a random order, and one that drives into a wall or another robot has collided. A robot
    sees what the single one does, and for each direction how near the next robot is, and the next dirt that no other
    robot is nearer to.

    :param robots: From 2 to 4.
    :param spill_chance: The chance of more dirt after each step, for each robot.
    :param render_mode: "rgb_array" or None.
    """

    metadata = {**Factory.metadata, "name": "multi_robot_factory_v0"}  # noqa: RUF012 (PettingZoo's own attribute)
    """Its name, render modes and frame rate."""
    _registered_id = MULTI_ROBOT_ID

    def __init__(self, robots: int = 3, spill_chance: float = 0.15, render_mode: str | None = None) -> None:
        if not isinstance(robots, int) or not 2 <= robots <= len(ROBOTS):
            raise InputError(f"robots must be a whole number from 2 to {len(ROBOTS)}, not {robots!r}")
        self.robots, self.spill_chance, self.render_mode = robots, checked_spill_chance(spill_chance), render_mode
        self.max_cycles = EPISODE_STEPS
        """The steps after which an episode is cut off."""
        self.np_random = np.random.default_rng()
        """All of its chance comes from this."""
        self.possible_agents = [f"robot_{number}" for number in range(robots)]
        """The robots' names."""
        self.agents: list[str] = []
        """All of them during an episode, and none after it."""
        self._observer = VectorObserver()
        size = spaces.flatdim(self._observer.space) + 2 * len(DIRECTIONS)
        self.observation_spaces = {name: spaces.Box(0, 1, (size,), np.float32) for name in self.possible_agents}
        """By robot."""
        self.action_spaces = {name: spaces.Discrete(len(ACTIONS)) for name in self.possible_agents}
        """By robot."""

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """18 numbers from 0 to 1.

        :param agent: "robot_0", "robot_1" and so on.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """A choice among `get_action_meanings`.

        :param agent: As for `observation_space`.
        """
        return self.action_spaces[agent]

    def get_action_meanings(self) -> list[str]:
        """The name of each action."""
        return list(ACTIONS)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Places the robots and the first dirt.

        :param seed: Without one, it goes on drawing from its generator.
        :param options: Not used.
        """
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self.agents, self._steps = self.possible_agents.copy(), 0
        dirt: dict[Tile, int] = {}
        places = self.np_random.choice(len(FREE_TILES), self.robots, replace=False)
        self.floors = {name: Floor(FREE_TILES[at], dirt=dirt) for name, at in zip(self.agents, places, strict=True)}
        self._floor = self.floors[self.agents[0]]
        for _ in range(FIRST_SPILLS + self.robots):
            self._floor.spill(self.np_random)
        self._monitor = new_monitor(self.agents)
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Every robot's info holds the same `Monitor`, with counters for the team and for each robot.

        :param actions: By robot.
        """
        names = self.agents
        self._monitor.tick()
        for index in self.np_random.permutation(len(names)):
            floor = self.floors[name := names[index]]
            floor.act(actions[name], self._others(floor))
            if tally := TALLIES.get(floor.outcome):
                self._monitor.add(tally, agent=name)
        for _ in range(self.np_random.binomial(self.robots, self.spill_chance)):
            self._floor.spill(self.np_random)
        self._steps += 1
        is_over = self._steps >= self.max_cycles
        self.agents = [] if is_over else names
        rewards = {name: REWARDS[self.floors[name].outcome] for name in names}
        return self._observations(), rewards, dict.fromkeys(names, False), dict.fromkeys(names, is_over), self._infos()

    def render(self) -> NDArray[np.uint8] | None:
        """A picture of the floor, on which each robot has its number."""
        return draw(*self.floors.values()) if self.render_mode == "rgb_array" else None

    def _others(self, floor: Floor) -> list[Tile]:
        return [other.robot for other in self.floors.values() if other is not floor]

    def _observations(self) -> dict[str, Observation]:
        places = [floor.robot for floor in self.floors.values()]
        least = {tile: min(map(DISTANCES[tile].__getitem__, places)) for tile in self._floor.dirt}
        seen = {}
        for name, floor in self.floors.items():
            own_dirt = [tile for tile, moves in least.items() if DISTANCES[tile][floor.robot] == moves]
            around = nearness(floor, self._others(floor)) + nearness(floor, own_dirt)
            seen[name] = np.concatenate([self._observer.observe(floor), around], dtype=np.float32)
        return seen

    def _infos(self) -> dict[str, dict[str, Any]]:
        info = info_of(self._floor, self._monitor)
        return {name: info.copy() for name in self.floors}


def make_team(robots: int = 3, spill_chance: float = 0.15, render_mode: str | None = None) -> TeamEnv:
    """What Gymnasium's registry makes."""
    return TeamEnv(MultiRobotFactory(robots, spill_chance, render_mode))

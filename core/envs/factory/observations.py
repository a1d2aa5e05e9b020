"""Three ways to see the floor. All are relative to the robot, so what it learns on one tile holds on the others."""

from collections.abc import Collection
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .floor import DIRECTIONS, DISTANCES, MOST_DIRT, NEIGHBOURS, WALLS, Floor, Tile


class Observer(Protocol):
    space: spaces.Space[Any]

    def observe(self, floor: Floor) -> Any: ...


def _blocked(floor: Floor) -> list[bool]:
    return [neighbour is None for neighbour in NEIGHBOURS[floor.robot]]


def nearness(floor: Floor, tiles: Collection[Tile]) -> list[float]:
    """For each direction, 1 over the moves to the nearest tile when setting out that way; 0 for a wall or no tile."""
    return [
        1 / (1 + min(map(DISTANCES[neighbour].__getitem__, tiles))) if neighbour and tiles else 0
        for neighbour in NEIGHBOURS[floor.robot]
    ]


class VectorObserver:
    """Four walls, four scents, whether the robot's tile is dirty, and how dirty."""

    def __init__(self) -> None:
        self.space: spaces.Space[Any] = spaces.Box(0, 1, (2 * len(DIRECTIONS) + 2,), np.float32)

    def observe(self, floor: Floor) -> NDArray[np.float32]:
        dirt_here, scents = floor.dirt.get(floor.robot, 0), nearness(floor, floor.dirt)
        return np.array([*_blocked(floor), *scents, dirt_here > 0, dirt_here / MOST_DIRT], np.float32)


class DictObserver:
    def __init__(self) -> None:
        self.space: spaces.Space[Any] = spaces.Dict(
            blocked=spaces.MultiBinary(len(DIRECTIONS)),
            dirt_here=spaces.Discrete(MOST_DIRT + 1),
            scent=spaces.Box(0, 1, (len(DIRECTIONS),), np.float32),
        )

    def observe(self, floor: Floor) -> dict[str, Any]:
        return {
            "blocked": np.array(_blocked(floor), np.int8),
            "dirt_here": np.int64(floor.dirt.get(floor.robot, 0)),
            "scent": np.array(nearness(floor, floor.dirt), np.float32),
        }


class ImageObserver:
    """The tiles around the robot, which is the red one in the middle. Walls are blue and dirt is green."""

    REACH = 4
    TILE_PIXELS = 2
    DIRT_GREENS = (0, 185, 220, 255)

    def __init__(self) -> None:
        self._tiles = 2 * self.REACH + 1
        side = self._tiles * self.TILE_PIXELS
        self.space: spaces.Space[Any] = spaces.Box(0, 255, (side, side, 3), np.uint8)
        self._plan = np.zeros((*np.add(WALLS.shape, 2 * self.REACH), 3), np.uint8)
        self._plan[..., 2] = np.pad(WALLS, self.REACH) * 255

    def observe(self, floor: Floor) -> NDArray[np.uint8]:
        plan = self._plan.copy()
        for (row, column), amount in floor.dirt.items():
            plan[row + self.REACH, column + self.REACH, 1] = self.DIRT_GREENS[amount]
        top, left = floor.robot
        view = plan[top : top + self._tiles, left : left + self._tiles]
        view[self.REACH, self.REACH, 0] = 255
        return view.repeat(self.TILE_PIXELS, axis=1).repeat(self.TILE_PIXELS, axis=0)


OBSERVERS: dict[str, type[Observer]] = {"vector": VectorObserver, "image": ImageObserver, "dict": DictObserver}

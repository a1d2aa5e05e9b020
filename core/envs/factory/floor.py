"""The factory's floor plan, and what stands on it."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from ...base.errors import InputError

Tile = tuple[int, int]
"""Row and column."""

_PLAN = (
    "##########",
    "#........#",
    "#.##..#..#",
    "#.....#..#",
    "#..#.....#",
    "#..#..##.#",
    "#........#",
    "##########",
)
WALLS = np.array([[mark == "#" for mark in row] for row in _PLAN])
FREE_TILES: tuple[Tile, ...] = tuple((int(row), int(column)) for row, column in np.argwhere(~WALLS))
DIRECTIONS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
ACTIONS = (*DIRECTIONS, "clean")
MOST_DIRT = 3
"""On one tile."""

NEIGHBOURS: dict[Tile, tuple[Tile | None, ...]] = {
    (row, column): tuple(
        None if WALLS[row + down, column + right] else (row + down, column + right)
        for down, right in DIRECTIONS.values()
    )
    for row, column in FREE_TILES
}
"""Where each direction leads; None for a wall."""


def _distances_from(start: Tile) -> dict[Tile, int]:
    distances, frontier = {start: 0}, deque([start])
    while frontier:
        tile = frontier.popleft()
        for neighbour in NEIGHBOURS[tile]:
            if neighbour and neighbour not in distances:
                distances[neighbour] = distances[tile] + 1
                frontier.append(neighbour)
    return distances


DISTANCES = {tile: _distances_from(tile) for tile in FREE_TILES}
"""In moves, around the walls."""


class ActionOutcome(Enum):
    MOVED = auto()
    COLLIDED = auto()
    CLEANED = auto()
    FAILED_CLEANUP = auto()


@dataclass
class Floor:
    robot: Tile
    facing: int = 0
    """An index into DIRECTIONS."""
    dirt: dict[Tile, int] = field(default_factory=dict)
    """Clean tiles are left out."""
    outcome: ActionOutcome = ActionOutcome.MOVED
    """Of the last action."""

    def act(self, action: int, taken: Collection[Tile] = ()) -> None:
        """`taken` is where other robots stand."""
        if not 0 <= action < len(ACTIONS):
            raise InputError(f"the factory's actions are 0 to {len(ACTIONS) - 1}, not {action}")
        if action < len(DIRECTIONS):
            self.move(int(action), taken)
        else:
            self.clean()

    def move(self, direction: int, taken: Collection[Tile] = ()) -> None:
        target = NEIGHBOURS[self.robot][direction]
        target = None if target in taken else target
        self.robot, self.facing = target or self.robot, direction
        self.outcome = ActionOutcome.MOVED if target else ActionOutcome.COLLIDED

    def clean(self) -> None:
        amount = self.dirt.pop(self.robot, 0)
        if amount > 1:
            self.dirt[self.robot] = amount - 1
        self.outcome = ActionOutcome.CLEANED if amount else ActionOutcome.FAILED_CLEANUP

    def soil(self, tile: Tile, amount: int) -> None:
        self.dirt[tile] = min(self.dirt.get(tile, 0) + amount, MOST_DIRT)

    def spill(self, random: np.random.Generator) -> None:
        self.soil(any_tile(random), int(random.integers(MOST_DIRT)) + 1)


def any_tile(random: np.random.Generator) -> Tile:
    return FREE_TILES[random.integers(len(FREE_TILES))]

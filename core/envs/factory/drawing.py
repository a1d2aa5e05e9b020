"""The factory's frames. Shapes are signed distances in pixels, negative inside, which gives smooth edges for free."""

from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from .floor import DIRECTIONS, WALLS, ActionOutcome, Floor, Tile

Picture = NDArray[np.float64]
Shape = NDArray[np.float64]
Colour = tuple[int, int, int]

TILE_PIXELS = 32
FLOOR_COLOURS = ((236, 233, 226), (229, 225, 216))
WALL, WALL_TOP, SHADOW = (47, 56, 74), (72, 85, 110), (30, 34, 46)
DIRT, DARK_DIRT = (176, 132, 82), (128, 90, 52)
ROBOTS = (
    ((38, 139, 210), (22, 96, 152)),
    ((211, 84, 160), (150, 50, 110)),
    ((26, 160, 150), (14, 110, 104)),
    ((124, 104, 210), (82, 66, 152)),
)
"""Each one's body and rim."""
EYE = (255, 255, 255)
_DIGITS = "### #.# #.# #.# ###", ".#. ##. .#. .#. ###", "### ..# ### #.. ###", "### ..# ### ..# ###"
GLOWS = {
    ActionOutcome.CLEANED: (46, 190, 120),
    ActionOutcome.FAILED_CLEANUP: (245, 176, 40),
    ActionOutcome.COLLIDED: (230, 70, 70),
}

_Y, _X = np.indices((TILE_PIXELS, TILE_PIXELS)) - (TILE_PIXELS - 1) / 2


def draw(*floors: Floor) -> NDArray[np.uint8]:
    """A floor for each robot. They share their dirt."""
    frame = _background().copy()
    for tile, amount in floors[0].dirt.items():
        frame[_area(tile)] = _dirty_tile(tile, amount)
    for number, (floor, colours) in enumerate(zip(floors, ROBOTS, strict=False)):
        under_robot = frame[_area(floor.robot)]
        under_robot[:] = _with_robot(under_robot.astype(np.float64), floor.facing, floor.outcome, *colours).round()
        if len(floors) > 1:
            under_robot[-14:, -10:] = colours[1]
            under_robot[-12:-2, -8:-2][_digit(number)] = EYE
    return frame


def _digit(number: int) -> NDArray[np.bool_]:
    return np.array([[mark == "#" for mark in row] for row in _DIGITS[number].split()]).repeat(2, 0).repeat(2, 1)


def _area(tile: Tile) -> tuple[slice, slice]:
    top, left = (index * TILE_PIXELS for index in tile)
    return slice(top, top + TILE_PIXELS), slice(left, left + TILE_PIXELS)


def _paint(picture: Picture, shape: Shape, colour: Colour, opacity: float = 1, softness: float = 1) -> None:
    cover = np.clip(0.5 - shape / softness, 0, 1)[..., None] * opacity
    picture += cover * (np.array(colour) - picture)


def _disc(radius: float, down: float = 0, right: float = 0) -> Shape:
    return cast(Shape, np.hypot(_Y - down, _X - right) - radius)


def _walls(inset: float, down: float = 0) -> Shape:
    """All walls as one rounded shape: a stroke from the middle of each to the middles of its neighbours."""
    y, x = np.indices(np.multiply(WALLS.shape, TILE_PIXELS).tolist()) - (TILE_PIXELS - 1) / 2
    y, rounding = y - down, 5
    half = TILE_PIXELS / 2 - inset - rounding
    joined = np.pad(WALLS, ((0, 1), (0, 1)))
    strokes = [(row, column, 0, 1) for row, column in np.argwhere(WALLS & joined[:-1, 1:])]
    strokes += [(row, column, 1, 0) for row, column in np.argwhere(WALLS & joined[1:, :-1])]
    squared = np.full(y.shape, np.inf)
    for row, column, tall, wide in strokes:
        beyond_y = np.abs(y[:, :1] - (row + tall / 2) * TILE_PIXELS) - tall * TILE_PIXELS / 2 - half
        beyond_x = np.abs(x[:1] - (column + wide / 2) * TILE_PIXELS) - wide * TILE_PIXELS / 2 - half
        np.minimum(squared, beyond_y.clip(0) ** 2 + beyond_x.clip(0) ** 2, out=squared)
    return np.sqrt(squared) - rounding


@cache
def _background() -> NDArray[np.uint8]:
    tiles = np.array(FLOOR_COLOURS, np.float64)[np.indices(WALLS.shape).sum(axis=0) % 2]
    picture = tiles.repeat(TILE_PIXELS, axis=0).repeat(TILE_PIXELS, axis=1)
    _paint(picture, _walls(inset=1, down=2), SHADOW, opacity=0.22, softness=6)
    _paint(picture, _walls(inset=1), WALL)
    _paint(picture, _walls(inset=4, down=-1), WALL_TOP)
    rim = TILE_PIXELS // 2
    picture[:rim] = picture[-rim:] = picture[:, :rim] = picture[:, -rim:] = WALL_TOP
    return cast(NDArray[np.uint8], picture.round().astype(np.uint8))


@cache
def _dirty_tile(tile: Tile, amount: int) -> NDArray[np.uint8]:
    """A stain whose outline is the tile's own, and which grows with the amount."""
    picture = _background()[_area(tile)].astype(np.float64)
    turns = np.random.default_rng(tile).uniform(0, 2 * np.pi, 3)
    angle, radius = np.arctan2(_Y, _X), 2.5 + 2.7 * amount
    stain = _disc(0) - radius * (1 + 0.14 * np.sin(3 * angle + turns[0]) + 0.08 * np.sin(5 * angle + turns[1]))
    _paint(picture, stain, DIRT, opacity=0.9)
    _paint(picture, stain + 5, DARK_DIRT, opacity=0.6, softness=3)
    for speck in range(amount + 1):
        turn, distance = turns[2] + 2.4 * speck, radius + 3.5
        _paint(picture, _disc(1.3, distance * np.sin(turn), distance * np.cos(turn)), DIRT)
    return picture.round().astype(np.uint8)


def _with_robot(picture: Picture, facing: int, outcome: ActionOutcome, body: Colour, rim: Colour) -> Picture:
    """A ring around the robot tells what its last action did."""
    down, right = list(DIRECTIONS.values())[facing]
    if outcome in GLOWS:
        _paint(picture, np.abs(_disc(13.5)) - 1.6, GLOWS[outcome])
    _paint(picture, _disc(10.5, down=1.5), SHADOW, opacity=0.3, softness=3)
    _paint(picture, _disc(10.5), rim)
    _paint(picture, _disc(8.8), body)
    for side in (-3.8, 3.8):
        eye_down, eye_right = 3.5 * down + side * right, 3.5 * right + side * down
        _paint(picture, _disc(2.9, eye_down, eye_right), EYE)
        _paint(picture, _disc(1.4, eye_down + down, eye_right + right), SHADOW)
    return picture

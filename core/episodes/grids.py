"""Pictures of observations that are grids of symbols, whose small numbers would show as black."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CELL, _LONGEST_SIDE, _MOST_SYMBOLS = 12, 40, 20
_SHOWN_SIDE = 82
"""In pixels. A larger picture loses some of its lines in the replay."""
_EMPTY, _UNSEEN, _LINE = (24, 26, 31), (58, 62, 72), (44, 47, 55)
_PALETTE = np.array(
    [(86, 180, 233), (230, 159, 0), (0, 158, 115), (240, 228, 66), (204, 121, 167), (213, 94, 0), (0, 114, 178),
     (235, 235, 235), (150, 110, 220), (140, 140, 140)],
    np.uint8,
)  # fmt: skip
_MINIGRID_COLOURS = np.array(
    [(235, 70, 70), (70, 200, 90), (80, 110, 245), (150, 80, 210), (240, 220, 60), (140, 140, 140)], np.uint8
)
_UNSEEN_OBJECT, _EMPTY_OBJECT, _WALL, _FLOOR, _DOOR, _KEY, _BALL, _BOX, _GOAL, _LAVA, _AGENT = range(11)


def _minigrid_shapes() -> NDArray[np.bool_]:
    """By object and state."""
    y, x = abs(np.indices((_CELL, _CELL)) - (_CELL - 1) / 2)
    down = np.indices((_CELL, _CELL))[0]
    square, radius = np.maximum(x, y), np.hypot(x, y)
    shapes = np.zeros((_AGENT + 1, 4, _CELL, _CELL), bool)
    shapes[[_WALL, _GOAL]] = True
    shapes[_FLOOR], shapes[_LAVA], shapes[_BALL] = square < 1, down % 4 < 2, radius < 4
    shapes[_BOX] = (square < 5) & ((square > 3) | (y < 1))
    shapes[_KEY] = ((x < 1) & (y < 5)) | ((x < 3) & (abs(down - 2.5) < 2))
    shapes[_DOOR, :3] = x > 4, (square > 4) | (radius < 2), radius > 2  # open, closed, locked
    shapes[_AGENT] = [np.rot90((y < 5) & (x < down / 2), -1 - direction) for direction in range(4)]
    return shapes


_MINIGRID_SHAPES = _minigrid_shapes()


def grid_picture(cells: NDArray[Any]) -> NDArray[np.uint8] | None:
    """As RGB. None unless the observation is a small grid of flags, or of a few symbols."""
    if cells.ndim not in (2, 3) or cells.dtype.kind not in "biu" or not cells.size:
        return None
    if max(cells.shape) > _LONGEST_SIDE or cells.min() < 0 or cells.max() > _MOST_SYMBOLS:
        return None
    if is_minigrid(cells):
        return _minigrid(cells)
    cells = np.atleast_3d(cells).astype(int)
    if cells.shape[0] < min(cells.shape[1:]):
        cells = np.moveaxis(cells, 0, 2)
    # With a plane for each kind of object, the last one shows.
    symbols = (cells * np.arange(1, cells.shape[2] + 1)).max(axis=2)
    colours = np.where(symbols[..., None] > 0, _PALETTE[(symbols - 1) % len(_PALETTE)], _EMPTY)
    cell = max(_SHOWN_SIDE // max(symbols.shape), 4)
    return _tiled(np.broadcast_to(colours[:, :, None, None], (*symbols.shape, cell, cell, 3)))


def is_minigrid(cells: NDArray[Any]) -> bool:
    """By column and row: object, colour and state, of which an empty or unseen cell has only the first."""
    if cells.ndim != 3 or cells.shape[2] != 3 or cells.dtype != np.uint8:
        return False
    in_range = (cells.max(axis=(0, 1)) < (_AGENT + 1, len(_MINIGRID_COLOURS), 4)).all()
    return bool(in_range and cells.any() and not cells[cells[..., 0] <= _EMPTY_OBJECT, 1:].any())


def _minigrid(cells: NDArray[Any]) -> NDArray[np.uint8]:
    """In its own view, the agent is at the bottom with what it carries, and looks up."""
    kind, colour, state = cells.transpose(2, 1, 0)
    behind = np.where(kind[..., None] == _UNSEEN_OBJECT, _UNSEEN, _EMPTY)[:, :, None, None]
    tiles = np.where(_MINIGRID_SHAPES[kind, state][..., None], _MINIGRID_COLOURS[colour][:, :, None, None], behind)
    if not (kind == _AGENT).any():
        own = -1, kind.shape[1] // 2
        tiles[own][_MINIGRID_SHAPES[_AGENT, 3] & ~_MINIGRID_SHAPES[kind[own], state[own]]] = _MINIGRID_COLOURS[0]
    return _tiled(tiles)


def _tiled(tiles: NDArray[Any]) -> NDArray[np.uint8]:
    rows, columns, cell = tiles.shape[:3]
    picture = tiles.swapaxes(1, 2).astype(np.uint8, order="C").reshape(rows * cell, columns * cell, 3)
    picture[::cell] = picture[:, ::cell] = _LINE
    return picture

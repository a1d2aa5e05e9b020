"""Which tiles are searched and which are held out, and the pixels that are drawn from the searched ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .store import OTHER, TARGET, Dataset

WIDEST_ROW = 128


@dataclass(frozen=True)
class TileSplit:
    searched: list[int]
    set_aside: list[int]
    note: str = ""
    """Why none is held out."""


def split_tiles(dataset: Dataset, every: int) -> TileSplit:
    """One in `every`, from the second on. Tiles with a target are counted apart, so that both sides get some."""
    numbers = list(range(len(dataset.tiles)))
    if not every:
        return TileSplit(numbers, [], "No tile is held out, so the scores may flatter.")
    groups = ([number for number in numbers if bool(dataset.tiles[number].targets) == has] for has in (True, False))
    set_aside = {number for group in groups for number in group[1::every]}
    sides = [number for number in numbers if number not in set_aside], sorted(set_aside)
    if all(
        any(getattr(dataset.tiles[number], kind) for number in side) for side in sides for kind in ("targets", "others")
    ):
        return TileSplit(*sides)
    return TileSplit(numbers, [], "Too few tiles with a target to set any aside, so the scores may flatter.")


def draw_pixels(dataset: Dataset, tiles: Sequence[int], count: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """As (bands, pixels). AUC does not depend on the target's share, and is surest with half of each kind."""
    sizes = {
        TARGET: [dataset.tiles[tile].targets for tile in tiles],
        OTHER: [dataset.tiles[tile].others for tile in tiles],
    }
    targets = min(sum(sizes[TARGET]), max(count // 2, count - sum(sizes[OTHER])))
    parts = []
    for label, wanted in (TARGET, targets), (OTHER, count - targets):
        for tile, picks in _spread(tiles, sizes[label], wanted):
            image, mask = dataset.read(tile)
            parts.append(image.reshape(len(image), -1)[:, np.flatnonzero(mask == label)[picks]])
    bands = np.ascontiguousarray(np.concatenate(parts, axis=1))
    return bands, np.arange(bands.shape[1]) < targets


def draw_rows(dataset: Dataset, tiles: Sequence[int], count: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """About `count` pixels in spans of image rows, as (bands, rows, width)."""
    width = min(WIDEST_ROW, *(dataset.tiles[tile].width for tile in tiles))
    sizes = [dataset.tiles[tile].height * (dataset.tiles[tile].width // width) for tile in tiles]
    images, masks = [], []
    for tile, picks in _spread(tiles, sizes, max(count // width, 1)):
        image, mask = dataset.read(tile)
        spans, rows = np.divmod(picks[:, None], len(mask))
        columns = spans * width + np.arange(width)
        images.append(image[:, rows, columns])
        masks.append(mask[rows, columns] == TARGET)
    return np.ascontiguousarray(np.concatenate(images, axis=1)), np.concatenate(masks)


def _spread(tiles: Sequence[int], sizes: Sequence[int], count: int) -> list[tuple[int, NDArray[np.int64]]]:
    """Draws from all tiles as from one, and always the same: searches differ by their seed, not by their pixels."""
    ends = np.cumsum(sizes)
    picks = np.sort(np.random.default_rng(0).choice(ends[-1], min(count, ends[-1]), replace=False))
    shares = zip(tiles, np.split(picks, np.searchsorted(picks, ends[:-1])), ends - sizes, strict=True)
    return [(tile, share - start) for tile, share, start in shares if share.size]

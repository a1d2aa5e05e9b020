"""Made-up scenes whose target follows a known expression."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from ..expressions.notation import parse, plain_names
from ..expressions.tree import evaluate_on
from .store import Dataset, NamedTile, store_dataset

SAMPLE_INDEX = "(c3 - c1) / (c4 + c0)"


def sample_dataset() -> Dataset:
    return store_dataset(planted_tiles(SAMPLE_INDEX, bands=6), "Sample", reuse=True)


def planted_tiles(
    index: str, bands: int, tiles: int = 6, size: int = 64, seed: int = 0, noise: float = 0.12
) -> list[NamedTile]:
    """Each band is a smooth field of its own, times a brightness that all share, times a little grain.

    The target is the top 30 % of the index, after noise of `noise` times its interquartile range.
    """
    generator = np.random.default_rng(seed)
    fields = _smooth_fields(generator, (tiles, bands + 1, size, size))
    grain = generator.normal(0, 0.03, (tiles, bands, size, size))
    images = (0.2 * np.exp(0.3 * fields[:, 1:] + 0.5 * fields[:, :1] + grain)).astype(np.float32)
    values = evaluate_on(parse(index, plain_names(bands)), images.swapaxes(0, 1))
    values = values + generator.normal(0, noise * np.subtract(*np.quantile(values, [0.75, 0.25])), values.shape)
    masks = values > np.quantile(values, 0.7)
    return [(f"tile_{tile:02d}", images[tile], masks[tile]) for tile in range(tiles)]


def _smooth_fields(generator: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float64]:
    frequencies = np.fft.fftfreq(shape[-1])
    blur = np.exp(-(frequencies[:, None] ** 2 + frequencies**2) / 0.05**2)
    fields = np.fft.ifft2(np.fft.fft2(generator.normal(size=shape)) * blur).real
    return cast(NDArray[np.float64], fields / fields.std())

"""Datasets of images and masks, as users have them."""

import io
import zipfile

import numpy as np

from rollscope.core.index_search.datasets.store import store_dataset
from rollscope.core.index_search.datasets.synthetic import planted_tiles

INDEX = "(c3 - c1) / (c3 + c1)"
QUICK = {"simulations": 128, "pixels": 256, "updates": 1, "hidden": 16}


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def small_tiles(tiles=6, index=INDEX, bands=4, size=16):
    return planted_tiles(index, bands, tiles, size)


def files_of(tiles):
    return {
        f"{kind}/{name}.npy": array
        for name, *arrays in tiles
        for kind, array in zip(("images", "masks"), arrays, strict=True)
    }


def write_zip(path, files):
    """Each file is an array or bytes."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else npy(content))
    return path


def stored(tiles=None):
    return store_dataset(tiles or small_tiles(), "small", reuse=True)

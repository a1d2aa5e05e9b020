"""Reading numbers at any offsets of a buffer at once."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bytes = NDArray[np.uint8]


def at_every_byte(data: Bytes, dtype: DTypeLike) -> NDArray[Any]:
    """A view whose item i is the `dtype` that begins at byte i, of `data` or of each of its rows."""
    shape = *data.shape[:-1], data.shape[-1] - np.dtype(dtype).itemsize + 1
    return np.ndarray(shape, dtype, data, strides=(*data.strides[:-1], 1))

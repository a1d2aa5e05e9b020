"""Pixels of any type as bytes, by one rule for what is logged and for what is read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .source import Frame


def byte_scale(pixels: NDArray[Any]) -> int:
    """Floats run from 0 to 1 or to 255. Those of the first kind often overshoot a little."""
    return 255 if pixels.dtype.kind in "bf" and pixels.max(where=np.isfinite(pixels), initial=0) < 2 else 1


def as_frame(picture: NDArray[Any], scale: int) -> Frame:
    """From H x W x 1 or H x W x 3, of any type."""
    if picture.dtype != np.uint8:
        picture = (np.nan_to_num(picture.astype(np.float32)).clip(0, 255 / scale) * scale).round().astype(np.uint8)
    return picture.repeat(3, axis=2) if picture.shape[2] == 1 else np.ascontiguousarray(picture)

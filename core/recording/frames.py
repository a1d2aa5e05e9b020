"""Videos as users hand them over, and as the frames that encoders take."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..formats.video.pixels import as_frame, byte_scale
from ..formats.video.source import Frame
from .values import as_array


def as_clips(video: object, name: str) -> NDArray[Any]:
    """(N, T, C, H, W), of the type that it came in."""
    array = as_array(video, f"the video {name!r}")
    if array.ndim not in (4, 5) or array.shape[-3] not in (1, 3):
        raise InputError(
            f"the video {name!r} must be (T, C, H, W) or (N, T, C, H, W) with 1 or 3 channels, not {array.shape}"
        )
    if not array.size:
        raise InputError(f"the video {name!r} is empty: its shape is {array.shape}")
    return array if array.ndim == 5 else array[None]


def tiled_frames(clips: NDArray[Any]) -> Iterator[Frame]:
    """All clips side by side."""
    scale = byte_scale(clips)
    for moment in clips.transpose(1, 0, 3, 4, 2):
        yield grid([as_frame(picture, scale) for picture in moment])


def chained_frames(clips: NDArray[Any]) -> Iterator[Frame]:
    """One clip after the other."""
    scale = byte_scale(clips)
    for clip in clips.transpose(0, 1, 3, 4, 2):
        yield from (as_frame(picture, scale) for picture in clip)


def as_picture(pixels: NDArray[Any]) -> NDArray[Any]:
    """H x W x 1 or H x W x 3, from grey, RGB or RGBA pixels with their channels first or last."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4) and pixels.shape[0] in (1, 3):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(f"a frame must be a grey, RGB or RGBA picture, not an array of shape {pixels.shape}")
    return pixels[..., :3]


def grid(frames: Sequence[Frame]) -> Frame:
    """As square as can be, row by row, with spare tiles black."""
    if len(frames) == 1:
        return frames[0]
    columns = math.ceil(math.sqrt(len(frames)))
    tiles = [*frames, *[np.zeros_like(frames[0])] * (-len(frames) % columns)]
    return np.vstack([np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)])

"""Frames as 4:2:0, the only H.264 that every player shows, and back.

4:2:0 shares one colour among 2 x 2 pixels, and has no odd sizes. So each pixel of a small frame becomes a square of
even side, which loses nothing, and a large frame of odd size repeats its last row or column.
"""

import math
import re
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from .source import Frame

LARGEST_SMALL_PIXELS = 320 * 320
"""Up to this size a frame is likely to be zoomed into, and keeps the colour of every pixel."""
SHORTEST_LONG_SIDE = 320
"""Players blur what they enlarge themselves."""
LONGEST_SIDE = 4096
"""What hardware decoders take."""

_COMMENT = re.compile(r"Rollscope: frames of (\d{1,5}) x (\d{1,5}), each pixel (1|\d{0,2}[02468]) wide")


@dataclass(frozen=True)
class Enlargement:
    height: int
    width: int
    """The frames' own size."""
    factor: int

    @classmethod
    def for_size(cls, height: int, width: int) -> Self | None:
        """None where the frames can be stored as they are."""
        longest = max(height, width)
        if height * width <= LARGEST_SMALL_PIXELS and 2 * longest <= LONGEST_SIDE:
            return cls(height, width, 2 * math.ceil(SHORTEST_LONG_SIDE / (2 * longest)))
        return cls(height, width, 1) if height % 2 or width % 2 else None

    @classmethod
    def of_stream(cls, stream: av.VideoStream) -> Self | None:
        """A tool that converts a video keeps its comment, so that counts only while it fits."""
        if not (found := _COMMENT.fullmatch(stream.container.metadata.get("comment", ""))):
            return None
        width, height, factor = map(int, found.groups())
        enlargement = cls(height, width, factor)
        return enlargement if enlargement.stored_size == (stream.height, stream.width) else None

    @property
    def comment(self) -> str:
        return f"Rollscope: frames of {self.width} x {self.height}, each pixel {self.factor} wide"

    @property
    def stored_size(self) -> tuple[int, int]:
        height, width = self.height * self.factor, self.width * self.factor
        return height + height % 2, width + width % 2

    def enlarged(self, frame: Frame, converter: VideoReformatter) -> av.VideoFrame:
        height, width = self.stored_size
        if self.factor == 1:
            padded = np.pad(frame, [(0, height - self.height), (0, width - self.width), (0, 0)], "edge")
            return converter.reformat(av.VideoFrame.from_ndarray(padded, "rgb24"), format="yuv420p")
        # Plane by plane, since FFmpeg's scaler would mix the colours of neighbours.
        own = converter.reformat(av.VideoFrame.from_ndarray(frame, "rgb24"), format="yuv444p")
        larger = av.VideoFrame(width, height, "yuv420p")
        for source, target in zip(_planes(own), _planes(larger), strict=True):
            times = len(target) // self.height
            target[:] = source.repeat(times, axis=1).repeat(times, axis=0)
        return larger

    def reduced(self, picture: av.VideoFrame, converter: VideoReformatter) -> Frame:
        height, width = self.stored_size
        if self.factor > 1:
            stored = converter.reformat(picture, width, height, "yuv420p", threads=1)
            height, width = self.height, self.width
            picture = av.VideoFrame(width, height, "yuv444p")
            picture.colorspace, picture.color_range = stored.colorspace, stored.color_range
            for source, target in zip(_planes(stored), _planes(picture), strict=True):
                times = len(source) // self.height
                target[:] = source[times // 2 :: times, times // 2 :: times]
        pixels = converter.reformat(picture, width, height, "rgb24", threads=1).to_ndarray()
        return np.asarray(pixels, np.uint8)[: self.height, : self.width]


def _planes(frame: av.VideoFrame) -> list[NDArray[np.uint8]]:
    """Views of its memory."""
    return [
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        for plane in frame.planes
    ]

"""How a video or a photo asks to be turned or mirrored, as a phone's do."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...remote.placeholders import open_bytes
from .source import Frame

if TYPE_CHECKING:
    import av

_DISPLAY_MATRIX = struct.Struct("=9i")
_UPRIGHT = struct.pack(">9i", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
_MOST_BOXES = 8
_HEADERS_BYTES = 256


@dataclass(frozen=True)
class Orientation:
    """The flips follow the transposition."""

    transposed: bool = False
    flips_rows: bool = False
    flips_columns: bool = False

    @classmethod
    def of_frame(cls, frame: "av.VideoFrame") -> Self:
        """To the nearest quarter turn. The frame's own `rotation` would miss a mirroring."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # A pixel at (x, y) is shown at (ax + cy, bx + dy).
        a, b, _, c, d, *_ = _DISPLAY_MATRIX.unpack(bytes(matrix))
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    @classmethod
    def of_exif(cls, value: object) -> Self:
        """From EXIF's Orientation tag. Any value but 2 to 8 leaves the picture as it is."""
        return cls(value in (5, 6, 7, 8), value in (3, 4, 7, 8), value in (2, 3, 6, 7))

    def size(self, height: int, width: int) -> tuple[int, int]:
        return (width, height) if self.transposed else (height, width)

    def upright(self, frame: Frame) -> Frame:
        turned = frame.swapaxes(0, 1) if self.transposed else frame
        return turned[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1]


def is_upright_mp4(origin: Path | bytes) -> bool:
    """Whether the headers of the movie and its first track plainly say so, which saves decoding a frame to ask it."""
    with io.BytesIO(origin) if isinstance(origin, bytes) else open_bytes(origin) as file:
        start = 0
        for _ in range(_MOST_BOXES):
            file.seek(start)
            box = file.read(_HEADERS_BYTES)
            if box[4:8] == b"moov":
                return box.count(_UPRIGHT) == 2
            start += int.from_bytes(box[:4])
    return False

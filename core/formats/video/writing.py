"""Writing frames as mp4, GIF and PNG. Files appear whole, by rename."""

import io
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from ...base.errors import InputError
from ...base.files import written_whole
from ...base.progress import Progress
from .source import DEFAULT_FPS, Frame, FrameSource

KEYFRAME_EVERY = 15
_BT601 = 6
"""FFmpeg's number for the matrix that it converts RGB with. Unless told, players take a large video for BT.709."""


class VideoWriter(ABC):
    """Takes frames one at a time, and keeps none."""

    TICKS_PER_SECOND: int
    SHORTEST_TICKS = 1

    def __init__(self, file: IO[bytes], fps: float) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"a video's frame rate must be above 0, not {fps}")
        self._file, self._fps = file, fps
        self._shape: tuple[int, ...] | None = None
        self._seconds = 0.0
        self._ticks = 0

    def add(self, frame: Frame, duration: float | None = None) -> None:
        """`duration` is in seconds, for a frame that does not follow the rate."""
        _check_frame(frame)
        if self._shape is None:
            self._begin(*frame.shape[:2])
            self._shape = frame.shape
        elif frame.shape != self._shape:
            raise InputError(f"a video's frames must have one size: {frame.shape} came after {self._shape}")
        # Rounding the end rather than each duration keeps errors from adding up.
        self._seconds += 1 / self._fps if duration is None else duration
        ticks = max(round(self._seconds * self.TICKS_PER_SECOND) - self._ticks, self.SHORTEST_TICKS)
        self._write(np.ascontiguousarray(frame), ticks)
        self._ticks += ticks

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        if self._shape:
            self._end()
        elif error_type is None:
            raise InputError("a video needs at least one frame")

    def _begin(self, height: int, width: int) -> None:  # noqa: B027
        """Called before the first frame is written."""

    @abstractmethod
    def _write(self, frame: Frame, ticks: int) -> None: ...

    @abstractmethod
    def _end(self) -> None: ...


class _Mp4Writer(VideoWriter):
    TICKS_PER_SECOND = 90_000

    def __init__(self, file: IO[bytes], fps: float, portable: bool) -> None:
        super().__init__(file, fps)
        self._portable = portable

    def _begin(self, height: int, width: int) -> None:
        import av
        from av.video.reformatter import VideoReformatter

        from .enlarging import LARGEST_SMALL_PIXELS, Enlargement

        small = height * width <= LARGEST_SMALL_PIXELS
        quality = {"qp": "6"} if small else {"crf": "18"}
        options = {"preset": "veryfast", "g": str(KEYFRAME_EVERY), "bf": "0", **quality}
        self._container = av.open(self._file, "w", "mp4")
        self._stream = self._container.add_stream("libx264", Fraction(self._fps).limit_denominator(1001), options)
        self._enlargement = Enlargement.for_size(height, width) if self._portable else None
        self._stream.pix_fmt = "yuv444p" if not self._portable and (small or height % 2 or width % 2) else "yuv420p"
        self._stream.height, self._stream.width = (
            self._enlargement.stored_size if self._enlargement else (height, width)
        )
        if self._enlargement:
            self._container.metadata["comment"] = self._enlargement.comment
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, self.TICKS_PER_SECOND)
        self._stream.codec_context.thread_count = 1
        self._stream.codec_context.colorspace = _BT601
        self._to_yuv = VideoReformatter()
        self._ticks_of: dict[Any, int] = {}

    def _write(self, frame: Frame, ticks: int) -> None:
        import av

        if self._enlargement:
            picture = self._enlargement.enlarged(frame, self._to_yuv)
        else:
            picture = self._to_yuv.reformat(av.VideoFrame.from_ndarray(frame, "rgb24"), format=self._stream.pix_fmt)
        picture.pts = self._ticks
        self._ticks_of[self._ticks] = ticks
        self._encode(picture)

    def _end(self) -> None:
        with self._container:
            self._encode(None)

    def _encode(self, picture: Any) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._ticks_of.pop(packet.pts)
            self._container.mux(packet)


class _GifWriter(VideoWriter):
    """Joins GIFs of one frame each. Given them all, imageio would hold every frame, and merge those that repeat."""

    TICKS_PER_SECOND = 100
    SHORTEST_TICKS = 2  # players slow anything shorter to a tenth of a second

    def _write(self, frame: Frame, ticks: int) -> None:
        is_first = not self._ticks
        gif = _encoded(
            frame,
            ".gif",
            bits=8,
            duration=min(ticks, 0xFFFF) * 10,
            loop=0 if is_first else None,
            include_color_table=True,
            optimize=False,
            interlace=False,
        )
        # A header of 13 bytes, whose flags give the size of the palette after it; then the frame, and an end mark.
        frame_start = 13 + 3 * (2 << (gif[10] & 7))
        self._file.write(gif[0 if is_first else frame_start : -1])

    def _end(self) -> None:
        self._file.write(b";")


@contextmanager
def video_writer(
    path: str | os.PathLike[str], fps: float = DEFAULT_FPS, *, portable: bool = True
) -> Iterator[VideoWriter]:
    """A portable mp4 is 4:2:0, which every player shows. Any other stores its frames at their own size, and sooner."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise InputError(f"{path}: a video's name must end in .mp4 or .gif")
    with (
        written_whole(path) as draft,
        draft.open("wb") as file,
        _Mp4Writer(file, fps, portable) if suffix == ".mp4" else _GifWriter(file, fps) as writer,
    ):
        yield writer


def write_video(
    path: str | os.PathLike[str], frames: Iterable[Frame], fps: float = DEFAULT_FPS, *, portable: bool = True
) -> None:
    with video_writer(path, fps, portable=portable) as writer:
        for frame in frames:
            writer.add(frame)


def export_frames(source: FrameSource, frames: range, path: Path, progress: Progress | None = None) -> None:
    durations = source.durations
    with video_writer(path, source.fps) as writer:
        for index in (progress or Progress()).over(frames):
            writer.add(source[index], float(durations[index]))


def encode_gif(frames: Iterable[Frame], fps: float = DEFAULT_FPS) -> bytes:
    file = io.BytesIO()
    with _GifWriter(file, fps) as writer:
        for frame in frames:
            writer.add(frame)
    return file.getvalue()


def encode_png(frame: Frame) -> bytes:
    _check_frame(frame)
    return _encoded(frame, ".png")


def write_png(path: str | os.PathLike[str], frame: Frame) -> None:
    with written_whole(Path(path)) as draft:
        draft.write_bytes(encode_png(frame))


def _encoded(frame: Frame, extension: str, **options: Any) -> bytes:
    import imageio.v3 as iio

    return cast(bytes, iio.imwrite("<bytes>", frame, plugin="pillow", extension=extension, **options))


def _check_frame(frame: Frame) -> None:
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise InputError(f"a frame must be height x width x 3 of uint8, not {frame.shape} of {frame.dtype}")

"""Exact frames from a compressed clip."""

import math
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ...base.errors import UnreadableError
from ...remote.placeholders import size_of
from ...runs import Floats
from ..fileio.damage import errors_naming
from .cache import FrameCache
from .container import Container, PacketIndex
from .source import DEFAULT_FPS, Frame, FrameSource, VideoInfo

PREFETCH_FRAMES = 60
APPROACH_S = 0.02
KEPT_ON_A_JUMP = 16
"""One in so many frames, for a drag to show. Fresh memory for each would cost as much as decoding it."""
LARGEST_COUNTED_BYTES = 128 << 20
"""Listing a larger clip takes its header's word for the length, so that a folder of films opens quickly."""

_FRAME_OVERHEAD_BYTES = 4096


class EncodedFrames(FrameSource):
    """Frames are cached as decoded and made RGB only when asked for, which halves the cost of those passed over."""

    def __init__(self, path: Path, byte_range: tuple[int, int] | None, cache_bytes: int) -> None:
        self.path = path
        self._container = Container(path, byte_range)
        self._is_large = not byte_range and size_of(path) > LARGEST_COUNTED_BYTES
        own = self._container.enlargement or self._container
        self.height, self.width = self._container.orientation.size(own.height, own.width)
        self._cache: FrameCache[av.VideoFrame] = FrameCache(cache_bytes // self._decoded_frame_bytes())
        self._to_rgb = VideoReformatter()
        self._lock = threading.RLock()
        self._decoding: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._passed = range(0)
        """From the keyframe at which the decoder began, up to the frame that it gives next."""
        self._skipped = 0
        """The decoder may have left out frames before this one."""
        self._jumps = False
        """Whether the frame in view is far from the last, in a clip too long to keep those on the way."""
        self._lost: set[int] = set()
        self._closed = False

    @cached_property
    def index(self) -> PacketIndex:
        with self._lock, errors_naming(self.path):
            return self._container.index()

    def __len__(self) -> int:
        return len(self.index.times)

    @property
    def durations(self) -> Floats:
        return self.index.durations

    @cached_property
    def fps(self) -> float:
        measured = len(self) / float(self.durations.sum())
        # Times are rounded to the container's tick, so the declared rate is the more exact where the two agree.
        return self._declared_fps if math.isclose(self._declared_fps, measured, rel_tol=0.01) else measured

    def outline(self) -> VideoInfo:
        announced = self._container.stream.frames or round(self._container.seconds * self._declared_fps)
        if announced and (self._is_large or self._container.has_exact_count()):
            return VideoInfo(announced, self._declared_fps)
        return VideoInfo(len(self), self.fps, self.index.cut_short)

    def approach(self, index: int) -> Frame | None:
        deadline = time.monotonic() + APPROACH_S
        with self._lock, errors_naming(self.path):
            self._look_at(index)
            while not self._closed and self._is_undecoded(index):
                self._advance_towards(index)
                nearest = self._cache.nearest(index) if time.monotonic() >= deadline else None
                if nearest is not None and nearest != index:
                    return self._as_shown(self._cache[nearest])
        return None

    def prefetch(self, index: int, direction: int) -> bool:
        with self._lock:
            if self._closed:
                return False
            self._look_at(index)
            reach = min(PREFETCH_FRAMES, (self._cache.capacity - 1) // 2)
            ahead = (index + distance * (-1 if direction < 0 else 1) for distance in range(reach + 1))
            wanted = next((at for at in ahead if 0 <= at < len(self) and self._is_undecoded(at)), None)
            if wanted is not None:
                with errors_naming(self.path):
                    self._advance_towards(wanted)
            return wanted is not None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._decoding = iter(())
            self._cache.clear()
            self._container.close()

    def _frame(self, index: int) -> Frame:
        while True:
            with self._lock:
                if self._closed:
                    raise UnreadableError("the video was closed")
                self._look_at(index)
                if index in self._cache:
                    return self._as_shown(self._cache[index])
                if index in self._lost:
                    raise UnreadableError(f"frame {index} is damaged")
                self._advance_towards(index)

    def _as_shown(self, picture: av.VideoFrame) -> Frame:
        container = self._container
        if container.enlargement:
            pixels = container.enlargement.reduced(picture, self._to_rgb)
        else:
            # Waking more threads takes longer than converting a frame.
            rgb = self._to_rgb.reformat(picture, container.width, container.height, "rgb24", threads=1)
            pixels = np.asarray(rgb.to_ndarray(), np.uint8)
        return np.array(container.orientation.upright(pixels), order="C")

    def _look_at(self, index: int) -> None:
        if distance := abs(index - self._cache.focus):
            self._jumps = distance > PREFETCH_FRAMES and len(self) > self._cache.capacity
            self._cache.focus = index

    def _is_undecoded(self, index: int) -> bool:
        return index not in self._cache and index not in self._lost

    def _advance_towards(self, index: int) -> None:
        """Decodes one frame on the shortest way there."""
        keyframe = self.index.keyframe_before(index)
        if not (self._passed and keyframe <= self._passed.stop <= index and self._skipped <= index):
            self._decoding = self._decode_from(keyframe)
            self._passed, self._skipped = range(keyframe, keyframe), 0
        jumps = self._jumps and index == self._cache.focus
        self._container.skips_before = int(self.index.times[index]) if jumps else None
        if jumps:
            self._skipped = index
        reached, frame = next(self._decoding, (len(self), None))
        self._lost.update(range(max(self._passed.stop, self._skipped), reached))
        self._passed = range(self._passed.start, reached + 1)
        nearest = self._cache.nearest(reached) if jumps and reached < index else None
        if frame is not None and (nearest is None or abs(reached - nearest) >= KEPT_ON_A_JUMP):
            self._cache.put(reached, frame)

    def _decode_from(self, keyframe: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Frames with their numbers, which rise. Each is known by its time, so a damaged one shifts no other."""
        times, expected = self.index.times, keyframe
        for frame in self._container.frames(int(times[keyframe]) if keyframe else None):
            if frame.pts is not None:
                number = expected + int(np.searchsorted(times[expected:], frame.pts))
                if number < len(times) and times[number] == frame.pts:
                    expected = number + 1
                    yield number, frame

    @cached_property
    def _declared_fps(self) -> float:
        return float(self._container.stream.average_rate or DEFAULT_FPS)

    def _decoded_frame_bytes(self) -> int:
        layout = self._container.stream.codec_context.format
        bits = layout.padded_bits_per_pixel if layout else 32
        # Decoders pad rows and planes.
        return (self._container.height + 32) * (self._container.width + 64) * bits // 8 + _FRAME_OVERHEAD_BYTES

"""An mp4, WebM, AVI or GIF file, and the index of its packets."""

import heapq
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, TypeAlias

import av
import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from ...remote.placeholders import (
    BLOCK_BYTES,
    MOST_BLOCKS,
    NotFetchedError,
    RemoteBytes,
    size_of,
    size_on_host,
)
from ...runs import Floats, Ints
from ..fileio.byte_range import ByteRange
from .enlarging import Enlargement
from .h264 import is_intra_picture
from .orientation import Orientation, is_upright_mp4
from .source import DEFAULT_FPS, LARGEST_FRAME_PIXELS, check_frame_size

_FIRST_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_GIF_END = b"\0;"
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_SHORTEST_HEAD = 12
_MOST_PACKETS_TO_A_FRAME = 300
"""How far to look for the first frame, in a file that was cut between two keyframes."""

_Packet: TypeAlias = "av.Packet[av.VideoStream]"


@dataclass(frozen=True, eq=False)
class PacketIndex:
    """Frames in the order shown, as counted in the file: a header's count may be wrong."""

    times: Ints
    """In the stream's time base."""
    keyframes: Ints
    """The frames at which decoding can begin. Frame 0 is always among them."""
    durations: Floats
    cut_short: bool

    def keyframe_before(self, index: int) -> int:
        return int(self.keyframes[np.searchsorted(self.keyframes, index, "right") - 1])


class Container:
    def __init__(self, path: Path, byte_range: tuple[int, int] | None) -> None:
        start, end = byte_range or (0, size_of(path))
        # With no stamp, since the log around an embedded clip goes on growing.
        span = ByteRange(path, start, end - start)
        self._size = span.size
        self.format = _format_of(span.head(_SHORTEST_HEAD))
        self._is_unfinished_gif = self.format == "gif" and span.part(span.size - 2, 2).read() != _GIF_END
        self._ends_early = self._is_unfinished_gif or _is_cut(self.format, span)
        self._origin = span.read() if byte_range else path.absolute()
        self._remote: RemoteBytes | None = None
        self._open()
        self.height, self.width = self.stream.height, self.stream.width
        """As stored."""
        self.seconds = (self._file.duration or 0) / av.time_base
        decoder = self.stream.codec_context
        self._lacks_times = self.format == "avi" and decoder.name in ("h264", "hevc") and decoder.has_b_frames
        """Its packets are timed in the order of decoding, so frames can only be counted from the start."""
        self._can_skip = decoder.name == "h264" and not self._lacks_times
        self.skips_before: int | None = None
        """A time before which only the frames that others are predicted from need be decoded."""
        self.enlargement = Enlargement.of_stream(self.stream)
        is_upright = self.format == "gif" or (
            self.format == "mp4" and len(self._file.streams) == 1 and is_upright_mp4(self._origin)
        )
        self.orientation = Orientation() if is_upright else self._find_orientation()

    def _open(self) -> None:
        origin: IO[bytes] | str = io.BytesIO(self._origin) if isinstance(self._origin, bytes) else str(self._origin)
        if isinstance(self._origin, Path) and size_on_host(self._origin):
            if self.format != "mp4" and self._size > MOST_BLOCKS * BLOCK_BYTES:  # only mp4 counts frames in a header
                raise NotFetchedError.of(self._origin)
            self._remote = RemoteBytes(self._origin, ends_at_limit=True)
            origin = io.BufferedReader(self._remote)
        limits = {"max_pixels": str(LARGEST_FRAME_PIXELS)}
        try:
            # Left to guess the format, FFmpeg would follow a playlist to other files and to the network.
            self._file = av.open(origin, "r", self.format, options=limits, metadata_errors="replace")
        except av.FFmpegError as error:
            if isinstance(error, FileNotFoundError | PermissionError):
                raise
            self._check_fetched()
            raise IncompleteError("the video has no index; it may still be being written, or was cut short") from error
        try:
            self.stream = _video_stream(self._file)
        except UnreadableError:
            self.close()
            raise
        self.stream.codec_context.options = limits
        # A decoder with threads, even a closed one, hangs a forked child of the script when that collects it.
        self.stream.codec_context.thread_count = 1
        self._untouched = True
        self._peeked: list[_Packet] = []

    def _find_orientation(self) -> Orientation:
        """PyAV tells it only with a frame. The packets that this takes are kept, to save opening the file again."""

        def peeking() -> Iterator[_Packet]:
            for packet in islice(self._packets(), _MOST_PACKETS_TO_A_FRAME):
                self._peeked.append(packet)
                yield packet

        first = next(self._decoded(peeking()), None)
        self.stream.codec_context.flush_buffers()
        self._untouched = True
        return Orientation() if first is None else Orientation.of_frame(first)

    def has_exact_count(self) -> bool:
        """Whether the header's count of frames is what `index` would find: in a whole mp4 that hides none of them."""
        entries = self.stream.index_entries
        if self.format != "mp4" or not 0 < len(entries) == self.stream.frames:
            return False
        return all(0 < entry.size <= self._size - entry.pos and not entry.is_discard for entry in entries)

    def close(self) -> None:
        self._file.close()
        self._check_fetched()

    def _check_fetched(self) -> None:
        """PyAV prints what a read raises, and goes on. So it is given the end of the file, and this tells why."""
        if self._remote and self._remote.refusal:
            raise self._remote.refusal

    def frames(self, keyframe_time: int | None) -> Iterator[av.VideoFrame]:
        """Decodes from the start, or from the keyframe at that time."""
        return self._decoded(self._packets_from_start() if keyframe_time is None else self._packets_from(keyframe_time))

    def _decoded(self, packets: Iterator[_Packet]) -> Iterator[av.VideoFrame]:
        times: list[int] = []
        for packet in chain(packets, [None]):  # None makes the decoder give up the frames that it holds back
            if self._lacks_times and packet is not None and packet.pts is not None:
                heapq.heappush(times, packet.pts)
            if self._can_skip and packet is not None:
                skips = self.skips_before is not None and packet.pts is not None and packet.pts < self.skips_before
                self.stream.codec_context.skip_frame = "NONREF" if skips else "DEFAULT"
            with suppress(av.FFmpegError):
                for frame in self.stream.codec_context.decode(packet):
                    if times:
                        frame.pts = heapq.heappop(times)
                    yield frame

    def _packets_from(self, keyframe_time: int) -> Iterator[_Packet]:
        def onwards(packets: Iterator[_Packet]) -> Iterator[_Packet]:
            return dropwhile(lambda packet: not packet.is_keyframe or packet.pts != keyframe_time, packets)

        with suppress(av.FFmpegError, StopIteration):
            self._file.seek(keyframe_time, stream=self.stream)
            packets = onwards(self._packets())
            return chain([next(packets)], packets)
        # The file's own table of keyframes is missing or misleading.
        return onwards(self._packets_from_start())

    def _packets_from_start(self) -> Iterator[_Packet]:
        if not self._untouched:
            self.close()
            self._open()
        self._untouched = False
        return chain(self._peeked, self._packets())

    def _packets(self) -> Iterator[_Packet]:
        self._untouched = False
        try:
            yield from (packet for packet in self._file.demux(self.stream) if packet.size)
        except (av.FFmpegError, IndexError):  # what came before the damage is still shown
            self._ends_early = True

    def index(self) -> PacketIndex:
        rows = []
        for packet in self._packets_from_start():
            if packet.is_corrupt:
                self._ends_early = True
            elif packet.pts is not None and not packet.is_discard:
                rows.append((packet.pts, self._is_keyframe(packet), packet.duration or 0))
        if self._is_unfinished_gif:
            del rows[-1:]
        if not rows:
            raise IncompleteError("the video has no frames")
        times, is_keyframe, lengths = np.array(sorted(rows), np.int64).T
        is_keyframe[0] = True
        if self.format == "gif" or self._lacks_times:  # any frame of a GIF may paint over the one before
            is_keyframe[1:] = False
        durations = np.diff(times, append=times[-1] + lengths[-1]) * float(self.stream.time_base or 0)
        if len(known := durations[durations > 0]) < len(durations):
            durations[durations <= 0] = np.median(known) if len(known) else 1 / DEFAULT_FPS
        return PacketIndex(times.copy(), np.flatnonzero(is_keyframe), durations, self._ends_early)

    def _is_keyframe(self, packet: _Packet) -> bool:
        decoder = self.stream.codec_context
        return packet.is_keyframe and (
            decoder.name != "h264" or is_intra_picture(bytes(packet), decoder.extradata or b"")
        )


def _format_of(head: bytes) -> str:
    if head.startswith(b"GIF8"):
        return "gif"
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return "matroska"
    if head.startswith(b"RIFF") and head[8:] == b"AVI ":
        return "avi"
    if head[4:8] in _FIRST_MP4_BOXES:
        return "mp4"
    if len(head) < _SHORTEST_HEAD:
        raise IncompleteError("the video is empty")
    raise UnreadableError("it is no mp4, WebM, AVI or GIF video")


def _is_cut(kind: str, span: ByteRange) -> bool:
    """Whether it announces more bytes than there are. FFmpeg only stops there, with no error."""
    if kind == "avi":
        announced = int.from_bytes(span.part(4, 4).read(), "little")  # 0 or all ones until its writer closes it
        return not 0 < announced <= span.size - 8
    return kind == "matroska" and _is_cut_matroska(span)


def _is_cut_matroska(span: ByteRange) -> bool:
    head = span.head(256)
    _, found, rest = head.partition(_MATROSKA_SEGMENT)
    if not (found and rest and rest[0]):
        return False
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1  # as a live stream has it
    size = int.from_bytes(rest[:width]) & unknown
    return size != unknown and len(head) - len(rest) + width + size > span.size


def _video_stream(file: av.container.InputContainer) -> av.VideoStream:
    if not file.streams.video:
        raise IncompleteError("it holds no pictures")
    stream = file.streams.video[0]
    if stream.codec_context is None:
        raise IncompleteError("its video codec is unknown, or its header is cut short")
    if not stream.height or not stream.width:
        raise IncompleteError(f"its frames are missing, or past the limit of {LARGEST_FRAME_PIXELS:,} pixels")
    check_frame_size(stream.height, stream.width)
    return stream

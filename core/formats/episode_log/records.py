"""The bytes of an episode log: a line with its version, then records that each carry their own checksum."""

import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.errors import NewerFormatError, UnreadableError
from .values import as_columns, as_rows, from_json, to_json

SUFFIX = ".episodes"
VERSION = 1
FIRST_LINE = f"rollscope-episodes {VERSION}\n".encode()

_VERSION_LINE = re.compile(rb"rollscope-episodes ([0-9]+)\n")
_MARK = b"\xe9\x1e"
_FRAME = struct.Struct("<2sII")
"""The mark, the CRC-32 of the body, and the body's size."""
_SUMMARY = struct.Struct("<BHqfIdIH")
SUMMARY = np.dtype(
    [
        ("flags", "u1"),
        ("env", "<u2"),
        ("step", "<i8"),
        ("time_s", "<f4"),
        ("length", "<u4"),
        ("episode_return", "<f8"),
        ("digest", "<u4"),
        ("first_digest", "<u2"),
    ]
)
"""How an episode's body begins. It has a fixed size, so that numpy reads those of a million episodes at once."""

COUNTERS_KEY, REDUCTIONS_KEY = "counters", "counter_reductions"
"""Of header records: one episode's offset and counters, and how each counter was reduced."""

ENDING_BITS = 0x03
_HEADER, _SEED, _PCG64, _MORE, _DEFLATED = 0x00, 0x04, 0x08, 0x10, 0x20
_U32 = struct.Struct("<I")
_WORTH_DEFLATING = 128
_LARGEST_BODY = 1 << 30


class EpisodeEnding(IntEnum):
    TERMINATED = 1
    TRUNCATED = 2
    ABANDONED = 3
    """Reset before its end. It is not listed, but later episodes of its environment may depend on it."""


@dataclass(kw_only=True, eq=False)
class EpisodeTrace:
    """What repeats one episode, and what tells whether it did."""

    actions: list[Any]
    length: int
    episode_return: float
    ending: EpisodeEnding
    digest: int
    first_digest: int
    seed: int | None = None
    random_state: dict[str, Any] | None = None
    """Of `np_random` before a reset without a seed."""
    more: dict[str, Any] = field(default_factory=dict)
    """Whatever else it takes, such as the emulator's state. Plain data, tuples, bytes and arrays."""


class RecordScan(NamedTuple):
    offsets: NDArray[np.int64]
    summaries: NDArray[Any]
    header: dict[str, Any]
    """What its header records said, the later over the earlier."""
    counters: dict[int, dict[str, float]]
    """By the offset of their episode."""
    damaged: int
    consumed: int
    """The rest may be the beginning of a record."""


def header_record(header: dict[str, Any]) -> bytes:
    return _framed(bytes([_HEADER]) + to_json(header))


def episode_record(trace: EpisodeTrace, env: int, step: int, time_s: float) -> bytes:
    flags, start, more = int(trace.ending), b"", dict(trace.more)
    if (seed := trace.seed) is not None:
        if 0 <= seed < 2**32:
            flags, start = flags | _SEED, _U32.pack(seed)
        else:
            more["seed"] = seed
    elif state := trace.random_state:
        if state["bit_generator"] == "PCG64":
            flags |= _PCG64
            start = state["state"]["state"].to_bytes(16, "little") + state["state"]["inc"].to_bytes(16, "little")
            if state["has_uint32"]:
                more["uinteger"] = state["uinteger"]
        else:
            more["random_state"] = state
    rest = _packed_actions(trace.actions)
    if not rest:
        more["actions"] = as_columns(trace.actions)
    if more:
        text = to_json(more)
        flags, rest = flags | _MORE, _U32.pack(len(text)) + text + rest
    is_noise = not more and rest[:1] in (b"f", b"d")
    if len(rest) > _WORTH_DEFLATING and not is_noise:
        flags, rest = flags | _DEFLATED, zlib.compress(rest, 1)
    numbers = env, step, time_s, trace.length, trace.episode_return, trace.digest, trace.first_digest
    return _framed(_SUMMARY.pack(flags, *numbers) + start + rest)


def scan(data: bytes, base: int, path: Path) -> RecordScan:
    """The whole records in `data`, which lies at `base` in the file. Damage costs the record that it hits."""
    at = 0
    if base == 0 and (line := _VERSION_LINE.match(data)):
        NewerFormatError.check(path, int(line[1]), VERSION)
        at = line.end()
    header: dict[str, Any] = {}
    starts, counters, damaged = [], {}, 0
    while at < len(data):
        if not (end := _end_of_record(data, at)):
            following = data.find(_MARK, at + 1)
            while following >= 0 and not _end_of_record(data, following):
                following = data.find(_MARK, following + 1)
            if following < 0:
                break
            at, damaged = following, damaged + 1
            continue
        if data[at + _FRAME.size] == _HEADER:
            header |= from_json(data[at + _FRAME.size + 1 : end])
            if counted := header.pop(COUNTERS_KEY, None):
                counters[counted["offset"]] = counted["values"]
        elif end - at >= _FRAME.size + _SUMMARY.size:
            starts.append(at)
        at = end
    offsets = np.array(starts, np.int64)
    summaries = np.empty(0, SUMMARY)
    if starts:
        windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, np.uint8), SUMMARY.itemsize)
        summaries = np.ascontiguousarray(windows[offsets + _FRAME.size]).view(SUMMARY)[:, 0]
    return RecordScan(offsets + base, summaries, header, counters, damaged, at)


def read_header(path: Path) -> dict[str, Any]:
    """As it was when the log was begun."""
    with path.open("rb") as file:
        data = b""
        while chunk := file.read(max(len(data), 1 << 12)):
            data += chunk
            found = scan(data, 0, path)
            if found.header:
                return found.header
    raise UnreadableError(f"{path}: its header, which names the environment, is damaged")


def read_trace(path: Path, offset: int) -> EpisodeTrace:
    with path.open("rb") as file:
        file.seek(offset)
        data = file.read(_FRAME.size)
        if len(data) == _FRAME.size:
            data += file.read(min(_FRAME.unpack(data)[2], path.stat().st_size))
    try:
        if not _end_of_record(data, 0):
            raise ValueError("its checksum is wrong")
        return _trace_of(data[_FRAME.size :])
    except (ValueError, TypeError, LookupError, RecursionError, struct.error, zlib.error) as error:
        raise UnreadableError(f"{path}: the episode at byte {offset:,} is damaged ({error})") from None


def earlier_offsets(path: Path, offset: int) -> list[int]:
    """Of what the same copy of the environment played before the episode at `offset`."""
    with path.open("rb") as file:
        file.seek(offset + _FRAME.size)
        env = np.frombuffer(file.read(SUMMARY.itemsize), SUMMARY)["env"][0]
        file.seek(0)
        found = scan(file.read(offset), 0, path)
    return list(found.offsets[found.summaries["env"] == env].tolist())


def _framed(body: bytes) -> bytes:
    return _FRAME.pack(_MARK, zlib.crc32(body), len(body)) + body


def _end_of_record(data: bytes, at: int) -> int:
    """0 unless a whole, sound record begins there."""
    start = at + _FRAME.size
    if start > len(data):
        return 0
    mark, checksum, size = _FRAME.unpack_from(data, at)
    end: int = start + size
    return end if mark == _MARK and start < end <= len(data) and zlib.crc32(data[start:end]) == checksum else 0


def _packed_actions(actions: list[Any]) -> bytes:
    """Their type, the type that they are stored in, one action's shape, and the numbers. Empty unless one array."""
    kinds = set(map(type, actions))
    is_python = kinds == {int}
    if is_python or kinds == {np.int64}:
        with suppress(ValueError):  # the usual discrete ones, many times faster than with numpy
            return (b"PB\0" if is_python else b"qB\0") + bytes(actions)
    array = np.array(actions) if is_python else as_columns(actions)
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.size):
        return b""
    stored = array
    if array.dtype.kind in "iu" and 0 <= array.min() <= array.max() < 256:
        stored = array.astype(np.uint8)
    types = ("P" if is_python else _type_code(array)) + _type_code(stored)
    shape = array.shape[1:]
    return struct.pack(f"<2sB{len(shape)}I", types.encode(), len(shape), *shape) + stored.tobytes()


def _type_code(array: NDArray[Any]) -> str:
    """As `struct` has them, since the size of numpy's "l" depends on the platform."""
    codes = {"b": "?", "i": "bh.i...q", "u": "BH.I...Q", "f": ".e.f...d"}
    return codes[array.dtype.kind][array.dtype.itemsize - 1]


def _unpacked_actions(data: bytes) -> list[Any]:
    given, stored = map(chr, data[:2])
    shape = struct.unpack_from(f"<{data[2]}I", data, 3)
    array = np.frombuffer(data, f"<{stored}", offset=3 + 4 * len(shape)).reshape(-1, *shape)
    return list(array.tolist() if given == "P" else array.astype(np.dtype(given).str))


def _trace_of(body: bytes) -> EpisodeTrace:
    flags, _, _, _, length, episode_return, digest, first_digest = _SUMMARY.unpack_from(body)
    rest, more = body[_SUMMARY.size :], {}
    size = 4 if flags & _SEED else 32 if flags & _PCG64 else 0
    start, rest = rest[:size], rest[size:]
    if flags & _DEFLATED:
        rest = zlib.decompressobj().decompress(rest, _LARGEST_BODY)
    if flags & _MORE:
        end = _U32.size + _U32.unpack_from(rest)[0]
        more, rest = dict(from_json(rest[_U32.size : end])), rest[end:]
    random_state = more.pop("random_state", None)
    if flags & _PCG64:
        random_state = {
            "bit_generator": "PCG64",
            "state": {"state": int.from_bytes(start[:16], "little"), "inc": int.from_bytes(start[16:], "little")},
            "has_uint32": int("uinteger" in more),
            "uinteger": more.pop("uinteger", 0),
        }
    return EpisodeTrace(
        actions=_unpacked_actions(rest) if rest else as_rows(more.pop("actions")),
        length=length,
        episode_return=episode_return,
        ending=EpisodeEnding(flags & ENDING_BITS),
        digest=digest,
        first_digest=first_digest,
        seed=_U32.unpack(start)[0] if flags & _SEED else more.pop("seed", None),
        random_state=random_state,
        more=more,
    )

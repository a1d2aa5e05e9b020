"""The framing of a `.wandb` file: blocks of 32 KiB, filled with checksummed pieces of records."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from ..damage import Damage
from ..reader import Stamp
from ..tail import Tail

MAGIC = b":W&B\xe1\xbe\x00"
BLOCK_BYTES = 32768
CHUNK_BYTES = 1 << 20
LARGEST_RECORD_BYTES = 64 << 20
WHOLE, FIRST, MIDDLE, LAST = 1, 2, 3, 4

_HEADER = struct.Struct("<IHB")  # checksum, length, kind
_KIND = re.compile(b"[\x01-\x04]")


class RecordLog:
    def __init__(self, path: Path) -> None:
        self.tail = Tail(path)
        self.damage = Damage(path)

    def batches(self, stamp: Stamp) -> Iterator[list[bytes]]:
        """The sound records that came since the last call. An unfinished one comes when it is whole."""
        for chunk in self.tail.chunks(stamp, CHUNK_BYTES, LARGEST_RECORD_BYTES):
            records, taken = self._split(chunk, self.tail.offset)
            self.tail.consume(taken)
            yield records

    def note_damage(self, where: str) -> None:
        self.damage.note("record", f"{where} is damaged; damaged records were skipped, and the rest was read")

    def _split(self, chunk: bytes, base: int) -> tuple[list[bytes], int]:
        """The whole records in a chunk that lies at `base` in the file, and how many bytes are done with."""
        position, size = 0 if base else len(MAGIC), len(chunk)
        if size < position:
            return [], 0
        if not base and not chunk.startswith(MAGIC):
            self.note_damage("the header")
        records: list[bytes] = []
        pieces: list[bytes] = []
        unfinished_at = 0
        block_end = BLOCK_BYTES - base % BLOCK_BYTES
        unpack, header = _HEADER.unpack_from, _HEADER.size
        while position + header <= size:
            if position + header > block_end:
                position, block_end = block_end, block_end + BLOCK_BYTES
                continue
            checksum, length, kind = unpack(chunk, position)
            end = position + header + length
            data = chunk[position + header : end]
            if not WHOLE <= kind <= LAST or crc32(data, _KIND_CHECKSUMS[kind]) != checksum or end > block_end:
                following = _next_piece(chunk, position + 1, min(block_end, size))
                if following is None and size < end <= block_end:
                    break  # still being written
                self.note_damage(f"the record at byte {base + position:,}")
                if following is None and size < block_end:
                    break
                position, pieces = following or block_end, []
                continue
            if kind == WHOLE:
                records.append(data)
                pieces = []
            elif kind == FIRST:
                pieces, unfinished_at = [data], position
            elif pieces:
                pieces.append(data)
                if kind == LAST:
                    records.append(b"".join(pieces))
                    pieces = []
            position = end
        return records, unfinished_at if pieces else position


_KIND_CHECKSUMS = [crc32(bytes([kind])) for kind in range(LAST + 1)]


def _next_piece(chunk: bytes, start: int, stop: int) -> int | None:
    """Where the first sound piece begins. A damaged length does not say, so every place is tried."""
    view = memoryview(chunk)
    for match in _KIND.finditer(chunk, start + _HEADER.size - 1, stop):
        position = match.end() - _HEADER.size
        checksum, length, _ = _HEADER.unpack_from(chunk, position)
        if match.end() + length <= stop and crc32(view[match.start() : match.end() + length]) == checksum:
            return position
    return None

"""The framing of a `.wandb` file: blocks of 32 KiB, filled with checksummed fragments of records."""

import re
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from ..fileio.damage import Damage
from ..fileio.tail import Tail
from ..reader import Stamp
from .fragments import BLOCK_BYTES, FIRST, HEADER, LAST, WHOLE, valid_spans
from .schema import batch_of

MAGIC = b":W&B\xe1\xbe\x00"
CHUNK_BYTES = 4 << 20
LARGEST_RECORD_BYTES = 64 << 20

_KIND = re.compile(b"[\x01-\x04]")


class RecordLog:
    def __init__(self, path: Path) -> None:
        self.tail = Tail(path)
        self.damage = Damage(path)

    def batches(self, stamp: Stamp) -> Iterator[bytes]:
        """The valid records that came since the last call, in `Batch` messages. An unfinished one waits."""
        for chunk in self.tail.chunks(stamp, CHUNK_BYTES, LARGEST_RECORD_BYTES):
            records, taken = self._split(chunk, self.tail.offset)
            self.tail.consume(taken)
            yield b"".join(records)

    def note_damage(self, where: str) -> None:
        self.damage.note("record", f"{where} is damaged; damaged records were skipped, and the rest was read")

    def _split(self, chunk: bytes, base: int) -> tuple[list[bytes | memoryview], int]:
        """The whole records in a chunk that lies at `base` in the file, and how many bytes are done with.

        Only what lies between sound stretches goes fragment by fragment: records that span blocks, damage, and the end.
        """
        position, size = 0 if base else len(MAGIC), len(chunk)
        if size < position:
            return [], 0
        if not base and not chunk.startswith(MAGIC):
            self.note_damage("the header")
        records: list[bytes | memoryview] = []
        fragments: list[bytes] = []
        unfinished_at = 0
        spans = valid_spans(chunk, position, BLOCK_BYTES - base % BLOCK_BYTES)
        while position + HEADER.size <= size:
            block_end = position + BLOCK_BYTES - (base + position) % BLOCK_BYTES
            if position + HEADER.size > block_end:
                position = block_end
                continue
            if position in spans:
                records.append(spans[position])
                position, fragments = position + len(records[-1]), []
                continue
            checksum, length, kind = HEADER.unpack_from(chunk, position)
            end = position + HEADER.size + length
            data = chunk[position + HEADER.size : end]
            if not WHOLE <= kind <= LAST or crc32(data, _KIND_CHECKSUMS[kind]) != checksum or end > block_end:
                following = _next_fragment(chunk, position + 1, min(block_end, size))
                if following is None and size < end <= block_end:
                    break  # still being written
                self.note_damage(f"the record at byte {base + position:,}")
                if following is None and size < block_end:
                    break
                position, fragments = following or block_end, []
                continue
            if kind == WHOLE:
                records.append(batch_of(data))
                fragments = []
            elif kind == FIRST:
                fragments, unfinished_at = [data], position
            elif fragments:
                fragments.append(data)
                if kind == LAST:
                    records.append(batch_of(b"".join(fragments)))
                    fragments = []
            position = end
        return records, unfinished_at if fragments else position


_KIND_CHECKSUMS = [crc32(bytes([kind])) for kind in range(LAST + 1)]


def _next_fragment(chunk: bytes, start: int, stop: int) -> int | None:
    """Where the first valid fragment begins. A damaged length does not say, so every place is tried."""
    view = memoryview(chunk)
    for match in _KIND.finditer(chunk, start + HEADER.size - 1, stop):
        position = match.end() - HEADER.size
        checksum, length, _ = HEADER.unpack_from(chunk, position)
        if match.end() + length <= stop and crc32(view[match.start() : match.end() + length]) == checksum:
            return position
    return None

"""`.wandb` files put together record by record."""

import struct
import zlib

from rollscope.core.formats.wandb import fragments, records


def framed(every_record):
    """The file, and where each record ends in it."""
    data, ends = bytearray(records.MAGIC), []
    for rest in every_record:
        first = True
        while first or rest:
            if (room := -len(data) % fragments.BLOCK_BYTES or fragments.BLOCK_BYTES) < 7:
                data += bytes(room)
                continue
            piece, rest = rest[: room - 7], rest[room - 7 :]
            kind = (
                (fragments.FIRST if rest else fragments.WHOLE)
                if first
                else (fragments.MIDDLE if rest else fragments.LAST)
            )
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + piece), len(piece), kind) + piece
            first = False
        ends.append(len(data))
    return bytes(data), ends

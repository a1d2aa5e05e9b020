"""`.wandb` files put together record by record."""

import struct
import zlib

from rollscope.core.formats.wandb import records


def framed(every_record):
    """The file, and where each record ends in it."""
    data, ends = bytearray(records.MAGIC), []
    for rest in every_record:
        first = True
        while first or rest:
            if (room := -len(data) % records.BLOCK_BYTES or records.BLOCK_BYTES) < 7:
                data += bytes(room)
                continue
            piece, rest = rest[: room - 7], rest[room - 7 :]
            kind = (records.FIRST if rest else records.WHOLE) if first else (records.MIDDLE if rest else records.LAST)
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + piece), len(piece), kind) + piece
            first = False
        ends.append(len(data))
    return bytes(data), ends

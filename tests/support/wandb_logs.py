"""`.wandb` files put together record by record."""

import struct
import zlib

from rollscope.core.formats.wandb import pieces, records


def framed(every_record):
    """The file, and where each record ends in it."""
    data, ends = bytearray(records.MAGIC), []
    for rest in every_record:
        first = True
        while first or rest:
            if (room := -len(data) % pieces.BLOCK_BYTES or pieces.BLOCK_BYTES) < 7:
                data += bytes(room)
                continue
            piece, rest = rest[: room - 7], rest[room - 7 :]
            kind = (pieces.FIRST if rest else pieces.WHOLE) if first else (pieces.MIDDLE if rest else pieces.LAST)
            data += struct.pack("<IHB", zlib.crc32(bytes([kind]) + piece), len(piece), kind) + piece
            first = False
        ends.append(len(data))
    return bytes(data), ends

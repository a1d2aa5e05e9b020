"""The frame around each event: its length, a checksum of that, the event, and a checksum of the event."""

import struct

import google_crc32c

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
FRAME_BYTES = HEADER.size + FOOTER.size
MASK_DELTA = 0xA282EAD8


def masked_crc(data: bytes) -> int:
    crc = google_crc32c.value(data)
    return int(((crc >> 15 | crc << 17) + MASK_DELTA) & 0xFFFFFFFF)


def header_of(length: int) -> bytes:
    return HEADER.pack(length, masked_crc(length.to_bytes(8, "little")))


def framed(event: bytes) -> bytes:
    """A serialised event as it stands in a file."""
    return header_of(len(event)) + event + FOOTER.pack(masked_crc(event))

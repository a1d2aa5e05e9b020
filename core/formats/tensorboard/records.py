"""The frame around each event: its length, a checksum of that, the event, and a checksum of the event."""

import re
import struct

import google_crc32c

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
FRAME_BYTES = HEADER.size + FOOTER.size
MASK_DELTA = 0xA282EAD8
LARGEST_EVENT_BYTES = 256 << 20

_END_OF_A_LENGTH = re.compile(rb"[^\0]\0{4}")


def masked_crc(data: bytes) -> int:
    crc = google_crc32c.value(data)
    return int(((crc >> 15 | crc << 17) + MASK_DELTA) & 0xFFFFFFFF)


def header_of(length: int) -> bytes:
    return HEADER.pack(length, masked_crc(length.to_bytes(8, "little")))


def framed(event: bytes) -> bytes:
    """A serialised event as it stands in a file."""
    return header_of(len(event)) + event + FOOTER.pack(masked_crc(event))


def length_at(chunk: bytes, head: int) -> int | None:
    """That of the event whose header is at `head`. None if the header is damaged."""
    length, checksum = HEADER.unpack_from(chunk, head)
    return length if checksum == masked_crc(chunk[head : head + 8]) else None


def record_bytes(chunk: bytes, head: int) -> int:
    """The size of the record that begins at `head`, or 0 if no readable one does."""
    length = length_at(chunk, head) if head + HEADER.size <= len(chunk) else None
    return 0 if length is None or length > LARGEST_EVENT_BYTES else length + FRAME_BYTES


def event_in(chunk: bytes, head: int, size: int) -> bytes | None:
    """That of a whole record. None if it is damaged."""
    end = head + size - FOOTER.size
    event = chunk[head + HEADER.size : end]
    return event if FOOTER.unpack_from(chunk, end)[0] == masked_crc(event) else None


def next_header(chunk: bytes, start: int) -> int:
    """The next valid header, or else the first place where one may yet turn out to begin."""
    limit = len(chunk) - HEADER.size + 1
    for match in _END_OF_A_LENGTH.finditer(chunk, start):
        for head in range(max(match.start() - 3, start), min(match.start() + 1, limit)):
            if length_at(chunk, head) is not None:
                return head
    return max(limit, start)

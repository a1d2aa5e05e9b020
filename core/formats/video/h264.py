"""Which of an H.264 stream's keyframes are whole pictures."""

from collections.abc import Iterator

_SLICE, _IDR_SLICE = 1, 5
_INTRA_SLICE_TYPES = ("011", "0001000")
"""2 and 7, in Exp-Golomb code."""
_START_CODE = b"\0\0\1"


def is_intra_picture(packet: bytes, extradata: bytes) -> bool:
    """With intra refresh, a keyframe only begins a sweep that renews the picture over many frames."""
    for unit in _nal_units(packet, extradata):
        kind = unit[0] & 0x1F
        if kind == _IDR_SLICE:
            return True
        if kind == _SLICE:
            # A slice begins with its first macroblock, which is the bit 1 in a picture's first, and then its type.
            return f"{int.from_bytes(unit[1:2]):08b}".startswith(tuple(f"1{code}" for code in _INTRA_SLICE_TYPES))
    return False


def _nal_units(packet: bytes, extradata: bytes) -> Iterator[bytes]:
    """The first two bytes of each."""
    if len(extradata) < 5 or extradata[0] != 1:  # no avcC record, so start codes divide them
        yield from (unit[:2] for unit in packet.split(_START_CODE)[1:] if unit)
        return
    length_bytes, position = (extradata[4] & 3) + 1, 0
    while (start := position + length_bytes) < len(packet):
        yield packet[start : start + 2]
        position = start + int.from_bytes(packet[position:start])

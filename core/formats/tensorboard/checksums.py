"""Checks many records with one CRC over the lot, which takes rewriting their frames.

A record's own CRC register, appended to it, clears the register; zeros leave it clear; and the end of `BRIDGE` readies
it for the next record. So with `BRIDGE` for each header and `registers_of` for the footers, valid records end clear.
"""

from typing import cast

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from .records import HEADER, MASK_DELTA

BRIDGE = HEADER.pack(0, 0x641F6454)
_ALL_ONES = 0xFFFFFFFF


def registers_of(footers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    rotated = footers - np.uint32(MASK_DELTA)
    return cast(NDArray[np.uint32], np.invert(rotated << 15 | rotated >> 17))


def ends_clear(rewritten: NDArray[np.uint8]) -> bool:
    frozen = rewritten.view()
    frozen.flags.writeable = False
    return bool(google_crc32c.extend(_ALL_ONES, frozen) == _ALL_ONES)

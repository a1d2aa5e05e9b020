"""Bytes as text: UTF-8, or the UTF-16 that a byte-order mark announces, as PowerShell and Excel write it."""

import copyreg
from collections.abc import Callable
from pathlib import Path
from typing import Any

import webencodings

_READ_BYTES = 16 << 10


def _by_name(encoding: webencodings.Encoding) -> tuple[Callable[..., Any], tuple[str]]:
    """A reader is cached with its decoder, and a codec cannot be pickled."""
    return webencodings.lookup, (encoding.name,)


copyreg.pickle(webencodings.Encoding, _by_name)


def text_of(data: bytes) -> str:
    """Bytes that are no text become U+FFFD."""
    return webencodings.decode(data, "utf-8")[0]


def text_decoder() -> webencodings.IncrementalDecoder:
    """As `text_of`, for a file that is read piece by piece."""
    return webencodings.IncrementalDecoder("utf-8")


def first_lines(path: Path, count: int, limit_bytes: int) -> list[bytes]:
    """In UTF-8, with their line ends. The last may be cut short."""
    decoder, head, ends = text_decoder(), [], 0
    with path.open("rb") as file:
        while ends < count and (data := file.read(min(_READ_BYTES, limit_bytes - file.tell()))):
            head.append(decoder.decode(data))
            ends += head[-1].count("\n")
    return "".join(head).encode().splitlines(keepends=True)[:count]

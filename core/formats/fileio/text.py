"""Bytes as text: UTF-8, or the UTF-16 that a byte-order mark announces, as PowerShell and Excel write it."""

import copyreg
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import webencodings

from ...base.errors import UnreadableError
from .gzipped import plain_chunks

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
    return first_lines_in(plain_chunks(path, _READ_BYTES), count, limit_bytes)


def first_lines_in(chunks: Iterable[bytes], count: int, limit_bytes: int) -> list[bytes]:
    decoder, head, ends = text_decoder(), [], 0
    with suppress(UnreadableError):  # whoever reads on meets it again
        for chunk in chunks:
            head.append(decoder.decode(chunk[:limit_bytes]))
            ends, limit_bytes = ends + head[-1].count("\n"), limit_bytes - len(chunk)
            if ends >= count or limit_bytes <= 0:
                break
    return "".join(head).encode().splitlines(keepends=True)[:count]

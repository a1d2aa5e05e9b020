"""Regular expressions over text episodes. Arrow's engine, RE2, takes linear time on any pattern and frees the GIL."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...runs import Ints

MATCH_START, MATCH_END = "\ufdd0", "\ufdd1"
"""Unicode keeps these for a program's own use."""


def arrow_texts(data: bytes, offsets: Ints) -> Any:
    """Arrow's own conversion would import pandas."""
    import pyarrow as pa

    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    """Of an Arrow array."""
    from pyarrow import ArrowInvalid, compute

    try:
        return np.array(compute.match_substring_regex(texts, _with_flags(pattern)).to_pylist(), bool)
    except (ArrowInvalid, UnicodeError) as error:
        cause = str(error).removeprefix("Invalid regular expression: ").replace(_flags(pattern), "")
        raise InputError(
            f"This is no regular expression ({cause}). Put \\ before a sign that stands for itself. "
            "Look-around and back-references are not supported."
        ) from None


def with_matches_marked(text: str, pattern: str) -> str:
    """Each between `MATCH_START` and `MATCH_END`. An invalid pattern marks nothing."""
    if not pattern:
        return text
    import pyarrow as pa
    from pyarrow import compute

    try:
        data = text.encode()
        texts = arrow_texts(data, np.array([0, len(data)], np.int64))
        marked = compute.replace_substring_regex(texts, _with_flags(pattern), f"{MATCH_START}\\0{MATCH_END}")
        return str(marked[0].as_py()).replace(MATCH_START + MATCH_END, "")
    except (pa.ArrowInvalid, UnicodeError):
        return text


def _with_flags(pattern: str) -> str:
    return _flags(pattern) + pattern


def _flags(pattern: str) -> str:
    """Letter case counts only once a capital is typed. `^` and `$` hold for each line."""
    letters = re.sub(r"\\.", "", pattern)
    return "(?im)" if letters == letters.lower() else "(?m)"

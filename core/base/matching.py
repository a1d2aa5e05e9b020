"""What every filter box means."""

import re
from collections.abc import Callable
from functools import lru_cache

_SPECIAL = re.compile(r"[*+?|()\[\]{}^$\\]")
"""Not the dot, so that 0.001 finds only itself."""
_MAY_HANG = re.compile(r"(?:\([^()]+?[*+?|}]|\))[^()]*\)[*+{]")
"""A repeated group that holds a repeat, a choice or a group can take for ever to match."""
_DOUBTFUL_SET = re.compile(r"\[[^\]]*(?:\[|--|&&|~~|\|\|)")
"""Python warns of these."""


@lru_cache(maxsize=64)
def matcher(query: str) -> Callable[[str], bool]:
    """Matches texts that hold every word of the query, as it is or as a regular expression, in any letter case.

    `^` and `$` hold for each line of the text.
    """
    words = [(word.casefold(), _pattern_of(word)) for word in re.sub(r"\s*\|\s*", "|", query).split()]
    return lambda text: all(word in text.casefold() or (pattern and pattern.search(text)) for word, pattern in words)


def _pattern_of(word: str) -> re.Pattern[str] | None:
    """Of a half-typed one, such as `(loss|ret` or `seed[`, as much as makes sense, so that the matches do not jump."""
    if not _SPECIAL.search(word) or _DOUBTFUL_SET.search(word) or _MAY_HANG.search(re.sub(r"\\.", "x", word)):
        return None
    word = word.lstrip("*|")  # as in *loss*
    for end in range(len(word), -1, -1):
        start = word[:end] if word[:end].endswith(r"\|") else word[:end].rstrip("|")
        unescaped = re.sub(r"\\.", "", start)
        closing = "]" * (unescaped.rfind("[") > unescaped.rfind("]"))
        closing += ")" * (unescaped.count("(") - unescaped.count(")"))
        try:
            return re.compile(start + closing, re.IGNORECASE | re.MULTILINE)
        except (re.error, OverflowError, RecursionError):
            # What more typing cannot mend is text.
            if end < len(word) - 2:
                break
    return None

"""What every filter box means."""

from collections.abc import Callable


def matcher(query: str) -> Callable[[str], bool]:
    """Matches texts that hold every word of the query, in any letter case. No character is special."""
    words = query.casefold().split()
    return lambda text: all(word in text.casefold() for word in words)

"""The turns to mark on the seek bar."""

from collections.abc import Sequence

from ...formats.samples.turns import TOOL_CALL
from ...runs.text_episode import Turn
from ..highlights import Highlight, HighlightKind
from .search import MATCH_START, with_matches_marked

MATCHES = "Matches the search"


def turn_highlights(turns: Sequence[Turn], pattern: str) -> list[Highlight]:
    found = []
    for frame, turn in enumerate(turns):
        if turn.role == TOOL_CALL:
            found.append(Highlight(frame, HighlightKind.TURN, f"Calls {turn.text.partition('(')[0][:60]}"))
        if MATCH_START in with_matches_marked(turn.text, pattern):
            found.append(Highlight(frame, HighlightKind.TURN, MATCHES))
    return found

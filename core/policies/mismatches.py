"""Ways in which a policy would not play as it was trained. Each is refused, unless the user chooses it."""

from collections.abc import Iterable
from typing import NamedTuple

PLAY_ANYWAY = "play it anyway, labelled as inexact (--inexact)"


class Mismatch(NamedTuple):
    label: str
    """What an episode that is played so says of itself."""
    refusal: str = ""
    """The cause and how to fix it. Empty where the user has asked for just this."""

    @property
    def warning(self) -> str:
        return f"Inexact: {self.label}."


def refusal_of(mismatches: Iterable[Mismatch]) -> str:
    """Empty where the user has chosen them all."""
    return next((f"{each.refusal}, or {PLAY_ANYWAY}" for each in mismatches if each.refusal), "")

"""Ways in which a policy would not play as it was trained. Each is refused, unless the user chooses it."""

from collections.abc import Iterable
from typing import NamedTuple

PLAY_ANYWAY = "play it anyway, labelled as inexact (--inexact)"


class Departure(NamedTuple):
    label: str
    """What an episode that is played so says of itself."""
    refusal: str = ""
    """The cause and its cure. Empty where the user has asked for just this."""

    @property
    def warning(self) -> str:
        return f"Inexact: {self.label}."


def refusal_of(departures: Iterable[Departure]) -> str:
    """Empty where the user has chosen them all."""
    return next((f"{each.refusal}, or {PLAY_ANYWAY}" for each in departures if each.refusal), "")

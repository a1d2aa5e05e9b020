"""Gives each run a colour number that it keeps, across launches too."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping

COLOUR_COUNT = 10
MOST_REMEMBERED = 10_000


class RunColours:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.group_numbers: dict[str, int] = {}
        """The colour numbers that replace the runs' own while they are drawn as groups."""
        self._new: set[str] = set()
        """Runs that got their colour in this launch, and not from the user."""

    @property
    def in_use(self) -> Mapping[str, int]:
        return ChainMap(self.group_numbers, self.numbers)

    def advance(self, run_id: str) -> None:
        """For two runs that got the same colour when they were first opened apart."""
        self.numbers[run_id] = (self.numbers[run_id] + 1) % COLOUR_COUNT
        self._new.discard(run_id)

    def inherit(self, run_id: str, aliases: Iterable[str]) -> None:
        """A run that has no colour from an earlier launch takes that of one of its parts."""
        kept = [alias for alias in aliases if alias in self.numbers and alias not in self._new]
        if kept and (run_id not in self.numbers or run_id in self._new):
            self.numbers[run_id] = self.numbers[kept[0]]
            self._new.discard(run_id)

    def admit(self, run_ids: Iterable[str]) -> None:
        """Takes all open runs. Each newcomer gets the colour that the fewest of the others have."""
        open_ids = list(run_ids)
        uses = Counter(self.numbers[run_id] for run_id in open_ids if run_id in self.numbers)
        for run_id in open_ids:
            number = self.numbers.pop(run_id, None)
            if number is None:
                number = min(range(COLOUR_COUNT), key=uses.__getitem__)
                uses[number] += 1
                self._new.add(run_id)
            self.numbers[run_id] = number
        for run_id in list(self.numbers)[: -max(MOST_REMEMBERED, len(open_ids))]:
            del self.numbers[run_id]

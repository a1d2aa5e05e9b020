"""Which episodes stand side by side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ..episodes.comparison import MOST_EPISODES, ComparedEpisode
from ..runs import Run
from .workspace import Workspace


class SideBySideSelection:
    """Until the user picks some, it is each compared run's episode at the training cursor."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.pinned: list[ComparedEpisode] = []

    def picked(self) -> list[ComparedEpisode]:
        """A pinned episode whose run is not open waits for it."""
        return [entry for entry in self.pinned if entry.run_id in self._workspace.runs]

    def entries(self) -> list[ComparedEpisode]:
        chosen = self.picked() or filter(None, map(self._entry_of, self._workspace.compared))
        return list(islice(chosen, MOST_EPISODES))

    def at_cursor(self) -> ComparedEpisode | None:
        run = self._workspace.current
        return self._entry_of(run) if run else None

    def add(self, entry: ComparedEpisode) -> str:
        """Says why not, if it does not."""
        self.pinned = self.picked()
        if any(each.video == entry.video for each in self.pinned):
            return "This episode is in the side-by-side already"
        if len(self.pinned) >= MOST_EPISODES:
            return f"The side-by-side holds {MOST_EPISODES} episodes at most: take one out first"
        self.pinned.append(entry)
        return ""

    def colour_numbers(self, entries: Sequence[ComparedEpisode], colours: int) -> list[int]:
        """The run's colour. Where an earlier episode has that, another: if possible, one that no run has."""
        of_runs = {run_id: self._workspace.colours.in_use.get(run_id, 0) % colours for run_id in self._workspace.runs}
        own, taken = [of_runs.get(entry.run_id, 0) for entry in entries], set(of_runs.values())
        free = iter(sorted((number for number in range(colours) if number not in own), key=taken.__contains__))
        return [next(free, number) if number in own[:place] else number for place, number in enumerate(own)]

    def _entry_of(self, run: Run) -> ComparedEpisode | None:
        mark = self._workspace.cursor.episode(run)
        if mark is None:
            return None
        entry = ComparedEpisode.of(run, mark.item)
        return entry if mark.aligned or not run.series else replace(entry, title=f"{entry.title} (unaligned)")

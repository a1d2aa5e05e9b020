"""Which episodes stand side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from psygnal import Signal

from ...episodes.comparison import MOST_EPISODES, ComparedEpisode, EpisodeComparison
from ...episodes.playback import Playhead
from ...runs import Run
from ..names import ShortNames
from ..open_runs import OpenRuns
from .cursor_episodes import CursorEpisodes, may_keep_episodes
from .frame_marks import FrameMarks


class SideBySideSelection:
    """Until the user picks some, it is each compared run's episode at the training cursor.

    :param workspace: The runs that the episodes belong to.
    :param episodes: Says which is each run's episode at the cursor.
    :param playhead: Drives the loaded episodes together with the replayed one.
    :param marks: Gets the frame at which the episodes' actions diverge.
    """

    changed = Signal()
    """Other episodes are pinned."""
    show_requested = Signal()
    loaded = Signal()

    def __init__(
        self, workspace: OpenRuns, names: ShortNames, episodes: CursorEpisodes, playhead: Playhead, marks: FrameMarks
    ) -> None:
        self._workspace, self._episodes, self._playhead, self._marks = workspace, episodes, playhead, marks
        self._names = names
        self.pinned: list[ComparedEpisode] = []
        self.comparison: EpisodeComparison | None = None
        """The episodes as opened, while they are shown."""
        self._seek_on_load = False
        self._asked_of: set[str] = set()
        workspace.cursor.moved.connect(self.ask)

    def ask(self) -> None:
        """The user wants episodes of the runs that are open now. A replay makes the environment that a folder names."""
        self._asked_of = set(self._workspace.runs)

    def is_asked_for(self, entries: Sequence[ComparedEpisode]) -> bool:
        """Whether they can be opened without a replay that nobody asked for."""
        return all(entry.run_id in self._asked_of for entry in entries if entry.kept)

    def picked(self) -> list[ComparedEpisode]:
        """A pinned episode whose run is not open waits for it."""
        return [entry for entry in self.pinned if entry.run_id in self._workspace.runs]

    def entries(self) -> list[ComparedEpisode]:
        chosen = self.picked() or filter(None, map(self._entry_of, self._runs_with_episodes()))
        return list(islice((entry for entry in chosen if not entry.text), MOST_EPISODES))

    def text_entries(self) -> list[ComparedEpisode]:
        """Until the user picks some, only the current run's. They are shown in place of `entries`."""
        return [entry for entry in self.picked() or filter(None, [self.at_cursor()]) if entry.text]

    def at_cursor(self) -> ComparedEpisode | None:
        run = self._workspace.current
        return self._entry_of(run) if run else None

    def add(self, entry: ComparedEpisode) -> str:
        """Says why not, if it does not."""
        self.pinned = self.picked()
        if any(each.item == entry.item for each in self.pinned):
            return "This episode is in the side-by-side already"
        if any(bool(each.text) != bool(entry.text) for each in self.pinned):
            return "Texts and pictures cannot stand side by side: clear it first"
        if len(self.pinned) >= MOST_EPISODES:
            return f"The side-by-side holds {MOST_EPISODES} episodes at most: take one out first"
        self.ask()
        self.pin([*self.pinned, entry])
        return ""

    def pin(self, entries: Sequence[ComparedEpisode]) -> None:
        """Pins `entries` and no others."""
        self.pinned = list(entries)
        self.changed.emit()

    def compare(self, entries: Sequence[ComparedEpisode]) -> None:
        """Pins `entries`, and asks for them to be shown at the step where their actions diverge."""
        self._seek_on_load = bool(entries)
        self.ask()
        self.pin(entries)
        self.show_requested.emit()

    def forget(self, folder: Path) -> None:
        """Takes out the episodes of the rollout in `folder`, which is about to be deleted."""
        self.pin([entry for entry in self.pinned if entry.item.file.parent != folder])

    def begin_loading(self) -> None:
        """Lets go of the comparison. The playhead keeps its length and frame until `take_loaded`."""
        self.comparison = None

    def take_loaded(self, comparison: EpisodeComparison | None) -> None:
        """Lets the playhead drive `comparison` too, or with None the replayed episode alone."""
        self.comparison = comparison
        self._playhead.accompany(comparison.durations if comparison else [])
        self.loaded.emit()
        divergence = comparison.divergence if comparison else None
        self._marks.take_comparison([entry.item for entry in comparison.entries] if comparison else [], divergence)
        if comparison and self._seek_on_load:
            self._seek_on_load = False
            with self._playhead.user_moved.blocked():
                self._playhead.seek(divergence or 0)

    def take_turns(self, durations: Sequence[float]) -> None:
        """Lets the playhead drive the turns of text episodes too."""
        self._playhead.accompany(durations)
        self.loaded.emit()

    def colour_numbers(self, entries: Sequence[ComparedEpisode], colours: int) -> list[int]:
        """The run's colour. Where an earlier episode has that, another: if possible, one that no run has."""
        of_runs = {run_id: self._workspace.colours.in_use.get(run_id, 0) % colours for run_id in self._workspace.runs}
        own, taken = [of_runs.get(entry.run_id, 0) for entry in entries], set(of_runs.values())
        free = iter(sorted((number for number in range(colours) if number not in own), key=taken.__contains__))
        return [next(free, number) if number in own[:place] else number for place, number in enumerate(own)]

    def _runs_with_episodes(self) -> Iterator[Run]:
        """Of those that must be read to find out, only a few: there may be a thousand."""
        in_doubt = 0
        for run in self._workspace.compared:
            has_videos = run.videos or run.superseded_videos
            if has_videos or (may_keep_episodes(run) and (in_doubt := in_doubt + 1) <= MOST_EPISODES):
                yield run

    def _entry_of(self, run: Run) -> ComparedEpisode | None:
        mark = self._episodes.mark(run)
        if mark is None:
            return None
        entry = ComparedEpisode.of(replace(run, name=self._names.of(run)), mark.item)
        return entry if mark.aligned or not run.series else replace(entry, title=f"{entry.title} (unaligned)")

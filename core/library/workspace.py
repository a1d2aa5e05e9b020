"""The state that every panel shows: open folders, their runs, the selection and the training cursor."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from psygnal import Signal

from ..runs import FileOption, Problem, Run
from ..runs.tags import natural_key
from .colours import ColourBook
from .cursor import TrainingCursor
from .follower import Follower, News
from .library import Loading
from .loading import with_distinct_names
from .selection import Selection

MOST_RECENT_ROOTS = 8


class Workspace:
    """Belongs to one thread, which calls `catch_up` to take in what the follower has read. Nothing here waits."""

    runs_changed = Signal()
    """Runs came, went or grew, or the open folders or their problems changed."""
    loading_changed = Signal()

    def __init__(self, on_news: Callable[[], None] = lambda: None) -> None:
        self.runs: dict[str, Run] = {}
        """By id, in the order of their folders and names. Names are distinct."""
        self.recent: list[Path] = []
        self.selection = Selection()
        self.cursor = TrainingCursor()
        self.colours = ColourBook()
        self._follower = Follower(on_news)
        self._news = News()
        self._as_read: dict[str, Run] = {}
        self._options: dict[Path, dict[str, str]] = {}

    @property
    def roots(self) -> tuple[Path, ...]:
        return self._news.roots

    @property
    def cancelled_roots(self) -> frozenset[Path]:
        return self._news.cancelled_roots

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those that concern no run."""
        return self._news.problems

    @property
    def loading(self) -> Loading | None:
        return self._news.loading

    @property
    def busy(self) -> bool:
        return self.loading is not None or self._news.requests_done < self._follower.requests_made

    @property
    def shown(self) -> list[Run]:
        return [run for run in self.selection.matching(self.runs.values()) if run.id not in self.selection.hidden]

    @property
    def compared(self) -> list[Run]:
        """What a table over several runs lists: the highlighted ones if there are several, else all that are shown."""
        highlighted = [run for run in self.runs.values() if run.id in self.selection.highlighted]
        return highlighted if len(highlighted) > 1 else self.shown

    @property
    def current(self) -> Run | None:
        """The run whose episodes and checkpoints are on show. Until the user picks one, the first that has some."""
        if self.selection.current_id in self.runs:
            return self.runs[self.selection.current_id]
        return max(self.shown, key=lambda run: (bool(run.videos), bool(run.checkpoints)), default=None)

    def as_read(self, run: Run) -> Run:
        """The run under its own name, which others may share."""
        return self._as_read[run.id]

    def open(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._follower.open(path)

    def close(self, roots: Iterable[Path]) -> None:
        for root in roots:
            self._follower.close(root)

    def cancel_loading(self) -> None:
        self._follower.cancel()

    def look_everywhere(self) -> None:
        """Checks dormant folders too, now."""
        self._follower.look_everywhere()

    def recolour(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            self.colours.advance(run_id)
        self.runs_changed.emit()

    def answer(self, option: FileOption, value: str) -> None:
        self._set_options({option.file: self._options.get(option.file, {}) | {option.key: value}})

    def catch_up(self) -> None:
        before, news = self._news, self._follower.take()
        self._news = replace(news, runs={})
        opened = [root for root in news.roots if root not in before.roots]
        self.recent = list(dict.fromkeys([*reversed(opened), *self.recent]))[:MOST_RECENT_ROOTS]
        if news.runs:
            self._take_runs(news.runs)
        if news.runs or replace(before, loading=news.loading, requests_done=news.requests_done) != self._news:
            self.runs_changed.emit()
        if news.loading != before.loading:
            self.loading_changed.emit()

    def stop(self) -> None:
        self._follower.stop()

    def state(self) -> dict[str, Any]:
        """Sections for the settings. A folder whose loading was cancelled does not come back."""
        return {
            "roots": [str(root) for root in self.roots if root not in self.cancelled_roots],
            "recent": [str(root) for root in self.recent],
            "selection": self.selection.state(),
            "cursor": self.cursor.state(),
            "colours": dict(self.colours.numbers),
            "file_options": {str(path): answers for path, answers in self._options.items()},
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.recent = [Path(root) for root in state.get("recent", self.recent)]
        self.colours.numbers |= state.get("colours", {})
        self.selection.restore(state.get("selection", {}))
        self.cursor.restore(state.get("cursor", {}))
        if options := state.get("file_options"):
            self._set_options({Path(path): answers for path, answers in options.items()})
        self.open(map(Path, state.get("roots", ())))

    def _set_options(self, options: Mapping[Path, dict[str, str]]) -> None:
        self._options = {**self._options, **options}
        self._follower.set_options(self._options)

    def _take_runs(self, changed: Mapping[str, Run | None]) -> None:
        same_names = True
        for run_id, run in changed.items():
            known = self._as_read.pop(run_id, None)
            if run:
                self._as_read[run_id] = run
            if run and known and (run.name, run.root) == (known.name, known.root):
                name = self.runs[run_id].name
                self.runs[run_id] = run if run.name == name else replace(run, name=name)
            else:
                same_names = False
        if not same_names:
            rank = {root: position for position, root in enumerate(self.roots)}
            named = with_distinct_names(self._as_read.values())
            named.sort(key=lambda run: (rank.get(run.root, len(rank)), natural_key(run.name), run.id))
            self.runs = {run.id: run for run in named}
            self.colours.admit(self.runs)

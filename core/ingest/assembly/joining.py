"""One series out of the pieces that several files of a run hold, and which of its points restarts supersede."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from ...formats.internal import Session
from ...runs import Restart, Series, SeriesBuffer
from ...runs.restarts import retraces, step_gone_back_to
from ..partial_run import PartialRun
from ..source import Source

Member = tuple[Source, PartialRun]


class Joiner:
    """Joins one run again and again, at a cost that does not depend on the points already seen."""

    def __init__(self) -> None:
        self._joins: dict[str, _Join] = {}

    def join(self, ranked: Sequence[Member], winners: Mapping[str, type]) -> dict[str, Series]:
        """For each tag, the pieces that its winning reader gave, end to end."""
        logs = [part for _, part in ranked if part.buffers]
        if len(logs) == 1 and sum(part.metadata.session is not None for _, part in ranked) <= 1:  # as in most runs
            self._joins = {}
            return {tag: buffer.series for tag, buffer in logs[0].buffers.items()}
        joined, joins = {}, {}
        for reader_class in set(winners.values()):
            files = _Files([member for member in ranked if member[0].reader_class is reader_class])
            for tag, segments in files.segments.items():
                if winners.get(tag) is not reader_class:
                    continue
                restarts = files.restarts(tag)
                if len(segments) == 1 and not restarts:
                    (joined[tag],) = segments.values()
                else:
                    joins[tag] = self._joins.get(tag) or _Join()
                    joined[tag] = joins[tag].of(list(segments.values()), restarts)
        self._joins = joins
        return joined


@dataclass(frozen=True)
class _Writer:
    number: int
    """Its file's place among the run's."""
    session: Session
    beside: frozenset[int]
    """The earlier files that were still being written when this one began."""
    elsewhere: frozenset[int]
    """The files in other folders, whose names do not say which came first."""


class _Files:
    """What one reader gave a run. The files are numbered in the order in which they were begun."""

    def __init__(self, members: list[Member]) -> None:
        sessions = [(source.first_path.parent, part.metadata.session, part) for source, part in members]
        timed = [(folder, session, part) for folder, session, part in sessions if session]
        self._writers: list[_Writer] = []
        parts = [part for _, part in members]
        if len(timed) == len(members) > 1:
            begun: dict[Path, float] = {}
            for folder, session, _ in timed:
                begun[folder] = min(begun.get(folder, session.began_s), session.began_s)
            timed.sort(key=lambda file: (begun[file[0]], file[0], file[1].order, file[1].began_s))
            parts = [part for _, _, part in timed]
            self._writers = list(_writers_of([(folder, session) for folder, session, _ in timed]))
        self.segments: dict[str, dict[int, Series]] = {}
        for number, part in enumerate(parts):
            for tag, buffer in part.buffers.items():
                self.segments.setdefault(tag, {})[number] = buffer.series
        self._resumed = {writer.number: self._resumed_steps(writer, parts[writer.number]) for writer in self._writers}

    def restarts(self, tag: str) -> tuple[Restart, ...]:
        if not self._writers:
            return ()
        segments = self.segments[tag]
        starts = list(accumulate((len(segments.get(number, ())) for number in range(len(self._writers))), initial=0))
        found: list[Restart] = []
        for writer in self._writers:
            for purge in writer.session.purges:
                by_clock = (writer.beside | writer.elsewhere) & segments.keys()
                found += _before(writer.number, by_clock, starts, purge.step)
                for number in sorted(by_clock):
                    end = starts[number] + int(segments[number].wall_times.searchsorted(purge.wall_time_s))
                    found += [Restart(purge.step, end, starts[number])] if end > starts[number] else []
            if (step := self._resumed[writer.number].get(tag)) is not None:
                found += _before(writer.number, writer.beside & segments.keys(), starts, step)
        return tuple(found)

    def _resumed_steps(self, writer: _Writer, part: PartialRun) -> dict[str, float]:
        """By tag, where a writer that announced no purge took up the work of one that had stopped."""
        if writer.session.purges:
            return {}
        steps, proven, lone = {}, set(), set()
        for tag, buffer in part.buffers.items():
            segments, new = self.segments[tag], buffer.series.steps
            earlier = (number for number in range(writer.number - 1, -1, -1) if number not in writer.beside)
            # A file with one point of a tag, as a script leaves it, does not say how far the training had got.
            olds = (segments[number].steps for number in earlier if number in segments)
            if (old := next(olds, None)) is None:
                continue
            old = old if len(old) > 1 else next((steps for steps in olds if len(steps) > 1), old)
            if (step := step_gone_back_to(old, new)) is not None:
                steps[tag] = step
                if retraces(old, new):
                    proven.add(tag)
                elif step > 0:
                    lone.add(tag)
        # A tag that is seldom logged has too few points to tell, and goes with the others.
        return {tag: steps[tag] for tag in proven | lone} if proven else {}


def _writers_of(files: Sequence[tuple[Path, Session]]) -> Iterator[_Writer]:
    ends = np.array([session.ended_s for _, session in files])
    elsewhere = {
        folder: frozenset(number for number, file in enumerate(files) if file[0] != folder)
        for folder in {folder for folder, _ in files}
    }
    for number, (folder, session) in enumerate(files):
        beside = frozenset(np.flatnonzero(ends[:number] > session.began_s).tolist())
        yield _Writer(number, session, beside, elsewhere[folder])


def _before(number: int, spared: frozenset[int], starts: Sequence[int], step: float) -> Iterator[Restart]:
    """Supersedes from `step` on in the files before this one, but for the spared ones."""
    first = 0
    for stop in [*sorted(other for other in spared if other < number), number]:
        if starts[stop] > starts[first]:
            yield Restart(step, starts[stop], starts[first])
        first = stop + 1


class _Join:
    """Pieces of a series, end to end. While only the last one grows, only its new points are copied."""

    def __init__(self) -> None:
        self._taken: list[tuple[object, int]] = []
        self._restarts: tuple[Restart, ...] = ()
        self._buffer: SeriesBuffer | None = None

    def of(self, segments: Sequence[Series], restarts: tuple[Restart, ...]) -> Series:
        now = [(segment.lineage, len(segment)) for segment in segments]
        same = restarts == self._restarts and now[:-1] == self._taken[:-1]
        if self._buffer and same and now[-1][0] is self._taken[-1][0]:
            if now != self._taken:
                self._buffer.extend(segments[-1].after(self._taken[-1][1]))
        else:
            self._buffer = SeriesBuffer(segments[0])
            for segment in segments[1:]:
                self._buffer.extend(segment)
            self._buffer.add_restarts(restarts)
        self._taken, self._restarts = now, restarts
        return self._buffer.series

"""The episode cursor: which frame is shown, and how it moves while playing."""

from itertools import chain, islice

import numpy as np
from numpy.typing import ArrayLike
from psygnal import Signal

from ..runs import Floats

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


class Playhead:
    """It has no clock: its owner calls `advance` with the time that has passed."""

    changed = Signal()
    stepped = Signal()
    """Stands in for `changed` in a quiet `advance`. Only the picture follows it."""
    user_moved = Signal()
    """Someone sought, played, paused or marked a range, as opposed to time passing or a clip being loaded."""

    def __init__(self) -> None:
        self.speed = 1.0
        self.looping = False
        self.frame = 0
        self._companion: Floats = np.empty(0)
        self.load([])

    def load(self, durations: ArrayLike, playing: bool = False) -> None:
        """Starts on a clip whose frames last these many seconds. Beside a companion, it keeps its frame."""
        self._own = np.asarray(durations, float)
        self._lay_out(self.frame if self.is_accompanied else 0)
        self.heading = 1
        """The way in which it last moved: 1 or -1."""
        self.playing = playing and self.count > 1
        self.marked: range | None = None
        self.changed.emit()

    def accompany(self, durations: ArrayLike) -> None:
        """Also drives other clips, and runs to the end of the longest. With no durations, it no longer does."""
        self._companion = np.asarray(durations, float)
        self._lay_out(self.frame)
        self.playing &= self.count > 1
        if self.marked and self.marked.stop > self.count:
            self.marked, self.looping = None, False
        self.changed.emit()

    @property
    def is_accompanied(self) -> bool:
        return len(self._companion) > 0

    @property
    def span(self) -> range:
        """The marked frames, or else all."""
        return self.marked or range(self.count)

    @property
    def seconds(self) -> float:
        """When the frame begins."""
        return float(self._starts[self.frame])

    @property
    def seconds_to_next_frame(self) -> float:
        return abs(float(self._starts[self.frame + (self.heading > 0)]) - self._time) / self.speed

    def upcoming(self, count: int) -> list[int]:
        """The next frames, where it plays forwards and is not meant to skip any. There may be fewer, or none."""
        frames = self._played
        if not (self.playing and self.heading > 0 and self.speed <= 1 and self.frame in frames):
            return []
        following = chain(range(self.frame + 1, frames.stop), range(frames.start, self.frame) if self.looping else ())
        return list(islice(following, count))

    def seek(self, frame: int) -> None:
        """Pauses there."""
        frame = self._clamped(frame)
        if frame != self.frame:
            self.heading = 1 if frame > self.frame else -1
        self.frame, self.playing = frame, False
        self._announce()

    def step(self, frames: int) -> None:
        self.seek(self.frame + frames)

    def play(self, heading: int = 1) -> None:
        """At the end of what is to be played, or outside it, it begins again."""
        frames = self._played[::heading]
        if not frames:
            return
        if self.frame not in frames[:-1]:
            self.frame = frames[0]
        self.heading, self.playing = heading, True
        self._time = float(self._starts[self.frame + (heading < 0)])
        self._announce()

    def pause(self) -> None:
        self.seek(self.frame)

    def toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self.play()

    def shuttle(self, heading: int) -> None:
        """Plays that way, and faster if it does already."""
        if self.playing and heading == self.heading:
            self.change_speed(1)
        else:
            self.speed = min(self.speed, 1.0)
            self.play(heading)

    def set_speed(self, speed: float) -> None:
        self.speed = speed if speed in SPEEDS else 1.0
        self.changed.emit()

    def change_speed(self, notches: int) -> None:
        self.set_speed(SPEEDS[min(max(SPEEDS.index(self.speed) + notches, 0), len(SPEEDS) - 1)])

    def set_looping(self, looping: bool) -> None:
        self.looping = looping
        self.changed.emit()

    def mark(self, one_end: int, other_end: int) -> None:
        """Loops over these two frames and those between."""
        first, last = sorted(map(self._clamped, (one_end, other_end)))
        self.marked, self.looping = range(first, last + 1), True
        self._announce()

    def mark_start(self) -> None:
        self.mark(self.frame, self.span[-1] if self.span[-1] >= self.frame else self.count - 1)

    def mark_end(self) -> None:
        self.mark(self.span[0] if self.span[0] <= self.frame else 0, self.frame)

    def unmark(self) -> None:
        self.marked, self.looping = None, False
        self.changed.emit()

    def advance(self, seconds: float, quietly: bool = False) -> None:
        """Frames whose time has passed are skipped."""
        if not self.playing:
            return
        frames = self._played
        start, end = self._starts[[frames.start, frames.stop]].tolist()
        self._time += seconds * self.speed * self.heading
        if not start <= self._time <= end:
            if self.looping and end > start:
                self._time = start + (self._time - start) % (end - start)
            else:
                self.playing = False
        frame = int(self._starts.searchsorted(self._time, "right" if self.heading > 0 else "left")) - 1
        self.frame = min(max(frame, frames[0]), frames[-1])
        (self.stepped if quietly and self.playing else self.changed).emit()

    @property
    def _played(self) -> range:
        return self.span if self.looping else range(self.count)

    def _lay_out(self, frame: int) -> None:
        durations = np.concatenate([self._companion, self._own[len(self._companion) :]])
        self._starts = np.concatenate([[0.0], np.cumsum(durations)])
        self.count = len(durations)
        self.frame = self._clamped(frame)
        self._time = float(self._starts[self.frame])

    def _clamped(self, frame: int) -> int:
        return max(min(frame, self.count - 1), 0)

    def _announce(self) -> None:
        self.user_moved.emit()
        self.changed.emit()

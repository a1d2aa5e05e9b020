"""Episodes on one frame cursor: which they are, their pictures, and a video of them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np

from ..base.errors import InputError
from ..base.numbers import number_text
from ..base.progress import Progress
from ..formats.rollscope.rollout_file import INEXACT, is_inexact
from ..formats.video.opening import CACHE_BYTES
from ..formats.video.source import Frame, FrameSource
from ..runs import Floats, KeptEpisode, Run, Video
from ..runs.signals import NO_REWARDS
from ..runs.text_episode import TextEpisode
from .disagreement import are_comparable, first_divergence
from .episode import Episode, open_episode
from .kinds import Playable, kind_of
from .montage import Caption, blend, difference, dimmed, tiled
from .step_labels import place_text

MOST_EPISODES = 9


class ComparisonMode(StrEnum):
    """All but the first are for two episodes."""

    SIDE_BY_SIDE = "side_by_side"
    BLEND = "blend"
    DIFFERENCE = "difference"


@dataclass(frozen=True)
class ComparedEpisode:
    run_id: str
    video: Video | None
    """None for a kept episode until it has been replayed."""
    title: str
    kept: KeptEpisode | None = None
    text: TextEpisode | None = None

    def __post_init__(self) -> None:
        if not (self.video or self.kept or self.text):
            raise ValueError("an episode is a video or a text, or was kept")

    @classmethod
    def of(cls, run: Run, episode: Playable, role: str = "") -> Self:
        where = place_text(episode, "sentence")
        if isinstance(episode, TextEpisode):
            stored = replace(episode, episode_return=None)  # it may be infinite, which JSON cannot hold
            return cls(run.id, None, " · ".join(filter(None, (role, run.name, where))), text=stored)
        if isinstance(episode, KeptEpisode):
            where = f"{kind_of(run, episode)}, {where}"
            return cls(run.id, None, " · ".join(filter(None, (role, run.name, where))), episode)
        title = " · ".join(filter(None, (role, run.name, where, INEXACT * is_inexact(episode))))
        return cls(run.id, replace(episode, placement=None), title)  # it is stored, and a placement is found anew

    @property
    def item(self) -> Playable:
        item = self.kept or self.text or self.video
        assert item
        return item


class EpisodeComparison:
    """Opens the episodes, and must be closed."""

    def __init__(self, entries: Sequence[ComparedEpisode]) -> None:
        if not 0 < len(entries) <= MOST_EPISODES:
            raise InputError(f"a comparison has 1 to {MOST_EPISODES} episodes, not {len(entries)}")
        self.entries = tuple(entries)
        self.episodes: list[Episode] = []
        with ExitStack() as opened:
            for entry in entries:
                if entry.video is None:
                    raise InputError(f"{entry.title} has to be replayed first")
                self.episodes.append(open_episode(entry.video, CACHE_BYTES // min(len(entries), 4)))
                opened.enter_context(self.episodes[-1].frames)
            self.durations: Floats = max((episode.frames.durations for episode in self.episodes), key=len)
            """Those of the longest."""
            self._opened = opened.pop_all()
        self.start_alike = False
        self.divergence: int | None = None
        """The first step at which the actions of two episodes that start alike differ."""
        if len(entries) == 2 and (first := self.episodes[0].signals) and (second := self.episodes[1].signals):
            self.start_alike = are_comparable(first, second)
            self.divergence = first_divergence(first, second)

    def close(self) -> None:
        self._opened.close()

    def pictures(
        self, frame: int, mode: ComparisonMode = ComparisonMode.SIDE_BY_SIDE, share: float = 0.5
    ) -> list[Frame]:
        """One for each episode, or one in all where two are merged. One that is over holds its last frame, dimmed."""
        return self._composed([source[at] for source, at in self._places(frame)], frame, mode, share)

    def approach(self, frame: int, mode: ComparisonMode, share: float) -> list[Frame] | None:
        """As `FrameSource.approach`. A difference has no stand-in, since that of other frames would mislead."""
        places = self._places(frame)
        near = [None if mode is ComparisonMode.DIFFERENCE else source.approach(at) for source, at in places]
        if all(each is None for each in near):
            return None
        held = [source[at] if each is None else each for each, (source, at) in zip(near, places, strict=True)]
        return self._composed(held, frame, mode, share)

    def _places(self, frame: int) -> list[tuple[FrameSource, int]]:
        return [(episode.frames, min(frame, len(episode.frames) - 1)) for episode in self.episodes]

    def _composed(self, held: list[Frame], frame: int, mode: ComparisonMode, share: float) -> list[Frame]:
        if mode is ComparisonMode.DIFFERENCE and len(held) == 2:
            return [difference(*held)]
        lengths = (len(episode.frames) for episode in self.episodes)
        shown = [each if frame < length else dimmed(each) for each, length in zip(held, lengths, strict=True)]
        return [blend(shown[0], shown[1], share)] if mode is ComparisonMode.BLEND and len(shown) == 2 else shown

    def statuses(self, frame: int) -> list[str]:
        """Where each episode stands."""
        return [_status(episode, frame) for episode in self.episodes]

    def prefetch(self, frame: int, heading: int) -> bool:
        """As `FrameSource.prefetch`."""
        sources = [episode.frames for episode in self.episodes if frame < len(episode.frames)]
        return bool([source for source in sources if source.prefetch(frame, heading)])


def export_comparison(
    entries: Sequence[ComparedEpisode],
    path: Path,
    progress: Progress,
    *,
    colours: Iterable[str],
    mode: ComparisonMode = ComparisonMode.SIDE_BY_SIDE,
    share: float = 0.5,
    frames: range | None = None,
) -> None:
    """As mp4 or GIF, by the suffix, with each episode's title, training step and frame number."""
    from ..formats.video.writing import video_writer

    if path.exists() and any(entry.video and path.samefile(entry.video.file) for entry in entries):
        raise InputError(f"{path} is one of the episodes: choose another name")
    labels = [(entry.title, colour) for entry, colour in zip(entries, colours, strict=True)]
    with closing(EpisodeComparison(entries)) as comparison:
        durations = comparison.durations
        wanted = [frame for frame in frames or range(len(durations)) if frame < len(durations)]
        with video_writer(path, 1 / float(np.mean(durations))) as writer:
            for frame in progress.over(wanted):
                pictures, statuses = comparison.pictures(frame, mode, share), comparison.statuses(frame)
                captions = [Caption(title, now, colour) for (title, colour), now in zip(labels, statuses, strict=True)]
                above_each = [[caption] for caption in captions] if len(pictures) > 1 else [captions]
                writer.add(tiled(pictures, above_each), float(durations[frame]))


def _status(episode: Episode, frame: int) -> str:
    last, signals = len(episode.frames) - 1, episode.signals
    parts = [f"Frame {frame}/{last}" if frame <= last else f"Ended at frame {last}"]
    if signals:
        if not signals.details.get(NO_REWARDS):
            parts.append(f"return {number_text(signals.returns[min(frame, last)], 4)}")
        chosen = signals.actions.get("")
        if frame < last and chosen is not None and chosen[frame].size == 1:
            action = chosen[frame].item()
            names = dict(enumerate(signals.action_names)) if isinstance(action, int) else {}
            parts.append(f"action {names.get(action) or number_text(action, 3)}")
    return " · ".join(parts)

"""Recorded episodes: opening one, naming it, and deciding which is on show."""

from dataclasses import dataclass

from ..base.errors import InputError, UnreadableError, describe
from ..base.numbers import number_text
from ..formats.own.rollout_file import is_inexact
from ..formats.signals_file import read_signals
from ..formats.video.opening import CACHE_BYTES, open_video
from ..formats.video.source import FrameSource
from ..runs import Run, Status, Video
from ..runs.signals import EpisodeSignals
from .alignment import Mark
from .whereabouts import place_text
from .workspace import Workspace


@dataclass(frozen=True, eq=False)
class Episode:
    video: Video
    frames: FrameSource
    signals: EpisodeSignals | None = None
    signals_problem: str = ""

    def close(self) -> None:
        self.frames.close()


def open_episode(video: Video, cache_bytes: int = CACHE_BYTES) -> Episode:
    """Close it after use. Signals that cannot be read, or that do not fit the frames, cost only themselves."""
    frames = open_video(video, cache_bytes=cache_bytes)
    if not video.signals_file:
        return Episode(video, frames)
    try:
        signals = read_signals(video.signals_file)
        if not _fits(signals, len(frames)):
            raise UnreadableError(f"{video.signals_file} does not have a step between each two of {len(frames)} frames")
    except (InputError, OSError) as error:
        return Episode(video, frames, signals_problem=describe(error))
    return Episode(video, frames, signals)


def _fits(signals: EpisodeSignals, frames: int) -> bool:
    per_step = [signals.rewards, signals.action_probabilities, *signals.actions.values()]
    per_frame = [signals.values, *signals.observations.values(), *signals.counters.values()]
    lengths = (per_step, frames - 1), (per_frame, frames)
    return all(array is None or array.shape[:1] == (length,) for arrays, length in lengths for array in arrays)


def episode_titles(run: Run) -> dict[Video, str]:
    several_tags = len({video.tag for video in run.videos}) > 1
    titles = {}
    for video in run.videos + run.superseded_videos:
        parts = [place_text(video)]
        if video.episode_return is not None:
            parts.append(f"return {number_text(video.episode_return, 4)}")
        if video.tag and (is_inexact(video) or (several_tags and video.step is not None)):
            parts.append(video.tag)
        if video.superseded:
            parts.insert(0, "Superseded")
        titles[video] = " · ".join(parts)
    return titles


class Programme:
    """The episode on show is the training cursor's. New ones take its place, unless the user has taken hold of it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.run: Run | None = None
        self.mark: Mark[Video] | None = None
        self.is_live = False
        """Whether the episode came on because the cursor follows a run that is still recording."""
        self.has_newer = False
        """Whether the cursor stopped following so that the user could keep this episode."""
        self._held = False
        self._fully_read = False
        workspace.cursor.changed.connect(self._let_go)

    @property
    def video(self) -> Video | None:
        return self.mark.item if self.mark else None

    def hold(self) -> None:
        if self.run and not self._held:
            self._held = True
            self._workspace.selection.make_current(self.run.id)

    def catch_up(self) -> None:
        workspace, before, shown = self._workspace, self.run, self.video
        self.run = run = workspace.current
        self.mark = mark = workspace.cursor.episode(run) if run else None
        if run and mark and mark.item != shown:
            following = workspace.cursor.moment is None
            is_new = bool(before and before.id == run.id and mark.item not in before.videos + before.superseded_videos)
            if self._held and is_new and shown and shown in run.videos + run.superseded_videos:
                workspace.cursor.choose(run, shown)
                self.mark, self.has_newer = workspace.cursor.episode(run), following
            else:
                self._let_go()
                self.is_live = following and (run.status == Status.RUNNING or (is_new and self._fully_read))
        self._fully_read = workspace.loading is None

    def _let_go(self) -> None:
        self._held = self.has_newer = False

"""Recorded episodes: opening one, and naming it."""

from dataclasses import dataclass

from ..base.errors import InputError, UnreadableError, describe
from ..base.numbers import number_text
from ..formats.rollscope.rollout_file import is_inexact
from ..formats.rollscope.signals_file import read_signals
from ..formats.video.opening import CACHE_BYTES, open_video
from ..formats.video.source import FrameSource
from ..runs import Run, Video
from ..runs.signals import EpisodeSignals
from .step_labels import place_text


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
            folder, _, rest = video.tag.partition("/")
            is_runs_name = rest and folder.startswith(run.path.name)  # as in `videos/<run>-eval/`
            parts.append(video.tag.removeprefix(run.path.name).lstrip("-/") if is_runs_name else video.tag)
        if video.superseded:
            parts.insert(0, "Superseded")
        titles[video] = " · ".join(parts)
    return titles

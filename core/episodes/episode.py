"""Recorded episodes: opening one, and naming it."""

from dataclasses import dataclass

from ..base.errors import InputError, UnreadableError, describe
from ..base.numbers import number_text
from ..formats.rollscope.rollout_file import is_inexact
from ..formats.rollscope.signals_file import read_signals
from ..formats.video.opening import CACHE_BYTES, open_video
from ..formats.video.source import FrameSource
from ..remote.fetching import fetch
from ..runs import Run, Video
from ..runs.signals import LAST_FRAME_REPEATS, EpisodeSignals
from .datasets.frames import DatasetFrames
from .kinds import Playable
from .step_labels import place_text


@dataclass(frozen=True, eq=False)
class Episode:
    video: Video
    frames: FrameSource
    signals: EpisodeSignals | None = None
    signals_problem: str = ""

    @property
    def has_pictures(self) -> bool:
        """If not, its frames are a drawing of its signals."""
        return not isinstance(self.frames, DatasetFrames) or bool(self.frames.cameras)

    def close(self) -> None:
        self.frames.close()


def open_episode(video: Video, cache_bytes: int = CACHE_BYTES) -> Episode:
    """Close it after use. Signals that cannot be read, or that do not fit the frames, cost only themselves."""
    if video.dataset_format:
        stored = DatasetFrames(video.dataset_format, video.file, video.step or 0)
        return Episode(video, stored, stored.signals, " ".join(stored.warnings))
    frames = open_video(video, cache_bytes=cache_bytes)
    if not video.signals_file:
        return Episode(video, frames)
    try:
        signals = read_signals(fetch(video.signals_file))
        if not _fits(signals, len(frames)):
            raise UnreadableError(f"{video.signals_file} does not have a step between each two of {len(frames)} frames")
    except (InputError, OSError) as error:
        return Episode(video, frames, signals_problem=describe(error))
    return Episode(video, frames, signals)


def _fits(signals: EpisodeSignals, frames: int) -> bool:
    per_step = [signals.rewards, signals.action_probabilities, signals.agent_probabilities, *signals.actions.values()]
    per_frame = [signals.values, signals.agent_values, *signals.observations.values(), *signals.counters.values()]
    lengths = (per_step, frames - 1), (per_frame, frames)
    return all(array is None or array.shape[:1] == (length,) for arrays, length in lengths for array in arrays)


def episode_titles(run: Run) -> dict[Playable, str]:
    """Of its videos."""
    several_tags = len({video.tag for video in run.videos}) > 1
    titles: dict[Playable, str] = {}
    for video in run.videos + run.superseded_videos:
        tag = ""
        if video.tag and (is_inexact(video) or (several_tags and video.step is not None)):
            folder, _, rest = video.tag.partition("/")
            is_runs_name = rest and folder.startswith(run.path.name)  # as in `videos/<run>-eval/`
            tag = video.tag.removeprefix(run.path.name).lstrip("-/") if is_runs_name else video.tag
        titles[video] = episode_title(video, tag)
    return titles


def episode_title(episode: Playable, tag: str = "") -> str:
    outcome = "" if episode.episode_return is None else f"return {number_text(episode.episode_return, 4)}"
    return " · ".join(filter(None, ("Superseded" * episode.superseded, place_text(episode), outcome, tag)))


def values_note(signals: EpisodeSignals | None) -> str:
    """Where the values and probabilities of a replayed training episode come from, or why it has none."""
    details = signals.details if signals else {}
    if details.get(LAST_FRAME_REPEATS):
        return "The dataset does not hold what the last action led to, so the last frame repeats the one before."
    if label := details.get("values_label"):
        return f"Values and probabilities are {label}, not the learner's own at the time."
    return f"No values or probabilities: {why}." if (why := details.get("no_values")) else ""

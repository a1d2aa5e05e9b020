"""Episodes as one picture a frame, which any browser steps through exactly."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from PIL import Image

from ..base.numbers import number_text
from ..base.progress import Progress
from ..episodes.bookmarks import read_bookmarks
from ..episodes.episode import open_episode
from ..episodes.kinds import kind_if_made_later
from ..formats.video.source import Frame
from ..runs import KeptEpisode, Run, Video
from ..runs.signals import NO_REWARDS

LONGEST_SIDE = 480
LOSSLESS_SIDE = 256
MOST_FRAMES = 2000
MOST_DEFAULT_CLIPS = 3


@dataclass(frozen=True)
class ReportClip:
    run: Run
    episode: Video | KeptEpisode


Render = Callable[[Run, KeptEpisode, Progress], Video]


def last_clips(runs: Sequence[Run]) -> list[ReportClip]:
    """The last video of each run that has one. What the run played itself goes before a rollout."""

    def lateness(video: Video) -> tuple[bool, float, int]:
        return not kind_if_made_later(video), video.env_step or 0, video.step or 0

    return [ReportClip(run, max(reversed(run.videos), key=lateness)) for run in runs if run.videos]


def clip_data(clip: ReportClip, video: Video, clean: Callable[[str], str], progress: Progress) -> Mapping[str, object]:
    """Only pixels are taken from the file, so none of its metadata comes along."""
    with closing(open_episode(video)) as episode:
        total = len(episode.frames)
        shown = range(min(total, MOST_FRAMES))
        pictures: dict[str, int] = {}
        order = [pictures.setdefault(_picture(episode.frames[at]), len(pictures)) for at in progress.over(shown)]
        durations = episode.frames.durations[: len(shown)].round(4).tolist()
    captions = [""] * len(shown)
    if episode.signals and not episode.signals.details.get(NO_REWARDS):
        rewards = episode.signals.rewards
        so_far = zip(rewards[: len(shown) - 1], rewards.cumsum(), strict=False)
        captions[1:] = [f"reward {number_text(reward, 4)} · return {number_text(sum_, 5)}" for reward, sum_ in so_far]
    bookmarks = read_bookmarks(clip.run.id, clip.episode, clip.run.aliases)
    marks = [(frame, clean(note)) for frame, note in bookmarks.items() if frame in shown]
    frames = {"pictures": list(pictures), "order": order, "durations": durations, "total": total}
    return frames | {"captions": captions, "bookmarks": marks}


def _picture(frame: Frame) -> str:
    image, file = Image.fromarray(frame), io.BytesIO()
    is_small = max(image.size) <= LOSSLESS_SIDE
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "WEBP", lossless=is_small, quality=20 if is_small else 75, method=1)
    return base64.b64encode(file.getvalue()).decode()

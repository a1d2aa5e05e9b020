"""What the name and place of a loose video or checkpoint say about it."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..runs import StepUnit
from .mlflow.folders import artifacts_above
from .reader import Folder

_NUMBER = r"(?P<step>[0-9]{1,18})"
_RECORDERS_NAMES = (
    # Stable-Baselines3 counts its recorder's vector steps, which may be those of any environment.
    (rf"(?P<tag>.*)-step-{_NUMBER}-to-step-[0-9]+", None),
    (rf"(?P<tag>.*)-episode-{_NUMBER}", StepUnit.EPISODE),  # gymnasium
    (rf"(?P<tag>.*)-step-{_NUMBER}", StepUnit.ENV_STEP),
)
_VIDEO_NAMES = (
    *_RECORDERS_NAMES,
    (rf"(?P<tag>(?:.*/)?openaigym\.video\..*)\.video{_NUMBER}", StepUnit.EPISODE),  # gym's Monitor
    (rf"(?P<tag>.+)_{_NUMBER}_[0-9a-f]{{20}}", None),  # W&B
    # TorchRL's step may count the recorder's dumps.
    (rf"(?P<tag>.+)_{_NUMBER}(?:\.0)?", None),
    (rf"(?P<tag>.+-|.*(?:episode|step)){_NUMBER}", None),
)
_ARTIFACT_NAMES = (*_RECORDERS_NAMES, (rf"(?P<tag>.+)_step_{_NUMBER}", None))
_BARE_NUMBER = re.compile(r"[0-9]{1,9}")
"""A longer one is a time."""
_FOLDERS_BY_FRAME = frozenset({"eval_video", "train_video"})  # DrQ-v2 and its descendants
_LOGGERS_FOLDERS = frozenset({"scalars", "texts"})
_DEEPEST_TAG = 6

_CHECKPOINT_NAMES = (
    (rf"(?<![a-z])(?:timesteps?|env_?steps?|frames?)[-_= ]?{_NUMBER}", StepUnit.ENV_STEP),
    (rf"(?<![a-z])steps?[-_= ]?{_NUMBER}", None),
    (rf"(?<![0-9.]){_NUMBER}[-_ ]?(?:time)?steps?(?![a-z])", None),
    (rf"(?<![a-z])(?:iteration|iter|itr|update)[-_= ]?{_NUMBER}", StepUnit.ITERATION),
    (rf"(?<![a-z])episode[-_= ]?{_NUMBER}", StepUnit.EPISODE),
    (rf"(?<![a-z])(?:epoch|ep|model|checkpoint|ckpt)[-_= ]?{_NUMBER}(?![a-z0-9]|\.[0-9])", None),
    # A number that stands alone: not the 3 of "td3", nor part of "0.42".
    (rf"(?<![a-z0-9.]){_NUMBER}(?![a-z0-9]|\.[0-9])", None),
)
_NO_STEPS = re.compile(
    r"(?<![a-z])(?:seed|fold|rank|run|version|v)[-_= ]?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}[-_t0-9]*|[0-9]+-of-[0-9]+"
    # A score, as in "best_reward_312", but not "best_reward_1000_steps".
    r"|(?<![a-z])(?:rew|reward|ret|return|score|loss|acc|accuracy|success|lr)s?[-_= ]*[0-9]++"
    r"(?![-_ ]?(?:time)?steps?(?![-_= ]?[0-9]))"
)


class VideoName(NamedTuple):
    tag: str
    step: int | None
    step_unit: StepUnit | None


def video_name(file: Path, folder: Folder) -> VideoName:
    """A `/` in a logger's tag makes folders under `videos`."""
    videos = _videos_folder(folder)
    name = (file.relative_to(videos) if videos else Path(file.name)).with_suffix("").as_posix()
    for pattern, unit in _ARTIFACT_NAMES if artifacts_above(folder) else _VIDEO_NAMES:
        if found := re.fullmatch(pattern, name, re.DOTALL):
            return VideoName(found["tag"].removesuffix("-"), int(found["step"]), unit)
    if _BARE_NUMBER.fullmatch(file.stem):
        unit = StepUnit.ENV_STEP if file.parent.name in _FOLDERS_BY_FRAME else None
        return VideoName(name.rpartition("/")[0] or file.parent.name, int(file.stem), unit)
    return VideoName(name, None, None)


def checkpoint_step(name: str) -> tuple[int | None, StepUnit | None]:
    telling = _NO_STEPS.sub("_", name.lower())
    for pattern, unit in _CHECKPOINT_NAMES:
        if found := re.search(pattern, telling):
            return int(found["step"]), unit
    return None, None


def home_of(folder: Folder) -> Path:
    """Where to look for the run of a file in this folder. Folders that a tag made are no runs."""
    if artifacts := artifacts_above(folder):
        return artifacts.parent
    videos = _videos_folder(folder)
    is_loggers = videos and any(
        above.path == videos.parent and _LOGGERS_FOLDERS & above.subfolders for above in folder.ancestry()
    )
    return videos if videos and is_loggers else folder.path


def is_under_videos(folder: Folder) -> bool:
    return _videos_folder(folder) is not None


def _videos_folder(folder: Folder) -> Path | None:
    return next((above.path for above in islice(folder.ancestry(), _DEEPEST_TAG) if above.path.name == "videos"), None)

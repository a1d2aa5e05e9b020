"""A dataset or replay buffer: episodes that are stored whole, and read when they are wanted."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .items import Video
from .steps import StepUnit

DATASET_TAG = "dataset"


@dataclass(frozen=True)
class EpisodeDataset:
    format: str
    path: Path
    numbers: Sequence[int]
    """Of its episodes, rising, as its own library knows them."""
    modified_ns: int = 0

    def video(self, number: int) -> Video:
        """Names an episode for all that plays one. Its size is known only once it is opened."""
        return Video(self.path, DATASET_TAG, number, StepUnit.EPISODE, 0, 0, 0, dataset_format=self.format)

    def position_of(self, video: object) -> int | None:
        if not (isinstance(video, Video) and video.file == self.path and video.step is not None):
            return None
        at = bisect_left(self.numbers, video.step)
        return at if video.step in self.numbers[at : at + 1] else None

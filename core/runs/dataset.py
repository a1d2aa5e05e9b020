"""A dataset or replay buffer: episodes that are stored whole, and read when they are wanted."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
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
    keys: Sequence[int] = field(hash=False)
    """What marks and bookmarks hang on. Each stays with its episode when the others change."""
    modified_ns: int = 0

    def video(self, number: int) -> Video:
        """Names an episode for all that plays one. Its size is known only once it is opened."""
        told = self.path, DATASET_TAG, number, StepUnit.EPISODE, 0, 0, 0
        return Video(*told, dataset_format=self.format, dataset_key=self.key_of(number))

    def key_of(self, number: int) -> int | None:
        return None if (at := self._position(number)) is None else self.keys[at]

    def position_of(self, video: object) -> int | None:
        if not (isinstance(video, Video) and video.file == self.path and video.step is not None):
            return None
        return self._position(video.step)

    def _position(self, number: int) -> int | None:
        at = bisect_left(self.numbers, number)
        return at if number in self.numbers[at : at + 1] else None

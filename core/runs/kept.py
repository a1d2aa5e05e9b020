"""Training episodes of which an episode log holds what repeats them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .series import Floats, Ints

TRAIN_TAG = "train"


@dataclass(frozen=True)
class KeptEpisode:
    """Names one. It stays equal while its run grows."""

    file: Path
    offset: int
    """Of its record in `file`."""
    step: int
    """At which it ended, in the run's environment steps."""
    length: int
    episode_return: float
    superseded: bool = False


@dataclass(frozen=True, eq=False)
class KeptEpisodes:
    """Some of those in one log, as columns. A run gains another such batch whenever the log has grown."""

    file: Path
    offsets: Ints
    steps: Ints
    lengths: Ints
    returns: Floats
    terminated: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.offsets)

"""Training episodes of which an episode log holds what repeats them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .items import Problem
from .series import Floats, Ints
from .steps import StepUnit

TRAIN_TAG, EVAL_TAG = "train", "eval"
EVALUATION = "evaluation"
"""A column of a run's episodes: 1 for those that a recorder kept of an evaluation, else NaN."""

DOES_NOT_REPEAT = "the environment does not repeat an episode from its start and its actions"
"""Begins the problem by which a run says so."""


@dataclass(frozen=True)
class KeptEpisode:
    """Names one. It stays equal while its run grows."""

    file: Path
    offset: int
    """Of its record in `file`."""
    step: int
    """At which it ended, in the run's environment steps."""
    length: int
    episode_return: float = field(compare=False)
    """Not compared, since a NaN would make the episode differ from itself."""
    superseded: bool = False
    evaluation: bool = False

    @property
    def step_unit(self) -> StepUnit:
        """What `step` counts."""
        return StepUnit.ENV_STEP


@dataclass(frozen=True, eq=False)
class KeptEpisodes:
    """Some of those in one log, as columns."""

    file: Path
    offsets: Ints
    steps: Ints
    lengths: Ints
    returns: Floats
    terminated: NDArray[np.bool_]
    superseded: NDArray[np.bool_]
    evaluation: bool = False
    repeats: bool = True
    """False where the recorder found that the environment does not."""

    def __len__(self) -> int:
        return len(self.offsets)


def why_not_kept(problems: Iterable[Problem]) -> str:
    """For an episode that cannot be played, of a run with these problems."""
    told = (problem.message for problem in problems if DOES_NOT_REPEAT in problem.message)
    return next(
        told, "its run kept neither its frames nor its actions. In your own loop, rs.EpisodeRecorder keeps them"
    )

"""A run's episodes for scripts and commands."""

import warnings

from ..base.errors import InputError
from ..base.progress import Progress
from ..episodes.sources import EpisodeFinder
from ..runs import Run
from ..runs.text_episode import has_text_episodes
from .dataset_list import DatasetEpisodeList
from .episode_list import EpisodeList


def episodes(run: Run, *, superseded: bool = False) -> EpisodeList:
    """Every episode that a run tells of: those of its training, and its recorded ones.

    :param run: One of those that `load` gave.
    :param superseded: Whether to list, after the others, those that a resume went back over.
    """
    if not isinstance(run, Run):
        raise InputError(f"episodes() takes one of the runs that load() gives, not a {type(run).__name__}")
    if run.dataset:
        return DatasetEpisodeList(run, run.dataset)
    table = EpisodeFinder().episodes(run, None, Progress())
    if table.problem and has_text_episodes(run):
        warnings.warn(table.problem, stacklevel=2)
    return EpisodeList(run, table, superseded)

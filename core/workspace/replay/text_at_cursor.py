"""Which text episode the training cursor leads to."""

import numpy as np

from ...episodes.kinds import EpisodeKind, kind_text
from ...episodes.text.table import TextEpisodes
from ...runs.text_episode import TextEpisode


def chosen_text(texts: TextEpisodes, key: str) -> TextEpisode | None:
    """By its `item_key`."""
    file, _, offset = key.rpartition("@")
    at = texts.position_of(file, int(offset[:18])) if offset.isdecimal() else None
    return None if at is None else texts.episode(at)


def text_near(texts: TextEpisodes, step: float | None, wanted: EpisodeKind | None) -> tuple[TextEpisode, str]:
    """The median of the nearest step, or with None of the last, and a remark that says so."""
    wants_evaluation = wanted is EpisodeKind.EVALUATION
    timeline = texts.timeline(wants_evaluation) or texts.timeline(not wants_evaluation)
    if not timeline:
        return texts.episode(0), ""
    positions = timeline.nearest(step)
    episode = texts.episode(texts.median_of(positions))
    kind = EpisodeKind.EVALUATION if episode.evaluation else EpisodeKind.TRAINING
    remarks = [f"No {kind_text(wanted)} was logged in this run."] * (wanted not in (None, kind))
    if len(positions) > 1:
        which = "first" if np.isnan(texts.merits[positions]).all() else "median"
        remarks.append(f"Shown is the {which} of this step's {len(positions):,}.")
    return episode, " ".join(remarks)


def text_beside(texts: TextEpisodes, episode: TextEpisode, direction: int) -> TextEpisode | None:
    """Of its kind, in the order of steps. Without steps, in that of the files."""
    if (at := texts.position_of(str(episode.file), episode.offset)) is None:
        return None
    if np.isnan(step := texts.steps[at]):
        found = at + direction if 0 <= at + direction < len(texts) else None
    else:
        found = texts.timeline(episode.evaluation).beside(at, step, direction)
    return None if found is None else texts.episode(found)

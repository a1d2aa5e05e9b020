"""Whether an episode is of training, of an evaluation, a rollout or a what-if."""

from enum import StrEnum

from ..formats.rollscope.rollout_file import INEXACT
from ..ingest.placing.placer import ITS_EPISODE, films_evaluation
from ..runs import KeptEpisode, Run, Video
from ..runs.kept import TRAIN_TAG
from ..runs.meanings import stacks_of
from ..runs.tags import is_evaluation
from ..runs.text_episode import TextEpisode

StoredEpisode = KeptEpisode | TextEpisode
"""One that is found by its place in a file, and lies at the step that was stored with it."""
Playable = Video | StoredEpisode


class EpisodeKind(StrEnum):
    TRAINING = "training"
    EVALUATION = "evaluation"
    ROLLOUT = "rollout"
    WHAT_IF = "what-if"
    DATASET = "dataset episode"


def kind_of(run: Run, episode: Playable) -> EpisodeKind | None:
    """None where nothing in the run's folder says."""
    if isinstance(episode, StoredEpisode):
        return EpisodeKind.EVALUATION if episode.evaluation else EpisodeKind.TRAINING
    if episode.dataset_format:
        return EpisodeKind.DATASET
    if episode.tag == TRAIN_TAG:
        return EpisodeKind.TRAINING
    if kind := kind_if_made_later(episode):
        return kind
    tag = (episode.tag or "").removeprefix(f"{INEXACT} ")
    was_logged_by_tag = episode.signals_file or episode.byte_range
    if is_evaluation(tag) if was_logged_by_tag else films_evaluation(run, episode):
        return EpisodeKind.EVALUATION
    return EpisodeKind.TRAINING if episode.placement and episode.placement.reason == ITS_EPISODE else None


def kind_if_made_later(video: Video) -> EpisodeKind | None:
    """Of a rollout or a what-if, which the run itself never played."""
    tag = (video.tag or "").removeprefix(f"{INEXACT} ")
    return EpisodeKind(tag) if video.signals_file and tag in (EpisodeKind.ROLLOUT, EpisodeKind.WHAT_IF) else None


def kind_of_curve(run: Run, tag: str) -> EpisodeKind:
    evaluates = is_evaluation(tag) or any(tag in stack.evaluation_returns for stack in stacks_of(run))
    return EpisodeKind.EVALUATION if evaluates else EpisodeKind.TRAINING


def kind_text(kind: EpisodeKind | None) -> str:
    """A noun for one such episode."""
    return "training episode" if kind is EpisodeKind.TRAINING else kind.value if kind else "video"

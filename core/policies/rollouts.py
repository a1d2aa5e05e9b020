"""Plays episodes into a rollout's folder."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from ..base.files import DRAFT_PREFIX, remove_drafts, remove_whole
from ..base.home import data_folder
from ..base.progress import Progress
from ..envs.frames import frames_per_second
from ..formats.rollscope.documents import write_document
from ..formats.rollscope.rollout_file import EPISODE_PREFIX, ROLLOUT_FILE, PlayedEpisode, RolloutRecord
from ..formats.rollscope.signals_file import write_signals
from ..formats.video.source import Frame
from ..formats.video.writing import video_writer
from ..ingest.rollout_store import new_store_folder
from ..recording.run_folder import check_new_folder
from ..runs import Video
from ..training.jobs.recipes import whole_number
from .running import perform
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from ..training.algorithms.episodes.playing import LiveEpisode
    from .agent import Agent

LARGEST_SEED = 2**32 - 1
ABANDONED_AFTER_S = 24 * 3600
"""Without a write. Another window may be in the middle of a long episode."""

Written = tuple[PlayedEpisode, list[str]]
"""An episode and its warnings."""
Recorder = Callable[[Path, "Agent", Progress], list[Written]]


@dataclass(frozen=True)
class Rollout:
    folder: Path
    videos: list[Video]
    warnings: list[str]
    inexact: bool


def roll_out(
    policy: SavedPolicy,
    episodes: int = 1,
    seed: int = 0,
    *,
    greedy: bool = True,
    out: Path | None = None,
    progress: Progress | None = None,
) -> Rollout:
    """Plays episodes, and records their frames and signals.

    :param policy: What plays.
    :param episodes: How many.
    :param seed: Episode k plays `seed + k`.
    :param greedy: Whether it takes the likeliest actions, or samples them.
    :param out: A new folder. Without it, they go to Rollscope's own, and show under their run.
    :param progress: Hears how far it is, and may cancel it.
    """
    first = whole_number("seed", seed, 0)
    seeds = range(first, first + whole_number("episodes", episodes, 1))
    if seed > LARGEST_SEED:
        raise InputError(f"seed must be at most {LARGEST_SEED}, not {seed}")
    return record(policy, partial(_play, seeds, greedy), "rollout", out, progress or Progress())


def before_and_after(
    policies: Sequence[SavedPolicy], seed: int, *, greedy: bool = True, progress: Progress | None = None
) -> list[Rollout]:
    """One episode of each policy.

    :param policies: What plays.
    :param seed: The same for all.
    :param greedy: Whether they take the likeliest actions, or sample them.
    :param progress: Hears how far it is, and may cancel it.
    """
    for policy in policies:  # or the first would be played for nothing
        policy.check_allowed(policy.mismatches)
    parts = [_ProgressPart(progress or Progress(), number, len(policies)) for number in range(len(policies))]
    return [roll_out(each, 1, seed, greedy=greedy, progress=part) for each, part in zip(policies, parts, strict=True)]


def record(policy: SavedPolicy, recorder: Recorder, tag: str, out: Path | None, progress: Progress) -> Rollout:
    """A rollout that fails or is cancelled leaves nothing."""
    policy.check_env_is_known()
    folder = out.expanduser().resolve() if out else new_store_folder()
    check_new_folder(folder)
    _remove_abandoned(data_folder("rollouts"))
    was_there = folder.exists()
    try:
        made = perform(policy, partial(_recorded, recorder, folder, tag), progress)
        write_document(folder / ROLLOUT_FILE, made)
    except BaseException:
        with suppress(OSError):
            remove_drafts(folder)
            for file in folder.glob(f"{EPISODE_PREFIX}*"):
                file.unlink()
            if not was_there:
                folder.rmdir()
        raise
    return Rollout(folder, made.videos(folder), made.warnings, made.inexact)


def _recorded(recorder: Recorder, folder: Path, tag: str, agent: "Agent", progress: Progress) -> RolloutRecord:
    episodes, policy = recorder(folder, agent, progress), agent.saved
    return RolloutRecord(
        checkpoint=str(policy.checkpoint),
        run_id=policy.run_id,
        step=policy.step,
        step_unit=policy.step_unit,
        tag=tag,
        warnings=list(dict.fromkeys(warning for _, warnings in episodes for warning in warnings)),
        inexact=bool(agent.mismatches),
        episodes=[played for played, _ in episodes],
    )


def _remove_abandoned(store: Path) -> None:
    """What killed rollouts left: they have no `rollout.json`, so nothing lists them."""
    for folder in store.glob("*"):
        with suppress(OSError):
            if not (folder / ROLLOUT_FILE).exists():
                files = list(folder.iterdir())
                is_ours = all(file.name.startswith((EPISODE_PREFIX, DRAFT_PREFIX)) for file in files)
                if is_ours and time.time() - max(each.stat().st_mtime for each in (folder, *files)) > ABANDONED_AFTER_S:
                    remove_whole(folder)


def write_episode(folder: Path, number: int, episode: "LiveEpisode", frames: Iterable[Frame]) -> Written:
    """`frames` are the episode's, which is played as they are taken."""
    file, fps = folder / f"{EPISODE_PREFIX}{number:03d}.mp4", frames_per_second(episode.env)
    with video_writer(file, fps) as writer:
        for frame in frames:
            writer.add(frame)
    signals = episode.signals()
    write_signals(file.with_suffix(".npz"), signals)
    played = PlayedEpisode(
        file=file.name,
        signals_file=f"{file.stem}.npz",
        seed=episode.seed,
        episode_return=float(signals.returns[-1]),
        frames=signals.steps + 1,
        height=frame.shape[0],
        width=frame.shape[1],
        fps=fps,
    )
    return played, signals.details["warnings"]


def reporting(episode: "LiveEpisode", progress: Progress, number: int = 0, count: int = 1) -> Iterable[Frame]:
    """The frames of one of several episodes, each of which is taken to last as long as it may."""
    from ..envs.limits import step_limit

    limit = step_limit(episode.env, episode.max_steps)
    for step, frame in enumerate(episode.frames()):
        progress.report(number + step / limit, count)
        yield frame


def _play(seeds: range, greedy: bool, folder: Path, agent: "Agent", progress: Progress) -> list[Written]:
    played = []
    with closing(agent.make_env()) as env:
        for number, seed in enumerate(seeds):
            episode = agent.episode(env, seed, {}, greedy=greedy)
            played.append(write_episode(folder, number, episode, reporting(episode, progress, number, len(seeds))))
    return played


class _ProgressPart(Progress):
    """One of several equal parts of a piece of work."""

    def __init__(self, whole: Progress, number: int, count: int) -> None:
        super().__init__(lambda done, total: whole.report(number + done / total, count))
        self._whole = whole

    def check(self) -> None:
        self._whole.check()

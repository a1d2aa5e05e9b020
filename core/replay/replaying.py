"""From a kept episode to a video with signals, which opens like any recorded one."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..base.errors import InputError
from ..base.progress import Progress
from ..envs.making import Env
from ..runs import KeptEpisode, Run, StepUnit, Video
from ..runs.kept import EVAL_TAG, TRAIN_TAG
from ..runs.placement import PlacedBy, Placement
from ..training.jobs.trust import Consent
from .cache import SIGNALS_FILE, VIDEO_FILE, entry_for, store_result, stored_result
from .origin import EnvOrigin
from .repeating import OnFrame, Repeated, Repetition


def replay_episode(
    run: Run,
    kept: KeptEpisode,
    consent: Consent | None = None,
    progress: Progress | None = None,
    *,
    on_first_frame: OnFrame | None = None,
    values: bool = True,
    trusts_checkpoint: bool = False,
    env: Callable[..., Env] | None = None,
) -> Video:
    """Plays it, unless it is in the cache. Raises `UntrustedCodeError`, `ReplayDiffersError` or another `InputError`.

    `on_first_frame` is called once the first observation has proved to be the original's, before the rest is played.
    `values` adds those of the nearest checkpoint, which is unpickled only with `trusts_checkpoint`.
    """
    progress, origin = progress or Progress(), EnvOrigin.of(kept.file, consent or Consent(), env)
    entry = entry_for(kept)
    if not (result := stored_result(entry)):
        try:
            result = Repetition(kept, origin, entry / VIDEO_FILE, entry / SIGNALS_FILE).run(progress, on_first_frame)
        except BaseException:
            with suppress(OSError):
                entry.rmdir()
            raise
        store_result(entry, result)
    signals_file = entry / SIGNALS_FILE
    if values:
        from .values import with_values

        signals_file = with_values(run, kept, origin, signals_file, trusts_checkpoint, progress)
    return _video(kept, result, signals_file)


def cached_replay(run: Run, kept: KeptEpisode) -> Video | None:
    """Without values. It reads the disk, and runs nothing."""
    with suppress(InputError, OSError):
        if result := stored_result(entry := entry_for(kept)):
            return _video(kept, result, entry / SIGNALS_FILE)
    return None


def outside_code_of(run: Run, kept: KeptEpisode, consent: Consent | None = None) -> list[str]:
    """What making its environment would run that the user has not allowed, in words."""
    return EnvOrigin.of(kept.file, consent or Consent()).outside_code()


def _video(kept: KeptEpisode, result: Repeated, signals_file: Path) -> Video:
    return Video(
        signals_file.with_name(VIDEO_FILE),
        EVAL_TAG if kept.evaluation else TRAIN_TAG,
        kept.step,
        StepUnit.ENV_STEP,
        result.length + 1,
        result.height,
        result.width,
        result.fps,
        signals_file=signals_file,
        episode_return=result.episode_return,
        superseded=kept.superseded,
        placement=Placement(kept.step, StepUnit.ENV_STEP, PlacedBy.LOG, "the step at which it ended"),
    )

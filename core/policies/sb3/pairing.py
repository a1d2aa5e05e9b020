"""Evidence of whether one saved `VecNormalize` and one model zip belong together."""

import re
from contextlib import suppress
from pathlib import Path

from .state import Batch, ModelState, Statistics, angles, distance, leave_circle

TOLERANCE = 1e-5
_OF_A_CHECKPOINT = re.compile(r"(.*)_vecnormalize(_[0-9]+_steps)\.pkl")


def checkpoint_of(normalizer: Path) -> Path:
    """The zip that `CheckpointCallback` would have saved with it."""
    return normalizer.with_name(_OF_A_CHECKPOINT.sub(r"\1\2.zip", normalizer.name))


def saved_with(model: Path, kind: str) -> Path:
    """The file that `CheckpointCallback` would have saved with it, of "vecnormalize" or "replay_buffer"."""
    return model.with_name(re.sub(r"(_[0-9]+_steps)?$", rf"_{kind}\1.pkl", model.stem, count=1))


def normalizer_beside(model: Path) -> Path:
    return saved_with(model, "vecnormalize")


def verified(model: ModelState, saved: Statistics) -> bool | None:
    """Whether the statistics turn the last raw observation into the one that the model saw. None if that is lost."""
    seen, raw = model.last_observations()
    if not model.is_off_policy:
        raw = saved.last_raw
    if not (seen and raw) or model.is_ars:
        return None
    if min(distance(each.normalized(raw), seen) for each in (saved, saved.a_step_earlier())) <= TOLERANCE:
        return True
    if model.is_off_policy and model.is_between_steps:
        return False
    # A frozen one has the last observation of an evaluation.
    return False if (model.is_off_policy or model.is_between_steps) and not saved.is_frozen else None


def last_transition(model: ModelState, saved: Statistics) -> tuple[Batch, Batch]:
    """Raw, if a callback saved both at one step: the model's last observation, and the next one."""
    return saved.a_step_earlier().unnormalized(model.last_observations()[0]), saved.last_raw


def is_one_step_on(model: ModelState, saved: Statistics) -> bool:
    """Whether, if it is the model's own, `last_transition` is one."""
    if saved.is_frozen or model.is_ars or model.is_between_steps:
        return False
    before, after = last_transition(model, saved)
    return bool(before) and all(key in after and after[key].shape == part.shape for key, part in before.items())


def is_left_over(model: ModelState, saved: Statistics) -> bool:
    """Whether statistics that cannot be verified are shown to be of an earlier training in the same folder."""
    if not saved.moments or verified(model, saved):
        return False
    with suppress(OSError):
        # Either alone could mislead: a copy may reorder the files, and a file server has another clock.
        if saved.file.stat().st_mtime < min(model.started_at or 0, model.file.stat().st_mtime) and not saved.is_frozen:
            return True
    is_of_its_step = saved.step == model.step or checkpoint_of(saved.file) == model.file
    if model.is_off_policy or not (is_of_its_step and is_one_step_on(model, saved)):
        return False
    before, after = last_transition(model, saved)
    return any((places := angles(after[key])) and leave_circle(part, places) for key, part in before.items())

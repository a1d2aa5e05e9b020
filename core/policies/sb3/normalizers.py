"""Which saved `VecNormalize`, if any, a Stable-Baselines3 model was given its observations by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...formats.checkpoints.sniffing import may_be_checkpoint
from ..mismatches import Mismatch
from .pairing import checkpoint_of, is_left_over, is_one_step_on, normalizer_beside, verified
from .state import Batch, ModelState, Statistics, angles, distance

_NAMED = re.compile(r"vec_?norm|normali[sz]", re.IGNORECASE)
_HEAD_BYTES = 200
_MOST_SIBLINGS = 10
_WITHOUT = "it plays without the VecNormalize that it was trained with"
_PERHAPS_WITHOUT = "it plays without VecNormalize, though it may have been trained with one"
_HINT = "Give its own with --normalizer (CheckpointCallback saves them with save_vecnormalize=True)"


class NormalizerChoice(NamedTuple):
    file: Path | None
    mismatch: Mismatch | None = None
    is_unsure: bool = False
    """Whether only its environment can tell that it needs none, or that this one is its own."""
    is_given: bool = False
    """Whether the user has said that it needs none, which settles a doubt."""


@dataclass(frozen=True)
class Normalizers:
    """Those around one model. For one question only: it keeps what it has read."""

    model: ModelState
    folders: Sequence[Path]
    configured: bool | None
    """Whether the run's settings normalise observations, where it has any."""

    def best(self) -> NormalizerChoice:
        """The model's own. Failing that the nearest in steps, which plays only if the user allows it."""
        if self._was_normalized is False:
            return NormalizerChoice(self._of_rewards())
        if self._namesake and self._is_own(self._namesake):
            return self._own_choice(self._namesake)
        if own := next(filter(self._is_own, self._found), None):
            return self._own_choice(own)
        if not (self._was_normalized or self._seems_normalized()):
            if lacking := " and ".join(self.model.lacking_evidence):
                return NormalizerChoice(None, doubtful_normalizer(self.model.file, f"it lacks {lacking}"))
            return NormalizerChoice(None, is_unsure=self.model.is_off_policy)
        of_this_training = [each for each in self._found if not self._is_of_another_training(each)]
        step, name = self.model.step or 0, self.model.file.name
        nearest = min(of_this_training, key=lambda each: abs((each.step or 0) - step), default=None)
        if nearest and not nearest.moments and not self._has_neighbours:  # its step makes no difference
            return NormalizerChoice(nearest.file)
        refusal = f"{name} was trained with VecNormalize, whose statistics of step {step:,} are not beside it"
        if other := nearest or next(iter(self._found), None):
            refusal += f": {other.file.name} holds those of {self._origin(other)}"
        return NormalizerChoice(
            nearest.file if nearest else None, Mismatch(self._label(nearest), f"{refusal}. {_HINT}")
        )

    def given(self, file: Path | None) -> NormalizerChoice:
        """One that the user has chosen, or their choice of none."""
        if file is None:
            best = self.best()
            if not best.file and (not best.mismatch or best.mismatch.label == _PERHAPS_WITHOUT):
                return best._replace(mismatch=None, is_given=True)
            needs_one = Statistics.read(best.file).moments if best.file else best.mismatch
            return NormalizerChoice(None, Mismatch(_WITHOUT)) if needs_one else best
        saved = Statistics.read(file)
        if self._was_normalized is False:
            label = f"it plays with the VecNormalize in {file.name}, but was trained with raw observations"
            return NormalizerChoice(file, Mismatch(label) if saved.moments else None)
        is_exact = self._is_own(saved, is_given=True) or self.best()[:2] == (file, None)
        return NormalizerChoice(file, None if is_exact else Mismatch(self._label(saved)))

    def _own_choice(self, saved: Statistics) -> NormalizerChoice:
        is_unsure = (
            not self.model.is_off_policy and not verified(self.model, saved) and is_one_step_on(self.model, saved)
        )
        return NormalizerChoice(saved.file, is_unsure=is_unsure)

    def _of_rewards(self) -> Path | None:
        """One that leaves observations alone still tells the scale of the values."""
        seen, raw = self.model.last_observations()
        has_one = distance(raw, seen) == 0 if self.model.is_off_policy else bool(raw)
        return next((each.file for each in self._found if not each.moments), None) if has_one else None

    def _label(self, saved: Statistics | None) -> str:
        if saved is None:
            return _WITHOUT
        return f"it plays with the VecNormalize statistics of {self._origin(saved)} ({saved.file.name}), not its own"

    def _origin(self, saved: Statistics) -> str:
        if self._is_of_another_training(saved):
            return "another training"
        if saved.step is None or saved.step == self.model.step:
            return "another training or step"
        return f"step {saved.step:,}"

    def _is_own(self, saved: Statistics, is_given: bool = False) -> bool:
        model = self.model
        is_named_so = checkpoint_of(saved.file).name == model.file.name
        if is_left_over(model, saved):
            return False
        # Only an off-policy model can be verified when a callback has saved it.
        if is_named_so and not model.is_off_policy and saved.file.parent == model.file.parent:
            return True
        if (verdict := verified(model, saved)) is not None:
            return verdict
        # ARS's workers count no steps in it, so there it can only be the last one saved.
        is_last = model.is_ars and saved.step is None and (model.progress or 0) >= 1
        if not (is_named_so or is_last or saved.step == model.step) or self._is_of_another_training(saved):
            return False
        rivals = (other for other in self._others if other.step == model.step and other.training != model.training)
        return is_given or model.file.stem in saved.file.stem or not any(rivals)

    def _is_of_another_training(self, saved: Statistics) -> bool:
        if is_left_over(self.model, saved):
            return True
        namesake = checkpoint_of(saved.file)
        owners = [other for other in self._others if other.file == namesake or verified(other, saved)]
        return bool(owners) and all(owner.training != self.model.training for owner in owners)

    @cached_property
    def _was_normalized(self) -> bool | None:
        """Whether its observations were, as far as the zip and the run's settings tell."""
        seen, raw = self.model.last_observations()
        if seen and all(part.dtype.kind != "f" for part in seen.values()):
            return False
        if not seen and raw and all(_cannot_be_normalized(key, part, self.model) for key, part in raw.items()):
            return False
        if self.model.is_off_policy:
            told = _was_normalized_off_policy(self.model, seen, raw) if seen and raw else None
            if told is None and self.configured is None and not self._namesake:
                return (
                    any(_was_normalized_off_policy(each, *each.last_observations()) for each in self._siblings) or None
                )
            return self.configured if told is None else told
        if self.model.lacking_evidence:
            return self.configured
        if self.model.settings["_last_original_obs"] is None:  # only VecNormalize sets it
            return False if seen or self.model.step else self.configured
        # It is the training's first observation, so it differs from the last even where only rewards are normalised.
        return self.configured is not False

    def _seems_normalized(self) -> bool:
        """Where the zip does not tell: do statistics in its folders bring its two observations closer together?"""
        seen, raw = self.model.last_observations()
        if not (seen and raw):
            return any(not self._is_of_another_training(each) for each in self._found)
        return any(distance(each.normalized(raw), seen) < distance(raw, seen) for each in self._found if each.moments)

    @property
    def _siblings(self) -> Iterator[ModelState]:
        """Some other checkpoints of its training."""
        return islice((other for other in self._others if other.training == self.model.training), _MOST_SIBLINGS)

    @property
    def _has_neighbours(self) -> bool:
        return any(other.training != self.model.training for other in self._others)

    @cached_property
    def _namesake(self) -> Statistics | None:
        """Looked at first, since a run may have thousands."""
        with suppress(InputError, OSError):
            return Statistics.read(normalizer_beside(self.model.file))
        return None

    @cached_property
    def _found(self) -> list[Statistics]:
        found = []
        for file in self._files("*.pkl"):
            with suppress(InputError, OSError), file.open("rb") as opened:
                if b"VecNormalize" in opened.read(_HEAD_BYTES) or _NAMED.search(file.name):
                    found.append(Statistics.read(file))
        return found

    @cached_property
    def _others(self) -> list[ModelState]:
        others = []
        for file in self._files("*"):
            with suppress(InputError, OSError):
                if file != self.model.file and may_be_checkpoint(file.name):
                    others.append(ModelState.read(file))
        return others

    def _files(self, pattern: str) -> Iterator[Path]:
        return (file for folder in self.folders for file in sorted(folder.glob(pattern)))


def lost_normalizer(model: Path) -> Mismatch:
    cause = (
        "seems to have been trained with VecNormalize, since its last observation is none that the environment gives"
    )
    return Mismatch(_WITHOUT, f"{model.name} {cause}. {_HINT}")


def doubtful_normalizer(model: Path, cause: str) -> Mismatch:
    refusal = f"{model.name} does not tell whether it was trained with VecNormalize, since {cause}"
    return Mismatch(
        _PERHAPS_WITHOUT, f"{refusal}. Give its own with --normalizer FILE, or say that it had none (--normalizer none)"
    )


def foreign_normalizer(model: Path, normalizer: Path) -> Mismatch:
    cause = f"{normalizer.name} is of another training than {model.name}: no step joins their last observations"
    return Mismatch(
        f"it plays with the VecNormalize statistics of another training ({normalizer.name})", f"{cause}. {_HINT}"
    )


def _cannot_be_normalized(key: str, raw: NDArray[Any], model: ModelState) -> bool:
    """A normalised image would have a space of floats."""
    bounds = model.observation_bounds().get(key)
    return bounds is None or (raw.ndim == 4 and np.asarray(bounds[0]).dtype == np.uint8)


def _was_normalized_off_policy(model: ModelState, seen: Batch, raw: Batch) -> bool | None:
    """Without VecNormalize, `raw` is the observation before `seen`: they differ, but both are the environment's."""
    if distance(raw, seen) == 0:
        return False
    bounds, verdict = model.observation_bounds(), None
    for key in seen.keys() & raw.keys():
        after, before = seen[key], raw[key]
        if after.dtype == np.float32 and before.dtype != np.float32:
            return True
        if key in bounds and np.shape(bounds[key][0]) == after.shape[1:]:
            is_within = [((bounds[key][0] <= each) & (each <= bounds[key][1])).all() for each in (before, after)]
            if is_within == [True, False]:
                return True
        if on_circle := angles(before):
            if not on_circle & angles(after):
                return True
            verdict = False if len(seen) == 1 else None
    return verdict

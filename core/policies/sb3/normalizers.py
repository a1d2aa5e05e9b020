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
from ..departures import Departure
from .state import Batch, ModelState, Statistics, distance

TOLERANCE = 1e-5
_NAMED = re.compile(r"vec_?norm|normali[sz]", re.IGNORECASE)
_OF_A_CHECKPOINT = re.compile(r"(.*)_vecnormalize(_[0-9]+_steps)\.pkl")
_HEAD_BYTES = 200
_MOST_SIBLINGS = 10
_WITHOUT = "it plays without the VecNormalize that it was trained with"
_CURE = "Give its own with --normalizer (CheckpointCallback saves them with save_vecnormalize=True)"


class NormalizerChoice(NamedTuple):
    file: Path | None
    departure: Departure | None = None
    is_unsure: bool = False
    """Whether only its environment can tell that it needs none."""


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
            return NormalizerChoice(self._namesake.file)
        if own := next(filter(self._is_own, self._found), None):
            return NormalizerChoice(own.file)
        if not (self._was_normalized or self._seems_normalized()):
            if lacking := " and ".join(self.model.lacking_evidence):
                label = "it plays without VecNormalize, and its zip does not tell whether it was trained so"
                cause = f"lacks {lacking}, and so does not tell whether it was trained with VecNormalize"
                return NormalizerChoice(None, Departure(label, f"{self.model.file.name} {cause}. {_CURE}"))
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
            nearest.file if nearest else None, Departure(self._label(nearest), f"{refusal}. {_CURE}")
        )

    def given(self, file: Path | None) -> NormalizerChoice:
        """One that the user has chosen, or their choice of none."""
        if file is None:
            best = self.best()
            needs_one = Statistics.read(best.file).moments if best.file else best.departure
            return NormalizerChoice(None, Departure(_WITHOUT)) if needs_one else best
        saved = Statistics.read(file)
        if self._was_normalized is False:
            label = f"it plays with the VecNormalize in {file.name}, but was trained with raw observations"
            return NormalizerChoice(file, Departure(label) if saved.moments else None)
        is_exact = self._is_own(saved, is_given=True) or self.best() == NormalizerChoice(file)
        return NormalizerChoice(file, None if is_exact else Departure(self._label(saved)))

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
        is_named_so = _checkpoint_of(saved.file).name == model.file.name
        # Only an off-policy model can be verified when a callback has saved it.
        if is_named_so and not model.is_off_policy and saved.file.parent == model.file.parent:
            return True
        if (verdict := _verified(model, saved)) is not None:
            return verdict
        # ARS's workers count no steps in it, so there it can only be the last one saved.
        is_last = model.is_ars and saved.step is None and (model.progress or 0) >= 1
        if not (is_named_so or is_last or saved.step == model.step) or self._is_of_another_training(saved):
            return False
        rivals = (other for other in self._others if other.step == model.step and other.training != model.training)
        return is_given or model.file.stem in saved.file.stem or not any(rivals)

    def _is_of_another_training(self, saved: Statistics) -> bool:
        namesake = _checkpoint_of(saved.file)
        owners = [other for other in self._others if other.file == namesake or _verified(other, saved)]
        return bool(owners) and all(owner.training != self.model.training for owner in owners)

    @cached_property
    def _was_normalized(self) -> bool | None:
        """Whether its observations were, as far as the zip and the run's settings tell."""
        seen, raw = self.model.last_observations()
        if seen and all(part.dtype.kind != "f" for part in seen.values()):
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
        file = self.model.file
        with suppress(InputError, OSError):
            return Statistics.read(
                file.with_name(re.sub(r"(_[0-9]+_steps)?$", r"_vecnormalize\1.pkl", file.stem, count=1))
            )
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
        for file in self._files("*.zip"):
            with suppress(InputError, OSError):
                others += [ModelState.read(file)] if file != self.model.file else []
        return others

    def _files(self, pattern: str) -> Iterator[Path]:
        return (file for folder in self.folders for file in sorted(folder.glob(pattern)))


def lost_normalizer(model: Path) -> Departure:
    cause = (
        "seems to have been trained with VecNormalize, since its last observation is none that the environment gives"
    )
    return Departure(_WITHOUT, f"{model.name} {cause}. {_CURE}")


def _checkpoint_of(normalizer: Path) -> Path:
    """The zip that `CheckpointCallback` would have saved with it."""
    return normalizer.with_name(_OF_A_CHECKPOINT.sub(r"\1\2.zip", normalizer.name))


def _verified(model: ModelState, saved: Statistics) -> bool | None:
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
        if angles := _angles(before):
            if not angles & _angles(after):
                return True
            verdict = False if len(seen) == 1 else None
    return verdict


def _angles(batch: NDArray[Any]) -> set[int]:
    """Where two neighbouring numbers are a cosine and a sine. Normalising takes them off the unit circle."""
    if batch.ndim != 2 or batch.dtype.kind != "f":
        return set()
    first, second = batch[:, :-1].astype(float), batch[:, 1:].astype(float)
    on_circle = (abs(first**2 + second**2 - 1) < 5e-7) & (first * second != 0)
    return set(np.flatnonzero(on_circle.all(axis=0)).tolist())

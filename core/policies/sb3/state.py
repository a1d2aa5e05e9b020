"""What a Stable-Baselines3 zip and a saved `VecNormalize` remember of training. Their pickles are read, never run."""

import base64
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError, UnreadableError
from ...formats.fileio.archive import Archive
from ...formats.fileio.byte_range import ByteRange
from ...formats.fileio.damage import errors_naming
from ...formats.pickles.loading import load_pickle, read_pickle
from ...formats.pickles.records import Record
from ...formats.sb3.model_zip import is_sb3_zip, read_sb3_settings

Batch = Mapping[str, NDArray[Any]]
"""An observation of each environment, by its key in a Dict space or else by ""."""


@dataclass(frozen=True, eq=False)
class ModelState:
    file: Path
    settings: Mapping[str, Any]

    @classmethod
    def find(cls, file: Path) -> Self | None:
        """None where the file is no model zip."""
        if file.is_file() and zipfile.is_zipfile(file):
            with errors_naming(file):
                archive = Archive(ByteRange.of_file(file))
                if is_sb3_zip(archive) and isinstance(settings := read_sb3_settings(archive), dict):
                    return cls(file, settings)
        return None

    @classmethod
    def read(cls, file: Path) -> Self:
        if state := cls.find(file):
            return state
        raise InputError(f"{file} cannot be played: it is no whole checkpoint of Stable-Baselines3")

    @property
    def lacking_evidence(self) -> list[str]:
        """The private attributes that tell of a normaliser, where they are gone.

        `save(exclude=…)` or a new version may omit them, and `load(env=…)` clears `_last_obs`.
        """
        if self.is_off_policy and self.step:
            return [key for key in ("_last_original_obs", "_last_obs") if self.settings.get(key) is None]
        return [] if "_last_original_obs" in self.settings or self.is_off_policy else ["_last_original_obs"]

    @property
    def started_at(self) -> float | None:
        """Of its call to `learn`, in Unix seconds. Later versions count nanoseconds."""
        start = self.training
        return (start / 1e9 if start > 1e12 else start) if isinstance(start, int | float) else None

    def episode_lengths(self) -> list[int]:
        """Of its last hundred episodes, where a `Monitor` counted them."""
        saved = self.unpickled("ep_info_buffer")
        lengths = (
            each.get("l") for each in (saved.appended if isinstance(saved, Record) else ()) if isinstance(each, dict)
        )
        return [int(length) for length in lengths if isinstance(length, int | np.integer)]

    @property
    def step(self) -> int | None:
        return step if isinstance(step := self.settings.get("num_timesteps"), int) else None

    @property
    def training(self) -> object:
        """The same for all checkpoints of one call to `learn`."""
        return self.settings.get("start_time")

    @property
    def is_off_policy(self) -> bool:
        return "buffer_size" in self.settings

    @property
    def is_ars(self) -> bool:
        return "n_delta" in self.settings

    @property
    def progress(self) -> float | None:
        total = self.settings.get("_total_timesteps")
        return self.step / total if self.step is not None and isinstance(total, int | float) and total else None

    @property
    def is_between_steps(self) -> bool:
        """A callback runs after the environment's step, and before the model notes the observation and its progress."""
        noted = self.settings.get("_current_progress_remaining")
        return self.progress is not None and isinstance(noted, int | float) and abs(1 - self.progress - noted) < 1e-12

    def last_observations(self) -> tuple[Batch, Batch]:
        """`_last_obs` and `_last_original_obs`. Either may be empty."""
        return _batch(self.unpickled("_last_obs")), _batch(self.unpickled("_last_original_obs"))

    def observation_bounds(self) -> dict[str, tuple[Any, Any]]:
        space = _attributes(self.unpickled("observation_space"))
        parts = space.get("spaces")
        boxes = {key: _attributes(part) for key, part in parts.items()} if isinstance(parts, dict) else {"": space}
        return {key: (box["low"], box["high"]) for key, box in boxes.items() if "low" in box and "high" in box}

    def unpickled(self, key: str) -> Any:
        """As records and arrays. None where it is missing or damaged."""
        try:
            return load_pickle(base64.b64decode(self.settings[key][":serialized:"]))
        except (LookupError, TypeError, ValueError, UnreadableError):
            return None


class Moments(NamedTuple):
    mean: NDArray[Any]
    var: NDArray[Any]
    samples: float

    def without(self, batch: NDArray[Any]) -> "Moments":
        """Undoes `RunningMeanStd.update`."""
        size, mean, var = len(batch), batch.mean(axis=0, dtype=float), batch.var(axis=0, dtype=float)
        samples = self.samples - size
        before = (self.mean * self.samples - mean * size) / samples
        squares = self.var * self.samples - var * size - (mean - before) ** 2 * samples * size / self.samples
        return Moments(before, squares / samples, samples)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Of a saved `VecNormalize`."""

    file: Path
    moments: Mapping[str, Moments]
    """Empty where it normalises rewards only."""
    last_raw: Batch
    step: int | None
    """How many steps it has seen."""
    is_frozen: bool
    clip: float
    epsilon: float

    @classmethod
    def read(cls, file: Path) -> Self:
        saved = read_pickle(file)
        state = _attributes(saved)
        try:
            running = state["obs_rms"] if state["norm_obs"] else {}
            parts = running if isinstance(running, dict) else {"": running}
            return cls(
                file,
                {key: _moments(part) for key, part in parts.items()},
                _batch(state.get("old_obs")),
                round(_moments(state["ret_rms"]).samples) or None,
                not state.get("training"),
                float(state["clip_obs"]),
                float(state["epsilon"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError):
            kind = saved.name if isinstance(saved, Record) else type(saved).__name__
            raise UnreadableError(f"{file} holds a {kind}, not a whole VecNormalize") from None

    def a_step_earlier(self) -> Self:
        """Where the last observation is known."""
        moments = {
            key: each.without(batch) if (batch := self.last_raw.get(key)) is not None and _fits(batch, each) else each
            for key, each in self.moments.items()
        }
        return replace(self, moments=moments)

    def unnormalized(self, seen: Batch) -> Batch:
        """The newest frames of the parts that it normalises. Empty where they have other shapes, or were clipped."""
        raw = {}
        for key, each in self.moments.items():
            if key not in seen or seen[key].ndim != each.mean.ndim + 1:
                return {}
            frames = seen[key][(slice(None), *(slice(-size, None) for size in each.mean.shape))]
            if not _fits(frames, each) or (abs(frames) >= self.clip).any():
                return {}
            raw[key] = frames * np.sqrt(abs(each.var) + self.epsilon) + each.mean
        return raw

    def normalized(self, raw: Batch) -> Batch:
        """The parts that it normalises, or all where it normalises none. Empty where they have other shapes."""
        if not self.moments:
            return raw
        if not all(key in raw and _fits(raw[key], each) for key, each in self.moments.items()):
            return {}
        return {
            key: np.clip((raw[key] - mean) / np.sqrt(abs(var) + self.epsilon), -self.clip, self.clip)
            for key, (mean, var, _) in self.moments.items()
        }


def distance(frames: Batch, seen: Batch) -> float:
    """The largest difference from the newest frames in `seen`, which may be stacked. Infinite where none fit."""
    gaps = []
    for key, frame in frames.items():
        stack = seen.get(key)
        if stack is None or stack.ndim != frame.ndim or len(stack) != len(frame) or not frame.size:
            return np.inf
        newest = stack[tuple(slice(-size, None) for size in frame.shape)]
        gaps.append(abs(newest.astype(float) - frame).max() if newest.shape == frame.shape else np.inf)
    return float(np.max(gaps)) if gaps else np.inf


def angles(batch: NDArray[Any]) -> set[int]:
    """Where two neighbouring numbers are a cosine and a sine. Normalising takes them off the unit circle."""
    if batch.ndim != 2 or batch.dtype.kind != "f":
        return set()
    first, second = batch[:, :-1].astype(float), batch[:, 1:].astype(float)
    on_circle = (abs(first**2 + second**2 - 1) < 5e-7) & (first * second != 0)
    return set(np.flatnonzero(on_circle.all(axis=0)).tolist())


def leave_circle(batch: NDArray[Any], places: Iterable[int]) -> bool:
    """Whether all of the cosines and sines at these places are clearly none."""
    return all(abs(batch[:, place] ** 2 + batch[:, place + 1] ** 2 - 1).max() > 1e-3 for place in places)


def _fits(batch: NDArray[Any], moments: Moments) -> bool:
    return batch.ndim > 0 and batch.shape[1:] == moments.mean.shape == moments.var.shape


def _attributes(saved: object) -> Mapping[str, Any]:
    return saved.attributes if isinstance(saved, Record) else {}


def _moments(running: object) -> Moments:
    state = _attributes(running)
    return Moments(np.asarray(state["mean"], float), np.asarray(state["var"], float), float(state["count"]))


def _batch(saved: object) -> Batch:
    parts = saved if isinstance(saved, dict) else {"": saved}
    return {key: part for key, part in parts.items() if isinstance(part, np.ndarray) and part.dtype.kind in "biuf"}

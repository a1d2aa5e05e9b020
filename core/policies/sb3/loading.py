"""Unpickles a Stable-Baselines3 policy and its normaliser. That runs their code, so it is for a process of its own."""

import json
import pickle
import platform
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import stable_baselines3
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from ...base.errors import InputError, describe
from .files import saved_under

_NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_ALSO_USED = ("use_sde", "sde_sample_freq", "n_steps", "train_freq", "gamma", "exploration_rate")


class SavedNormalizer:
    """A frozen `VecNormalize`. Where the model takes more than it gives, a `VecFrameStack` came after it."""

    def __init__(self, file: Path, model_space: spaces.Space[Any]) -> None:
        self.saved = saved = load_normalizer(file)
        running = saved.obs_rms if saved.norm_obs else {}
        self.moments = running if isinstance(running, dict) else {"": running}
        parts = model_space.spaces if isinstance(model_space, spaces.Dict) else {"": model_space}
        self._axis, self._frames = {}, 1
        for key, moments in self.moments.items():
            frame, stack = moments.mean.shape, tuple(parts[key].shape or ()) if key in parts else ()
            axes = [axis for axis, (one, all_) in enumerate(zip(frame, stack, strict=False)) if one != all_]
            if len(frame) != len(stack) or len(axes) > 1 or any(stack[axis] % frame[axis] for axis in axes):
                raise InputError(f"{file} normalises observations of shape {frame}, but the model takes {stack}")
            for axis in axes:
                self._axis[key], self._frames = axis, stack[axis] // frame[axis]

    def __call__(self, observation: Any, step: int) -> Any:
        """`step` is that of the episode. The frames before its first were zeros after normalising, and stay so."""
        if self._frames == 1:
            return self.saved.normalize_obs(observation)
        is_dict = isinstance(observation, dict)
        parts = observation if is_dict else {"": observation}
        split = {key: np.split(parts[key], self._frames, axis) for key, axis in self._axis.items()}
        for number in range(self._frames):
            frame = {key: frames[number] for key, frames in split.items()}
            frame = self.saved.normalize_obs(frame) if is_dict else {"": self.saved.normalize_obs(frame[""])}
            for key, frames in split.items():
                frames[number] = frame[key] if number + step >= self._frames - 1 else np.zeros_like(frame[key])
        parts = parts | {key: np.concatenate(frames, self._axis[key]) for key, frames in split.items()}
        return parts if is_dict else parts[""]


def load_normalizer(file: Path) -> VecNormalize:
    with explained_failure(file):
        saved = pickle.loads(file.read_bytes())
    if not isinstance(saved, VecNormalize):
        raise InputError(f"{file} holds a {type(saved).__name__}, not a VecNormalize")
    return saved


def load_sb3_policy(model: Path) -> tuple[Any, dict[str, Any]]:
    """With those of its algorithm's settings that playing takes."""
    with explained_failure(model, saved_under(model)):
        return _load_policy(model)


def _load_policy(model: Path) -> tuple[Any, dict[str, Any]]:
    """The policy alone: the zip does not name its algorithm, and pickled schedules break between Pythons."""
    with zipfile.ZipFile(model) as archive:
        unused = dict.fromkeys(json.loads(archive.read("data")).keys() - {*_NEEDED, *_ALSO_USED})
    data, weights, _ = load_from_zip_file(model, custom_objects=unused, device="cpu")
    if data is None or any(key not in data for key in _NEEDED):
        raise ValueError(f"its {', '.join(key for key in _NEEDED if key not in (data or {}))} cannot be unpickled")
    settings = {key: value for key, value in data["policy_kwargs"].items() if key != "device"}
    if (layers := settings.get("net_arch")) and isinstance(layers, list) and isinstance(layers[0], dict):
        settings["net_arch"] = layers[0]  # as versions before 1.8 wrote it
    if data.get("use_sde"):
        settings["use_sde"] = True
    # ARS has no optimiser, and so its policies take no schedule.
    schedule = [] if "n_delta" in unused else [lambda _: 0.0]
    policy = data["policy_class"](
        _gymnasium_space(data["observation_space"]), _gymnasium_space(data["action_space"]), *schedule, **settings
    )
    missing, _ = policy.load_state_dict(weights["policy"], strict=False)
    # Versions before 1.7 had one name for the shared features.
    if missing := [name for name in missing if not name.startswith(("pi_features", "vf_features"))]:
        raise ValueError(f"it has no weights for {missing[0]}")
    policy.set_training_mode(False)
    return policy, data


def _gymnasium_space(space: object) -> spaces.Space[Any]:
    if isinstance(space, spaces.Space):
        return space
    # Nothing public converts OpenAI Gym's spaces. Imported here, so that losing it would refuse only such old zips.
    from stable_baselines3.common.vec_env.patch_gym import _convert_space

    return cast(spaces.Space[Any], _convert_space(space))


@contextmanager
def explained_failure(file: Path, saved_by: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        here = f"Python {platform.python_version()}, Stable-Baselines3 {stable_baselines3.__version__}"
        origin = f" It was saved under {saved_by}." if saved_by and saved_by != here else ""
        raise InputError(f"{file} cannot be loaded here ({here}): {describe(error)}.{origin}") from error

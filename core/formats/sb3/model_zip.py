"""Stable-Baselines3's model zip: its settings as JSON, and torch files within."""

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ...runs.hparams import flatten
from ..checkpoints.model_state import model_tensors, stored_step
from ..checkpoints.torch_file import load_torch
from ..checkpoints.weights import Weights
from ..fileio.archive import Archive
from ..pickles.functions import describe_function
from .training_start import TrainingStart

LARGEST_SETTINGS_BYTES = 64 << 20
_NO_SETTING = re.compile(
    r"[_:].*|ep_.*_buffer|exploration_rate|lr_schedule|num_timesteps|start_time|batch_norm_stats.*|bounded_.*|.*_repr"
    r"|noise_prev"
)
_SETTINGS_WITH_UNDERSCORE = {"_total_timesteps", "_stats_window_size", "_mu", "_sigma", "_theta", "_dt", "_base_noise"}
_FUNCTION_TYPES = ("<class 'function'>", "<class 'functools.partial'>", "<class 'method'>")
_CONSTANT_SCHEDULE = re.compile(r"ConstantSchedule\(val=([-+.e0-9]+)\)")
_PICKLED = ":serialized:"


def is_sb3_zip(archive: Archive) -> bool:
    return "data" in archive.listing and "policy.pth" in archive.listing


def read_sb3_settings(archive: Archive) -> dict[str, Any]:
    if archive.listing["data"].file_size > LARGEST_SETTINGS_BYTES:
        raise UnreadableError(f"its settings are past the limit of {LARGEST_SETTINGS_BYTES >> 20} MiB")
    settings: dict[str, Any] = json.loads(archive.member("data").read())
    return settings


def read_sb3_zip(path: Path, archive: Archive, progress: Progress) -> Weights:
    data = read_sb3_settings(archive)
    tensors, unread = model_tensors(load_torch(archive.member("policy.pth"), progress), path, progress)
    return Weights(
        path,
        tensors,
        *stored_step(data),
        hparams=hparams_of(data),
        unread=unread,
        library="sb3",
        training_start=TrainingStart.of(data),
    )


def hparams_of(data: Mapping[str, Any]) -> dict[str, Any]:
    return flatten(_settings(data))


def constant_value(schedule: Mapping[str, Any]) -> float | None:
    """Of a pickled schedule, where its readable copy shows that it is a constant."""
    constant = _CONSTANT_SCHEDULE.fullmatch(str(schedule.get("value_schedule")))
    return float(constant[1]) if constant else None


def _settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """What JSON could not hold was pickled, beside readable copies of its attributes. Nothing is unpickled."""
    settings = {}
    for written, value in saved.items():
        key = written[1:] if written in _SETTINGS_WITH_UNDERSCORE else written
        if _NO_SETTING.fullmatch(key):
            continue
        if not isinstance(value, dict) or _PICKLED not in value:
            if " at 0x" not in str(value):  # an address would make equal settings differ
                settings[key] = value
        elif (constant := constant_value(value)) is not None:
            settings[key] = constant
        elif value.get(":type:") in _FUNCTION_TYPES or " at 0x" in str(value.get("value_schedule")):
            settings[key] = _schedule(value[_PICKLED])
        elif key.endswith("_class") and "__module__" in value:  # the class itself is not named
            settings[key] = value["__module__"]
        elif attributes := _settings(value):
            settings[key] = attributes
    return settings


def _schedule(pickled: object) -> str:
    try:
        return describe_function(base64.b64decode(str(pickled)))
    except ValueError:  # the weights are of use all the same
        return "a function that is damaged"

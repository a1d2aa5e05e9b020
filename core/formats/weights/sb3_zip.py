"""Stable-Baselines3's model zip: its settings as JSON, and torch files within."""

import json
import re
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...runs.hparams import flatten
from ..archive import Archive
from .model_state import model_tensors, stored_step
from .torch_file import load_torch
from .weights import Weights

LARGEST_SETTINGS_BYTES = 64 << 20
_NO_SETTING = re.compile(
    r"[_:].*|ep_.*_buffer|exploration_rate|lr_schedule|num_timesteps|start_time|batch_norm_stats.*|bounded_.*|.*_repr"
)
_SETTINGS_WITH_UNDERSCORE = {"_total_timesteps": "total_timesteps", "_stats_window_size": "stats_window_size"}
_CONSTANT_SCHEDULE = re.compile(r"ConstantSchedule\(val=([-+.e0-9]+)\)")
_PICKLED = ":serialized:"


def is_sb3_zip(archive: Archive) -> bool:
    return "data" in archive.listing and "policy.pth" in archive.listing


def read_sb3_settings(archive: Archive) -> dict[str, Any]:
    if archive.listing["data"].file_size > LARGEST_SETTINGS_BYTES:
        raise UnreadableError(f"its settings are past the limit of {LARGEST_SETTINGS_BYTES >> 20} MiB")
    return json.loads(archive.member("data").read())


def read_sb3_zip(path: Path, archive: Archive) -> Weights:
    data = read_sb3_settings(archive)
    tensors = model_tensors(load_torch(archive.member("policy.pth")), path)
    return Weights(path, tensors, *stored_step(data), hparams=_hparams(data))


def _hparams(data: dict[str, Any]) -> dict[str, Any]:
    return flatten(_settings({_SETTINGS_WITH_UNDERSCORE.get(key, key): value for key, value in data.items()}))


def _settings(saved: dict[str, Any]) -> dict[str, Any]:
    """What JSON could not hold was pickled, beside readable copies of its attributes. Only those are used."""
    settings = {}
    for key, value in saved.items():
        if _NO_SETTING.fullmatch(key):
            continue
        if not isinstance(value, dict) or _PICKLED not in value:
            if " at 0x" not in str(value):  # an address would make equal settings differ
                settings[key] = value
        elif constant := _CONSTANT_SCHEDULE.fullmatch(str(value.get("value_schedule"))):
            settings[key] = float(constant[1])
        elif key.endswith("_class") and "__module__" in value:  # the class itself is not named
            settings[key] = value["__module__"]
        elif attributes := _settings(value):
            settings[key] = attributes
    return settings

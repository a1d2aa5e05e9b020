"""Stable-Baselines3's model zip: its settings as JSON, and torch files within."""

import json
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...runs.hparams import flatten
from ..span import Archive
from .model_state import model_tensors, stored_step
from .torch_file import load_torch
from .weights import Weights

LARGEST_SETTINGS_BYTES = 64 << 20
_STATE = frozenset(
    {"ep_info_buffer", "ep_success_buffer", "exploration_rate", "lr_schedule", "num_timesteps", "start_time"}
)
_SETTINGS_WITH_UNDERSCORE = {"_total_timesteps": "total_timesteps", "_stats_window_size": "stats_window_size"}
_PICKLED = ":serialized:"


def is_sb3_zip(archive: Archive) -> bool:
    return "data" in archive.listing and "policy.pth" in archive.listing


def read_sb3_zip(path: Path, archive: Archive) -> Weights:
    if archive.listing["data"].file_size > LARGEST_SETTINGS_BYTES:
        raise UnreadableError(f"its settings are past the limit of {LARGEST_SETTINGS_BYTES >> 20} MiB")
    data = json.loads(archive.member("data").read())
    tensors = model_tensors(load_torch(archive.member("policy.pth")), path)
    return Weights(path, tensors, *stored_step(data), hparams=_hparams(data))


def _hparams(data: dict[str, Any]) -> dict[str, Any]:
    named = {_SETTINGS_WITH_UNDERSCORE.get(key, key): value for key, value in data.items()}
    return flatten({key: _readable(value) for key, value in named.items() if key[:1] != "_" and key not in _STATE})


def _readable(value: Any) -> Any:
    """What JSON could not hold was pickled, beside readable copies of its attributes."""
    if not isinstance(value, dict) or _PICKLED not in value:
        return value
    if "__module__" in value:  # a class, which is not named
        return value["__module__"]
    attributes = {key: inner for key, inner in value.items() if key[:1] not in ":_" and " at 0x" not in str(inner)}
    constant = str(attributes.get("value_schedule", "")).removeprefix("ConstantSchedule(val=").removesuffix(")")
    try:
        return float(constant)
    except ValueError:
        return attributes or value.get(":type:")

"""The Trainer's arguments and its model's config, as hparams."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ...runs.hparams import flatten
from ..checkpoints.torch_file import load_torch
from ..configs.parsing import parse_json
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming
from ..pickles.records import Record

ARGUMENTS_FILE = "training_args.bin"
_SIGNS = frozenset({"per_device_train_batch_size", "gradient_accumulation_steps", "logging_steps"})
_NO_SETTING = re.compile(r"(^|\.)((push_to_)?hub_|use_auth_)?token$|^(_|distributed_state|deepspeed_plugin)")
_DEEPEST_SETTING = 4


def is_arguments(config: Mapping[str, object]) -> bool:
    return config.keys() >= _SIGNS


def text_hparams(tag: str, text: str) -> dict[str, Any]:
    """From the two texts with which the Trainer begins an event file."""
    if tag not in ("args", "model_config"):
        return {}
    try:
        config = parse_json(text)
    except UnreadableError:
        return {}
    if not isinstance(config, dict):
        return {}
    if tag == "args":
        return _settings(config) if is_arguments(config) else {}
    return model_hparams(config) if "transformers_version" in config else {}


def model_hparams(config: Mapping[str, object]) -> dict[str, Any]:
    return flatten({"model": config})


def read_arguments(path: Path, progress: Progress) -> dict[str, Any]:
    """The pickled object, read as data. Unlike the text in an event file, it holds the user's token for the Hub."""
    with errors_naming(path):
        saved = load_torch(ByteRange.of_file(path), progress)
        if not isinstance(saved, Record):
            raise UnreadableError("it holds no training arguments")
        return _settings(_plain(saved, _DEEPEST_SETTING))


def _settings(arguments: Mapping[str, object]) -> dict[str, Any]:
    return {key: value for key, value in flatten(arguments).items() if not _NO_SETTING.search(key)}


def _plain(value: object, depth: int) -> Any:
    match value:
        case None | bool() | int() | float() | str():
            return value
        case _ if not depth:
            return "…"
        case Record(args=(str(member),)) if not value.attributes:  # of an enum
            return member
        case Record() if value.attributes:
            return _plain(dict(value.attributes), depth)
        case dict():
            return {str(key): _plain(item, depth - 1) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item, depth - 1) for item in value]
    return repr(value) if isinstance(value, Record) else str(getattr(value, "name", type(value).__name__))

"""Nested state as safetensors files: arrays are stored as tensors, and the rest as JSON in the header."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ...base.errors import NewerFormatError, UnreadableError

VERSION = 1
POLICY_FILE = "policy.safetensors"

_ARRAY = "$array"


def weights_of(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Copies on the CPU, none of which shares memory with another, as safetensors asks."""
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in network.state_dict().items()}


def write_weights(path: Path, network: torch.nn.Module) -> None:
    _write(path, weights_of(network))


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    return _read(path)[0]


def write_state(path: Path, state: Mapping[str, object]) -> None:
    tensors: dict[str, torch.Tensor] = {}

    def set_aside(array: object) -> dict[str, str]:
        name = str(len(tensors))
        if torch.is_tensor(array):
            tensors[name] = array.detach().to("cpu", copy=True).contiguous()
        elif isinstance(array, np.ndarray | np.generic):
            tensors[name] = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        else:
            raise TypeError(f"a checkpoint holds JSON values, arrays and tensors, not a {type(array).__name__}")
        return {_ARRAY: name}

    layout = json.dumps({"version": VERSION, "state": state}, default=set_aside)
    _write(path, tensors, {"layout": layout})


def read_state(path: Path) -> dict[str, Any]:
    """Arrays and tensors alike come back as arrays."""
    tensors, header = _read(path)

    def take_back(entry: dict[str, Any]) -> Any:
        return tensors[entry[_ARRAY]].numpy() if entry.keys() == {_ARRAY} else entry

    try:
        NewerFormatError.check(path, json.loads(header["layout"])["version"], VERSION)
        return cast(dict[str, Any], json.loads(header["layout"], object_hook=take_back)["state"])
    except NewerFormatError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise UnreadableError(f"{path} does not hold a trainer's state") from error


def as_tensors(arrays: Mapping[str, object]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _write(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, str] | None = None) -> None:
    # safetensors makes files that only their owner can read, which would hide a run from the rest of a team.
    path.touch()
    usual_mode = path.stat().st_mode
    try:
        save_file(tensors, path, header)
    except SafetensorError as error:
        if not (cause := re.search(r"([^:]*)\(os error (\d+)\)", str(error))):
            raise
        # As Python would have raised it, so that a full disk is known for one. Windows reads the last argument.
        raise OSError(int(cause[2]), cause[1].strip(), str(path), int(cause[2])) from error
    with suppress(OSError):  # Some network and removable drives have no modes.
        path.chmod(usual_mode)


def _read(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    if not path.is_file():
        raise UnreadableError(f"{path.parent} is not a whole checkpoint of a Rollscope policy: it has no {path.name}")
    try:
        with safe_open(path, framework="pt") as stored:
            names = stored.keys()
            # Copies, which outlive the file's mapping: a pruned checkpoint's space is freed at once.
            return {name: stored.get_tensor(name).clone() for name in names}, stored.metadata() or {}
    except SafetensorError as error:
        raise UnreadableError(f"{path} is damaged: {error}") from error

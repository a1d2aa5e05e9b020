"""What is saved beside a model and is none of it: optimizers, random states and stored transitions."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..pickles.records import Record, fields_of
from .tensor import StoredTensor
from .torch_file import is_tensor

_KEYS = re.compile(r"optimi[sz]er|(^|_)(optims?|opt|scheduler|rng|random_state|replay_buffer)(_|$)", re.IGNORECASE)
_BUFFER_KEYS = re.compile(r"(^|_)(buffer|replay|rb|memory|transitions|experiences?)(_|$)", re.IGNORECASE)
_BUFFER_CLASSES = re.compile(r"(Replay|Rollout)(Buffer|Memory|Storage)|^(Transition|Experience)$")
_ACTIONS = frozenset({"action", "actions", "act", "acts", "act_buf"})
_REWARDS = frozenset({"reward", "rewards", "rew", "rews", "rew_buf"})
_TORCH_GENERATOR = "uint8", (5056,)
_NUMPY_GENERATOR = "uint32", (624,)
_DEEPEST_NETWORK = 3


def is_training_key(key: object) -> bool:
    # A dotted key is a tensor's name in a state dict, whatever its layer is called.
    return isinstance(key, str) and "." not in key and bool(_KEYS.search(key))


def is_training_state(value: object, key: object = "") -> bool:
    """An optimizer or a replay buffer, by what it holds or else by its key."""
    if isinstance(key, str) and key.startswith("opt/"):  # DreamerV3 keeps it among the parameters
        return True
    if not isinstance(value, dict | list | tuple | Record) or is_tensor(value):
        return False
    fields = fields_of(value)
    if "param_groups" in fields or ("_storage" in fields and "_sampler" in fields):  # the latter is TorchRL's
        return True
    is_likely_buffer = (
        (isinstance(value, Record) and _BUFFER_CLASSES.search(value.name))
        or (isinstance(key, str) and _BUFFER_KEYS.search(key))
        or (_has_array(fields, _ACTIONS) and _has_array(fields, _REWARDS))
    )
    return bool(is_likely_buffer) and not _holds_network(value, _DEEPEST_NETWORK)


def without_random_states(leaves: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Beside the state of torch's CPU generator, other strings of bytes are those of its devices."""
    kinds = [
        (str(leaf.dtype), tuple(leaf.shape))
        if isinstance(leaf, StoredTensor | np.ndarray) and not name.endswith(("weight", "bias"))
        else ("", ())
        for name, leaf in leaves
    ]
    has_generator = _TORCH_GENERATOR in kinds
    return [
        leaf
        for leaf, (dtype, shape) in zip(leaves, kinds, strict=True)
        if (dtype, shape) != _NUMPY_GENERATOR and not (has_generator and dtype == "uint8" and len(shape) == 1)
    ]


def _has_array(fields: Mapping[Any, Any], keys: frozenset[str]) -> bool:
    return any(key in fields and (is_tensor(fields[key]) or isinstance(fields[key], np.ndarray)) for key in keys)


def _holds_network(value: object, depth: int) -> bool:
    """A recurrent layer may be called `memory`. A model may be saved beside its last batch."""
    fields = fields_of(value)
    if "_modules" in fields or any(_is_layer_key(key) for key in fields):
        return True
    return depth > 0 and any(_holds_network(child, depth - 1) for child in fields.values())


def _is_layer_key(key: object) -> bool:
    return isinstance(key, str) and re.search(r"(^|\.)(weight|bias|kernel)(_[ih]h.*)?$", key) is not None

"""Finding the model among all that was saved with it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ...runs import StepUnit
from ..pickles.loading import MOST_INSTRUCTIONS
from ..pickles.records import Record
from .packed import is_packed, packed_parts, with_usual_names
from .tensor import StoredTensor
from .torch_file import is_tensor, tensor_of
from .training_state import is_training_key, is_training_state, without_random_states

DEEPEST_NESTING = 64
MOST_VISITS = 200_000
MOST_LOOKUPS = 2 * MOST_INSTRUCTIONS
"""At values of any kind. Only a file that refers to the same ones again and again has so many."""
LONGEST_NAME = 1000
LONE_TENSOR = "(tensor)"
"""The name of a tensor that was saved on its own."""

_MODEL_KEYS = ("model_state_dict", "state_dict", "model_state", "model", "weights", "module", "net", "network")
_MODULE_PARTS = ("_parameters", "_buffers", "_modules")
_STEP_KEYS: dict[str, StepUnit | None] = {
    "global_step": None,
    "num_timesteps": StepUnit.ENV_STEP,
    "env_steps": StepUnit.ENV_STEP,
    "env_step": StepUnit.ENV_STEP,
    "num_frames": StepUnit.ENV_STEP,  # torch-ac
    "frame": StepUnit.ENV_STEP,  # rl_games
    "total_frames": StepUnit.ENV_STEP,  # BenchMARL
    "training_iteration": StepUnit.ITERATION,
    "_global_episode": StepUnit.EPISODE,  # DrQ-v2
}

Tensors = dict[str, StoredTensor]


def model_tensors(saved: object, file: Path, progress: Progress) -> tuple[Tensors, tuple[str, ...]]:
    """By dotted name: parameters, buffers and target networks, without the state of training.

    With them, the names of the tensors whose kind cannot be read.
    """
    search = _Search(file, progress)
    return _model_in(saved, search), tuple(search.unread)


def all_tensors(saved: Any, file: Path, progress: Progress) -> Tensors:
    """With all that lies beside the model, such as a normaliser's arrays, but for optimizers and replay buffers."""
    return _Search(file, progress).tensors(saved, "", with_arrays=True)


def _model_in(saved: object, search: "_Search") -> Tensors:
    if is_training_state(saved):
        return {}
    if not isinstance(saved, dict):
        return search.tensors(saved, "")
    branches = {key: part for key, part in saved.items() if not (is_training_key(key) or is_training_state(part, key))}
    for key in _MODEL_KEYS:
        if _is_collection(branches.get(key)) and ((model := search.tensors(branches[key], "")) or search.unread):
            del branches[key]
            # What else looks like a network, such as a target or an average, keeps its key as a prefix.
            others = (search.tensors({name: value}, "") for name, value in branches.items() if _may_be_network(value))
            return model | {name: other[name] for other in filter(_is_network, others) for name in other}
    return search.tensors(branches, "")


def stored_step(saved: object) -> tuple[int | None, StepUnit | None]:
    if not isinstance(saved, dict):
        return None, None
    counters = state if isinstance(state := saved.get("state"), dict) else {}  # where BenchMARL keeps them
    for key, unit in _STEP_KEYS.items():
        step = saved.get(key, counters.get(key))
        if isinstance(step, int | float | np.integer | np.floating) and -(2**63) < step < 2**63 and step == int(step):
            # Lightning's global step counts optimiser steps.
            return int(step), StepUnit.ITERATION if "pytorch-lightning_version" in saved else unit
    return None, None


def logged_step(saved: object) -> int | None:
    """Lightning's loggers count batches. Its global step is twice that where an actor and a critic each take one."""
    for key in "loops", "fit_loop", "epoch_loop.state_dict", "_batches_that_stepped":
        saved = saved.get(key) if isinstance(saved, dict) else None
    return saved if isinstance(saved, int) and 0 <= saved < 2**63 else None


class _Search:
    def __init__(self, file: Path, progress: Progress) -> None:
        self._file, self._progress = file, progress
        self._visits = self._lookups = 0
        self.unread: dict[str, None] = {}
        self._ancestors: set[int] = set()
        self._arrays: dict[int, StoredTensor] = {}

    def tensors(self, value: object, name: str, with_arrays: bool = False) -> Tensors:
        """numpy's arrays count only where torch has no tensors: beside those, they are histories and seeds."""
        leaves = without_random_states(list(self._leaves(value, name)))
        if with_arrays:
            return {name: leaf if isinstance(leaf, StoredTensor) else self._stored(leaf) for name, leaf in leaves}
        tensors = {name: leaf for name, leaf in leaves if isinstance(leaf, StoredTensor)}
        return with_usual_names(tensors) or {name: self._stored(leaf) for name, leaf in leaves}

    def _stored(self, array: Any) -> StoredTensor:
        if id(array) not in self._arrays:
            self._arrays[id(array)] = StoredTensor.of_array(self._file, array)
        return self._arrays[id(array)]

    def _leaves(self, value: object, name: str) -> Iterator[tuple[str, Any]]:
        self._progress.check()
        self._visits += 1
        if self._visits > MOST_VISITS or self._lookups > MOST_LOOKUPS:
            raise UnreadableError(f"it holds more than the limit of {MOST_VISITS:,} objects")
        if len(self._ancestors) > DEEPEST_NESTING:
            raise UnreadableError(f"it is nested deeper than the limit of {DEEPEST_NESTING}")
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "biufc":
                yield name or LONE_TENSOR, value
        elif tensor := tensor_of(value, self._file):
            yield name or LONE_TENSOR, tensor
        elif is_tensor(value):
            self.unread[name or LONE_TENSOR] = None
        elif id(value) not in self._ancestors:
            self._ancestors.add(id(value))
            for key, child in _children(value):
                self._lookups += 1
                if isinstance(child, dict | list | tuple | Record | np.ndarray) and not is_training_state(child, key):
                    yield from self._leaves(child, (f"{name}.{_text(key)}" if name else _text(key))[:LONGEST_NAME])
            self._ancestors.remove(id(value))


def _children(value: object) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list | tuple):
        # A long history of numbers is not worth walking.
        yield from enumerate(value if value and not isinstance(value[0], int | float) else ())
    elif isinstance(value, Record):
        attributes = value.attributes
        if parts := packed_parts(value):
            yield from parts.items()
        elif isinstance(attributes.get("_modules"), dict):
            transient = attributes.get("_non_persistent_buffers_set") or ()
            for part in _MODULE_PARTS:
                yield from (pair for pair in attributes.get(part, {}).items() if pair[0] not in transient)
            yield from (pair for pair in attributes.items() if is_packed(pair[1]))
        else:
            yield from (*attributes.items(), *value.items.items(), *enumerate(value.appended))


def _text(key: object) -> str:
    return "/".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _is_collection(value: object) -> bool:
    return isinstance(value, dict | list | Record) and not is_tensor(value)


def _may_be_network(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, Record) and "_modules" in value.attributes)


def _is_network(tensors: Tensors) -> bool:
    return any(name.endswith(".weight") for name in tensors)

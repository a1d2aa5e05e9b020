"""Checkpoints that are folders: ours, RLlib's, and whatever a Trainable saved."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ..pickles.loading import read_pickle
from .files import SUFFIXES, read_file, seems_checkpoint
from .model_state import is_training_state, stored_step
from .weights import Weights

MODEL_FILE = "model.safetensors"
RLLIB_MARKER = "rllib_checkpoint.json"

_RLLIB_STATE = "algorithm_state.pkl"
_RLLIB_WEIGHTS = (
    "learner_group/learner/rl_module/*/module_state.pkl",
    "policies/*/policy_state.pkl",
    # The parts of an algorithm can be saved, or opened, on their own.
    "learner/rl_module/*/module_state.pkl",
    "rl_module/*/module_state.pkl",
    "module_state.pkl",
    "policy_state.pkl",
    "*/module_state.pkl",
)
_DEPTHS = ("*", "*/*", "*/*/*")


def read_folder(folder: Path) -> Weights:
    if (folder / MODEL_FILE).is_file():
        return _joined(folder, {"": read_file(folder / MODEL_FILE)})
    if files := next(filter(None, (sorted(folder.glob(pattern)) for pattern in _RLLIB_WEIGHTS)), None):
        weights = _joined(folder, {file.parent.name: read_file(file) for file in files})
        state = read_pickle(folder / _RLLIB_STATE) if (folder / _RLLIB_STATE).is_file() else None
        return Weights(folder, weights.tensors, *stored_step(state))
    return _joined(folder, {file.relative_to(folder).as_posix(): read_file(file) for file in _candidates(folder)})


def _candidates(folder: Path) -> Iterator[Path]:
    for pattern in _DEPTHS:
        for file in sorted(folder.glob(pattern)):
            wanted = file.name.lower().endswith(SUFFIXES) and file.name[0] != "." and not is_training_state(file.stem)
            if wanted and file.is_file() and (_is_pickle(file) or seems_checkpoint(file)):
                yield file


def _is_pickle(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix in (".pkl", ".pickle") and stream.read(1) == b"\x80"


def _joined(folder: Path, parts: Mapping[str, Weights]) -> Weights:
    """Names get a prefix only where several files hold weights."""
    held = {prefix: part for prefix, part in parts.items() if part.tensors}
    tensors = {
        f"{prefix}.{name}" if len(held) > 1 else name: tensor
        for prefix, part in held.items()
        for name, tensor in part.tensors.items()
    }
    steps = ((part.step, part.step_unit) for part in parts.values() if part.step is not None)
    return Weights(folder, tensors, *next(steps, (None, None)))

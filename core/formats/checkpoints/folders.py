"""Checkpoints that are folders: ours, RLlib's, and whatever a Trainable saved."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ..pickles.loading import read_pickle
from ..rollscope.layout import MODEL_FILE
from .files import SUFFIXES, read_file, seems_checkpoint
from .model_state import stored_step
from .sniffing import may_be_checkpoint
from .weights import Weights

RLLIB_MARKER = "rllib_checkpoint.json"
ORBAX_MARKERS = frozenset({"_CHECKPOINT_METADATA", "_METADATA", "manifest.ocdbt"})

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
_PRETRAINED = ("model", "adapter_model", "pytorch_model")
_SHARDS = ("", "-[0-9]*-of-[0-9]*")
_DEPTHS = ("*", "*/*", "*/*/*")


def read_folder(folder: Path, progress: Progress) -> Weights:
    if (folder / MODEL_FILE).is_file():
        return _joined(folder, {"": read_file(folder / MODEL_FILE, progress)})
    if files := next(filter(None, (sorted(folder.glob(pattern)) for pattern in _RLLIB_WEIGHTS)), None):
        weights = _joined(folder, {file.parent.name: read_file(file, progress) for file in files})
        state = read_pickle(folder / _RLLIB_STATE, progress) if (folder / _RLLIB_STATE).is_file() else None
        return Weights(folder, weights.tensors, *stored_step(state), unread=weights.unread)
    if any((folder / name).is_file() for name in ORBAX_MARKERS):
        raise UnreadableError(f"{folder}: Orbax's arrays cannot be read; save them with safetensors to see them")
    if _is_pretrained(folder) and (shards := [read_file(file, progress) for file in pretrained_files(folder)]):
        tensors = {name: tensor for shard in shards for name, tensor in shard.tensors.items()}
        return Weights(folder, tensors, unread=tuple(name for shard in shards for name in shard.unread))
    found = _anything_in(folder, progress)
    return _joined(folder, {weights.path.relative_to(folder).as_posix(): weights for weights in found})


def pretrained_files(folder: Path) -> list[Path]:
    """The weights that Hugging Face's `save_pretrained` wrote: one file, or shards of one model."""
    names = (
        f"{stem}{shard}{suffix}" for suffix in (".safetensors", ".bin") for stem in _PRETRAINED for shard in _SHARDS
    )
    return next(filter(None, (sorted(folder.glob(name)) for name in names)), [])


def _is_pretrained(folder: Path) -> bool:
    """A Trainable may use the same names for one of several networks."""
    return any(folder.glob("*config.json")) or any(folder.glob("*.index.json"))


def _anything_in(folder: Path, progress: Progress) -> Iterator[Weights]:
    for file in (file for pattern in _DEPTHS for file in sorted(folder.glob(pattern))):
        if file.name[0] == "." or not (may_be_checkpoint(file.name) and file.is_file()):
            continue
        if file.name.lower().endswith(SUFFIXES) or seems_checkpoint(file):
            try:
                yield read_file(file, progress)
            except UnreadableError:
                # A Trainable may save anything at all.
                if seems_checkpoint(file):
                    raise


def _joined(folder: Path, parts: Mapping[str, Weights]) -> Weights:
    """Names get a prefix only where several files hold weights."""
    held = {prefix: part for prefix, part in parts.items() if part.tensors}
    tensors = {
        f"{prefix}.{name}" if len(held) > 1 else name: tensor
        for prefix, part in held.items()
        for name, tensor in part.tensors.items()
    }
    steps = ((part.step, part.step_unit) for part in parts.values() if part.step is not None)
    step, unit = next(steps, (None, None))
    unread = tuple(name for part in parts.values() for name in part.unread)
    return Weights(folder, tensors, step, unit, parts=tuple(held) if len(held) > 1 else (), unread=unread)

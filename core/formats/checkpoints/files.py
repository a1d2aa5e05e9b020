"""Reading one checkpoint file, which is recognised by its contents: suffixes vary."""

import re
from pathlib import Path

from ...base.errors import IncompleteError, UnreadableError
from ...base.progress import Progress
from ..fileio.archive import ZIP_MAGIC, Archive, first_zip_member
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming
from ..pickles.loading import load_pickle
from ..sb3.model_zip import is_sb3_zip, read_sb3_zip
from .exported import EARLIER_WEIGHTS, is_exported, read_exported
from .model_state import logged_step, model_tensors, stored_step
from .safetensors_file import is_safetensors, read_safetensors
from .torch_file import is_legacy, load_torch, load_torch_zip
from .weights import Weights

SUFFIXES = (".pt", ".pth", ".pth.tar", ".pt.tar", ".ckpt", ".safetensors", ".bin", ".pkl", ".pickle", ".zip", ".pt2")

_TORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".pt2")
_SB3_MEMBERS = re.compile(rb"data|_stable_baselines3_version|system_info\.txt|[^/]+\.pth")
_D3RLPY_MODEL = re.compile(rb"\x80.{0,16}\x8c\x05torch\x94.{5,9}PK\x03\x04", re.DOTALL)
"""A pickled dict whose first entry is what `torch.save` wrote."""
_HEAD_BYTES = 4096
_SHORTEST_TELLING_HEAD = 32


def read_file(path: Path, progress: Progress) -> Weights:
    with errors_naming(path):
        span = ByteRange.of_file(path)
        head = span.head(_SHORTEST_TELLING_HEAD)
        if head.startswith(ZIP_MAGIC):
            archive = Archive(span)
            if is_sb3_zip(archive):
                return read_sb3_zip(path, archive, progress)
            if is_exported(archive):
                return read_exported(path, archive)
            if EARLIER_WEIGHTS in archive.listing:
                return _weights_in(load_torch(archive.member(EARLIER_WEIGHTS), progress), path, progress)
            return _weights_in(load_torch_zip(archive, progress), path, progress)
        if is_safetensors(head):
            return read_safetensors(path, span)
        if is_legacy(head):
            return _weights_in(load_torch(span, progress), path, progress)
        if head.startswith(b"\x80"):
            with span.open() as file:
                saved = load_pickle(file, progress=progress)
            if isinstance(saved, dict) and isinstance(saved.get("torch"), bytes):  # d3rlpy
                saved = load_torch(ByteRange.of_bytes(saved["torch"]), progress)
            return _weights_in(saved, path, progress)
        if not head:
            raise IncompleteError("it is empty")
        raise UnreadableError("it is no torch, safetensors, Stable-Baselines3 or pickle file")


def seems_checkpoint(path: Path) -> bool:
    """Whether a file was meant to be one, valid or not. Most zips, pickles and `.bin` files were not."""
    span = ByteRange.of_file(path)
    head = span.head(_HEAD_BYTES)
    if head.startswith(ZIP_MAGIC):
        first = first_zip_member(head)
        if _SB3_MEMBERS.fullmatch(first):
            return b"policy_class" in head or _is_repacked_model(path, span)
        return first.endswith(b"/data.pkl") or path.suffix.lower() in _TORCH_SUFFIXES
    if is_safetensors(head) or is_legacy(head):
        return True
    if head.startswith(b"\x80"):
        return b"torch._utils" in head or _D3RLPY_MODEL.match(head) is not None
    # A save that was killed at once. Python's path files share the suffix `.pth`, but are text.
    is_stub = len(head) < _SHORTEST_TELLING_HEAD and (ZIP_MAGIC.startswith(head) or not head.strip(b"\0"))
    suffix = path.suffix.lower()
    return suffix == ".safetensors" or (is_stub and suffix in _TORCH_SUFFIXES)


def seems_sb3_model(path: Path) -> bool:
    first = first_zip_member(ByteRange.of_file(path).head(_HEAD_BYTES))
    return _SB3_MEMBERS.fullmatch(first) is not None and seems_checkpoint(path)


def _is_repacked_model(path: Path, span: ByteRange) -> bool:
    try:
        with errors_naming(path):
            return is_sb3_zip(Archive(span))
    except UnreadableError:
        return False


def _weights_in(saved: object, path: Path, progress: Progress) -> Weights:
    tensors, unread = model_tensors(saved, path, progress)
    return Weights(path, tensors, *stored_step(saved), unread=unread, logged_step=logged_step(saved))

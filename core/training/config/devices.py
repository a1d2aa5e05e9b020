"""Where networks run.

Only networks and the batches that pass through them go to the device. Buffers, normalisers and random generators stay
on the CPU, so a checkpoint is the same whichever device wrote it.
"""

from collections.abc import Callable

import torch

from ...base.errors import InputError

_AVAILABLE: dict[str, Callable[[], bool]] = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available}


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = next((kind for kind, available in _AVAILABLE.items() if available()), "cpu")
    elif name != "cpu" and not (name in _AVAILABLE and _AVAILABLE[name]()):
        raise InputError(f"torch {torch.__version__} finds no {name} device on this machine: use device cpu or auto")
    return torch.device(name)

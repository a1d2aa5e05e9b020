"""What a checkpoint holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...runs import StepUnit
from .tensor import StoredTensor


@dataclass(frozen=True, eq=False)
class Weights:
    """The saved model's tensors, by name. Their values are read one tensor at a time, by `StoredTensor.load`."""

    path: Path
    tensors: Mapping[str, StoredTensor]
    step: int | None = None
    """Where the checkpoint itself stores one."""
    step_unit: StepUnit | None = None
    hparams: Mapping[str, Any] = field(default_factory=dict)
    parts: tuple[str, ...] = ()
    """Where several files of a folder hold weights: what the names of their tensors start with."""

    @property
    def parameters(self) -> int:
        return sum(tensor.size for tensor in self.tensors.values())

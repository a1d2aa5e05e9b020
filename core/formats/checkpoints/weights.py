"""What a checkpoint holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...runs import Problem, StepUnit
from ..sb3.training_start import TrainingStart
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
    unread: tuple[str, ...] = ()
    """The names of the tensors that are left out, for their kind."""
    library: str | None = None
    logged_step: int | None = None
    """The step that its trainer's own loggers had reached, where it stores that too."""
    training_start: TrainingStart | None = None

    @property
    def problems(self) -> list[Problem]:
        if not self.unread:
            return []
        names = ", ".join(self.unread[:3]) + (f" and {len(self.unread) - 3:,} more" if len(self.unread) > 3 else "")
        cause = "sparse, nested and meta tensors and tensor subclasses, such as torchao's, cannot be read"
        return [Problem(self.path, f"{cause}, so it is shown without {names}; save dense copies to see them")]

    @property
    def parameters(self) -> int:
        return sum(tensor.size for tensor in self.tensors.values())

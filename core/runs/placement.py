"""Where on its run's curves a video or a checkpoint lies, and how that is known."""

from enum import StrEnum
from typing import NamedTuple

from .steps import StepUnit


class PlacedBy(StrEnum):
    NAME = "name"
    LOG = "log"
    CLOCK = "clock"
    USER = "user"


class Placement(NamedTuple):
    """Without a step, it says why nothing places the file."""

    step: float | None
    unit: StepUnit | None
    """That of the run's main curve, which counts environment steps wherever the run can tell them."""
    by: PlacedBy | None
    reason: str
    """Follows "Placed by" or "Unaligned:" in a sentence."""


class Placed:
    """What videos and checkpoints share. Their `step` stays as its writer gave it."""

    placement: Placement | None

    @property
    def env_step(self) -> int | None:
        """Where it lies on the run's curves. None where nothing says."""
        return None if self.placement is None or self.placement.step is None else round(self.placement.step)

    @property
    def placed_by(self) -> PlacedBy | None:
        """What gave `env_step`: its `name`, the `log`, its time against the log's `clock`, or the `user`."""
        return self.placement.by if self.placement else None

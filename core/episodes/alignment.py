"""Where a run's episodes and checkpoints stand on a curve whose steps may count something else."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ..runs import Run, StepUnit


class Stepped(Protocol):
    @property
    def step(self) -> int | None: ...
    @property
    def step_unit(self) -> StepUnit | None: ...


Item = TypeVar("Item", bound=Stepped)


@dataclass(frozen=True)
class Moment:
    """A point in training."""

    step: float
    unit: StepUnit | None


@dataclass(frozen=True)
class Mark(Generic[Item]):
    item: Item
    step: float | None
    """On the curve's axis if aligned, else as written."""
    aligned: bool


def place(run: Run, items: Iterable[Item], unit: StepUnit | None, factor: float | None = None) -> list[Mark[Item]]:
    """Where the run cannot say, `factor` is how many of the curve's steps the user takes an item's step for."""
    marks = []
    for item in items:
        if item.step is None:
            marks.append(Mark(item, None, aligned=False))
        elif factor is not None and (item.step_unit is None or item.step_unit != unit):
            marks.append(Mark(item, item.step * factor, aligned=True))
        else:
            step = run.convert_step(item.step, item.step_unit, unit)
            marks.append(Mark(item, item.step if step is None else step, aligned=step is not None))
    return marks


def nearest(marks: list[Mark[Item]], step: float | None) -> Mark[Item] | None:
    """With no step, the last is taken. Of two that are equally near, the aligned one wins."""
    placed = [mark for mark in marks if mark.step is not None]
    if step is None or not placed:
        return max(reversed(placed or marks), key=lambda mark: (mark.step or 0, mark.aligned), default=None)
    return min(placed, key=lambda mark: (abs((mark.step or 0) - step), not mark.aligned))

"""Where a run's episodes and checkpoints stand on a curve whose steps may count something else."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Generic, Protocol, TypeVar

from ..ingest.placing.factors import by_factor, takes_factor, unplaced
from ..ingest.placing.placer import films_evaluation
from ..runs import Checkpoint, Run, StepUnit, Video
from ..runs.placement import PlacedBy, Placement


class Stepped(Protocol):
    @property
    def step(self) -> int | None: ...
    @property
    def step_unit(self) -> StepUnit | None: ...


Item = TypeVar("Item", bound=Stepped)
Marked = TypeVar("Marked", bound=Stepped, covariant=True)


@dataclass(frozen=True)
class Moment:
    """A point in training."""

    step: float
    unit: StepUnit | None


@dataclass(frozen=True)
class Mark(Generic[Marked]):
    item: Marked
    step: float | None
    """On the curve's axis if aligned, else as written."""
    aligned: bool
    placement: Placement | None = None
    """How it was placed, or why it was not. None where its step is simply that of a logged point."""


def place(run: Run, items: Iterable[Item], unit: StepUnit | None, factor: float | None = None) -> list[Mark[Item]]:
    """`factor` is how many of the curve's steps the user takes an item's step for."""
    has_unplaced = cache(lambda kind: bool(unplaced(run.videos if kind is Video else run.checkpoints)))
    marks = []
    for item in items:
        placement = item.placement if isinstance(item, Video | Checkpoint) else None
        if factor and item.step is not None and takes_factor(placement, item.step_unit, unit, has_unplaced(type(item))):
            placement = by_factor(item.step, unit, factor)
        if placement is None:
            step = None if item.step is None else run.convert_step(item.step, item.step_unit, unit)
        elif placement.unit != unit and item.step_unit == unit and unit is not None and placement.step is None:
            step, placement = item.step, None  # this curve counts as the item does, though the main one does not
        elif placement.step is None or placement.unit == unit:
            step = placement.step
        else:
            step = run.convert_step(placement.step, placement.unit, unit)
            if step is None and _is_numbered_evaluation(run, item, unit):
                step, placement = item.step, Placement(item.step, unit, PlacedBy.NAME, "its episode's number")
        marks.append(Mark(item, item.step if step is None else step, step is not None, placement))
    return marks


def _is_numbered_evaluation(run: Run, item: Stepped, unit: StepUnit | None) -> bool:
    """CleanRL logs the episodes of its evaluation by the numbers that their videos have."""
    return isinstance(item, Video) and item.step_unit is unit is StepUnit.EPISODE and films_evaluation(run, item)


def nearest(marks: list[Mark[Item]], step: float | None) -> Mark[Item] | None:
    """With no step, the last is taken. Of two that are equally near, the aligned one wins."""
    placed = [mark for mark in marks if mark.step is not None]
    if step is None or not placed:
        return max(reversed(placed or marks), key=lambda mark: (mark.step or 0, mark.aligned), default=None)
    return min(placed, key=lambda mark: (abs((mark.step or 0) - step), not mark.aligned))

"""The checkpoints on either side of a part of training."""

from ..episodes.alignment import place
from ..runs import Checkpoint, Run, StepUnit


def checkpoints_around(
    run: Run, start: float, end: float, unit: StepUnit | None, factor: float | None = None
) -> tuple[Checkpoint, Checkpoint] | None:
    """The last one up to `start` and the first from `end` on; failing that, the last. Unaligned ones do not count."""
    marks = [mark for mark in place(run, run.checkpoints, unit, factor) if mark.aligned]
    placed = sorted(((mark.step or 0, mark.item) for mark in marks), key=lambda pair: pair[0])
    before = [item for step, item in placed if step <= start]
    after = [item for step, item in placed[len(before) :] if step >= end] or [item for _, item in placed[-1:]]
    return (before[-1], after[0]) if before and before[-1] is not after[0] else None

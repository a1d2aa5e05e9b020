"""Two checkpoints to compare, such as those on either side of a range of steps."""

from pathlib import Path

from psygnal import Signal

from ..episodes.alignment import place
from ..runs import Checkpoint, Run, StepUnit

PREVIOUS, FIRST = "the checkpoint before", "the first checkpoint"


class CheckpointComparison:
    """The checkpoint at the training cursor is compared with a baseline: a file, `PREVIOUS` or `FIRST`."""

    baseline_changed = Signal()
    weights_requested = Signal()
    rollouts_requested = Signal(Run, Checkpoint, Checkpoint)

    def __init__(self) -> None:
        self.baseline: Path | str = PREVIOUS
        self.baseline_title = ""

    def set_baseline(self, baseline: Path | str, title: str = "") -> None:
        """Compares with `baseline`, which goes by `title` while another run is shown."""
        self.baseline, self.baseline_title = baseline, title
        self.baseline_changed.emit()

    def files(self, run: Run, checkpoint: Checkpoint) -> tuple[Path, Path]:
        """The baseline's file and that of `checkpoint`, which is one of those of `run`."""
        if isinstance(self.baseline, Path):
            return self.baseline, checkpoint.file
        position = max(run.checkpoints.index(checkpoint) - 1, 0) if self.baseline == PREVIOUS else 0
        return run.checkpoints[position].file, checkpoint.file

    def compare_weights(self, baseline: Path, title: str) -> None:
        """Sets `baseline` and its `title`, and asks for the differences in the weights to be shown."""
        self.set_baseline(baseline, title)
        self.weights_requested.emit()

    def compare_rollouts(self, run: Run, before: Checkpoint, after: Checkpoint) -> None:
        """Asks for `before` and `after`, two playable checkpoints of `run`, to play the same seed."""
        self.rollouts_requested.emit(run, before, after)


def checkpoints_around(
    run: Run, start: float, end: float, unit: StepUnit | None, factor: float | None = None
) -> tuple[Checkpoint, Checkpoint] | None:
    """The last one up to `start` and the first from `end` on; failing that, the last. Unaligned ones do not count."""
    marks = [mark for mark in place(run, run.checkpoints, unit, factor) if mark.aligned]
    placed = sorted(((mark.step or 0, mark.item) for mark in marks), key=lambda pair: pair[0])
    before = [item for step, item in placed if step <= start]
    after = [item for step, item in placed[len(before) :] if step >= end] or [item for _, item in placed[-1:]]
    return (before[-1], after[0]) if before and before[-1] is not after[0] else None

"""The range of steps that is shaded on the plots and searched for change points."""

from psygnal import Signal

from ...analysis.diagnosis.change_points import StepSelection


class SelectedStepRange:
    """At most one range, on one run."""

    changed = Signal()
    selected = Signal()
    """After `changed`, unless the range was cleared."""

    def __init__(self) -> None:
        self.steps: StepSelection | None = None

    def select(self, steps: StepSelection | None) -> None:
        """Selects `steps`, or with None clears the range."""
        self.steps = steps
        self.changed.emit()
        if steps:
            self.selected.emit()

"""What the user looks for in text episodes, and how they stand side by side."""

from enum import StrEnum

from psygnal import Signal


class TextComparison(StrEnum):
    GROUP = "group"
    TRAINING = "training"
    """The same prompt, a step at a time."""


class TextView:
    changed = Signal()

    def __init__(self) -> None:
        self.pattern = ""
        """Its matches are marked wherever an episode is shown."""
        self.comparison = TextComparison.GROUP

    def search(self, pattern: str) -> None:
        if pattern != self.pattern:
            self.pattern = pattern
            self.changed.emit()

    def compare(self, comparison: TextComparison) -> None:
        self.comparison = comparison
        self.changed.emit()

"""The marked frames of the episode shown."""

from collections.abc import Sequence

from psygnal import Signal

from ...episodes.highlights import Highlight, HighlightKind
from ...episodes.kinds import Playable

_COMPARED = "compared"


class FrameMarks:
    """Marks come in named groups, so that each source can replace its own."""

    changed = Signal()

    def __init__(self) -> None:
        self.episode: Playable | None = None
        self.marks: list[Highlight] = []
        self._groups: dict[str, Sequence[Highlight]] = {}
        self._compared: Sequence[Playable] = ()

    @property
    def of_episode(self) -> list[Highlight]:
        """Without the place where two other episodes diverge."""
        is_compared = self.episode in self._compared
        return [mark for mark in self.marks if is_compared or mark.kind is not HighlightKind.DIVERGENCE]

    @property
    def of_comparison(self) -> list[Highlight]:
        """The episode's own marks count only where it is one of those side by side."""
        is_compared = self.episode in self._compared
        return [mark for mark in self.marks if is_compared or mark.kind is HighlightKind.DIVERGENCE]

    def take_episode(self, episode: Playable | None) -> None:
        """Goes on to `episode`, and keeps only the marks of the side-by-side."""
        kept = self._groups.get(_COMPARED, ())
        self.episode, self._groups = episode, {}
        self.set_marks(_COMPARED, kept)

    def take_comparison(self, episodes: Sequence[Playable], divergence: int | None) -> None:
        """Notes that `episodes` stand side by side, and that their actions first differ at the frame `divergence`."""
        self._compared = episodes
        marks = (
            [] if divergence is None else [Highlight(divergence, HighlightKind.DIVERGENCE, "The actions diverge here")]
        )
        self.set_marks(_COMPARED, marks)

    def set_marks(self, group: str, marks: Sequence[Highlight]) -> None:
        """Replaces those of `group` by `marks`."""
        self._groups[group] = marks
        self.marks = [mark for marks in self._groups.values() for mark in marks]
        self.changed.emit()

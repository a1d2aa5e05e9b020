"""How the logged curves are plotted, and which plots stand on top."""

from psygnal import Signal

from ...analysis.curves.plots import Plot
from ...analysis.curves.smoothing import Smoothing, SmoothingKind
from ...analysis.figures.plots import SavedFigure
from .view import PlotView


class CurvePlots:
    """What the Curves panel shows."""

    pinned_changed = Signal()
    reveal_requested = Signal(Plot, bool)
    """A plot to bring into view, and whether to scroll to the pinned plots."""
    show_requested = Signal()
    """There is something new to see among the curves, such as a run that has just started."""

    def __init__(self) -> None:
        self.view = PlotView(Smoothing(SmoothingKind.EMA, 0.6))
        self.pinned: tuple[Plot, ...] = ()
        self.figures: dict[str, SavedFigure] = {}
        """By the title of the plot, or the name of the chart, that each began from."""

    def set_pinned(self, *plots: Plot) -> None:
        """Pins `plots` and no others."""
        self.pinned = plots
        self.pinned_changed.emit()

    def toggle_pin(self, plot: Plot) -> None:
        """Pins `plot` after the others, or unpins it."""
        others = [other for other in self.pinned if other != plot]
        self.set_pinned(*others, *([] if plot in self.pinned else [plot]))

    def pin(self, plot: Plot) -> None:
        """Pins `plot`, unless it is pinned."""
        if plot not in self.pinned:
            self.toggle_pin(plot)

    def reveal(self, plot: Plot, scroll_to_top: bool = False) -> None:
        """Asks for `plot` to be brought into view. `scroll_to_top` is for a pinned one that has no curves yet."""
        self.reveal_requested.emit(plot, scroll_to_top)

"""The kind of smoothing, and a slider for how much."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QSlider, QWidget

from ...core.analysis.curves.smoothing import Smoothing, SmoothingKind
from ...core.workspace.plots.view import PlotView
from ..widgets.controls import Choice
from ..widgets.labels import Label

_AMOUNTS = {
    SmoothingKind.EMA: (0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999),
    SmoothingKind.ROLLING: (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 200, 500, 1000),
}


class SmoothingControl(QWidget):
    """For the plot with that `title`, or for all."""

    def __init__(self, view: PlotView, title: str | None = None) -> None:
        super().__init__()
        self._view, self._title = view, title
        self.kind = Choice("Smoothing", {SmoothingKind.EMA: "EMA", SmoothingKind.ROLLING: "Mean"}, self._apply)
        self.kind.setToolTip("Smoothing: a debiased exponential moving average, or a rolling mean of so many points")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Amount of smoothing")
        self.slider.setPageStep(2)
        self.slider.setRange(0, len(_AMOUNTS[SmoothingKind.EMA]) - 1)
        self.slider.setFixedWidth(90)
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.valueChanged.connect(self._apply)
        self._amount = Label(tone="muted")
        self._amount.setFixedWidth(self.fontMetrics().horizontalAdvance("0.9999"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in self.kind, self.slider, self._amount:
            layout.addWidget(widget)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.show_view()

    def _apply(self, _: object) -> None:
        smoothing = Smoothing(self.kind.chosen, _AMOUNTS[self.kind.chosen][self.slider.value()])
        self._view.change_style(self._title, smoothing=smoothing)

    def show_view(self) -> None:
        smoothing = self._view.style_of(self._title).smoothing
        amounts = _AMOUNTS[smoothing.kind]
        self.kind.show_value(smoothing.kind)
        with QSignalBlocker(self.slider):
            self.slider.setValue(min(range(len(amounts)), key=lambda at: abs(amounts[at] - smoothing.amount)))
        self._amount.setText(f"{smoothing.amount:g}" if smoothing.smoother() else "off")

"""The axes, limits and smoothing of one plot or of all. Changes show at once."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QHBoxLayout, QLineEdit, QPushButton, QWidget

from ...core.analysis.curves.axes import AXIS_TITLES, AnyAxis, TagAxis, XAxis, axis_title
from ...core.analysis.curves.plots import Split
from ...core.analysis.curves.style import limit_text, parse_limits
from ...core.base.errors import InputError
from ...core.runs.tags import natural_key
from ...core.workspace.plots.view import PlotView
from ..shell.focus import step_focus
from ..shell.theme import SPACE
from ..widgets.controls import Choice, mark_invalid
from ..widgets.labels import ElidedLabel, Label
from .smoothing_control import SmoothingControl

WIDTH = 330
_SPLITS = {Split.RETURNS: "Returns and groups apart", Split.ALL: "All plots apart", Split.NONE: "Together"}
_SWITCHES = {"log_x": "Log x", "log_y": "Log y", "ignore_outliers": "Ignore outliers"}


class AxisChoice(Choice[AnyAxis]):
    """For the plot with that `title`, or for all. `tags` are asked for when the list opens."""

    def __init__(self, view: PlotView, title: str | None, tags: Callable[[], Iterable[str]]) -> None:
        super().__init__("X axis", AXIS_TITLES, lambda axis: view.change_style(title, axis=axis))
        self._view, self._title, self._tags = view, title, tags
        self.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(9)
        self.setMaxVisibleItems(20)
        self.show_view()

    def show_view(self) -> None:
        if (axis := self._view.style_of(self._title).axis) != self.value:
            self.offer(AXIS_TITLES | {axis: axis_title(axis)})
            self.show_value(axis)

    def showPopup(self) -> None:
        tags: dict[AnyAxis, str] = {TagAxis(tag): tag for tag in sorted(self._tags(), key=natural_key)}
        self.offer(AXIS_TITLES | tags | {self.chosen: axis_title(self.chosen)})
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 4 * SPACE, 2 * WIDTH))
        super().showPopup()


class OptionsPopup(QFrame):
    """For the plot with that `title`, or for all. With `splits`, the latter also says how environments are divided."""

    def __init__(
        self, parent: QWidget, view: PlotView, title: str | None, tags: Callable[[], Iterable[str]], splits: bool
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setObjectName("palette")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)
        self._view, self._title = view, title
        heading = ElidedLabel(kind="title")
        heading.setText("All plots" if title is None else title)
        self.setAccessibleName(f"Options for {heading.text()}")
        self.axis, self.smoothing = AxisChoice(view, title, tags), SmoothingControl(view, title)
        self.switches = {name: QCheckBox(text) for name, text in _SWITCHES.items()}
        for name, switch in self.switches.items():
            switch.clicked.connect(lambda on, name=name: view.change_style(title, **{name: on}))
        self.limits = {side: (self._field(side, "from"), self._field(side, "to")) for side in "xy"}
        self.complaint = Label(tone="bad", wrap=True)
        self.reset = QPushButton("Reset this plot")
        self.reset.clicked.connect(lambda: view.reset_style(title or ""))
        self.split = Choice("Environments", _SPLITS, lambda split: view.arrange(split=split))

        form = QFormLayout(self)
        form.setContentsMargins(*[3 * SPACE // 2] * 4)
        form.addRow(heading)
        form.addRow("X axis", self.axis)
        form.addRow("Smoothing", self.smoothing)
        for side, (low, high) in self.limits.items():
            form.addRow(f"{side.upper()} from", _row(low, Label("to"), high))
        form.addRow(_row(*self.switches.values()))
        form.addRow("Environments", self.split)
        form.addRow(self.reset)
        form.addRow(self.complaint)
        form.setRowVisible(self.split, splits and title is None)
        form.setRowVisible(self.reset, title is not None)
        self.setMinimumWidth(WIDTH)
        self._typed: dict[str, tuple[str, ...]] = {}
        view.changed.connect(self._show_view)
        self._show_view()

    def open_beside(self, anchor: QWidget) -> None:
        """A plot stays in sight where the window has room beside or below it."""
        self.resize(WIDTH, self.sizeHint().height())
        window, corner = anchor.window().geometry(), anchor.mapToGlobal(QPoint())
        left, right = corner.x() - self.width() - 2, corner.x() + anchor.width() + 2
        if self._title is not None and (right + self.width() <= window.right() or left >= window.left()):
            x, y = right if right + self.width() <= window.right() else left, corner.y()
        else:
            x, y = right - self.width() - SPACE, corner.y() + anchor.height()
        self.move(max(x, window.left()), max(min(y, window.bottom() - self.height() - 6 * SPACE), window.top()))
        self.show()
        self.limits["y"][0].setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        for side in self.limits:
            self._take_limits(side)
        self._view.changed.disconnect(self._show_view)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return step_focus(self, forwards)

    def _field(self, side: str, end: str) -> QLineEdit:
        field = QLineEdit(placeholderText="auto")
        field.setAccessibleName(f"{side.upper()} {end}")
        field.editingFinished.connect(partial(self._take_limits, side))
        return field

    def _take_limits(self, side: str) -> None:
        style, fields = self._view.style_of(self._title), self.limits[side]
        low, high = (field.text() for field in fields)
        axis, log, complaint = style.axis if side == "x" else None, style.has_log_x if side == "x" else style.log_y, ""
        if (low, high) != self._typed[side]:
            try:
                self._view.change_style(self._title, **{f"{side}_limits": parse_limits(low, high, axis, log)})
            except InputError as error:
                complaint = str(error)
        for field in fields:
            mark_invalid(field, bool(complaint))
        self._complain(complaint)

    def _complain(self, text: str) -> None:
        self.complaint.setText(text)
        self.complaint.setVisible(bool(text))
        self.resize(self.width(), max(self.heightForWidth(self.width()), self.minimumSizeHint().height()))

    def _show_view(self) -> None:
        style = self._view.style_of(self._title)
        self.axis.show_view()
        self.smoothing.show_view()
        self.split.show_value(self._view.split)
        for name, switch in self.switches.items():
            switch.setChecked(getattr(style, name))
        self.switches["log_x"].setVisible(style.axis is not XAxis.WALL_TIME)
        self.reset.setEnabled(self._title in self._view.overrides)
        for side, limits, axis in ("x", style.x_limits, style.axis), ("y", style.y_limits, None):
            if (texts := tuple(limit_text(limit, axis) for limit in limits)) != self._typed.get(side):
                self._typed[side] = texts
                for field, text in zip(self.limits[side], texts, strict=True):
                    field.setText(text)
                    mark_invalid(field, False)
                self._complain("")


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row

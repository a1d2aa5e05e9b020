"""The lines of the form that say which settings are swept, and over what."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from ....core.base.errors import InputError
from ....core.training.config.settings import Setting
from ...forms.settings_form import LABEL_LETTERS
from ...shell.theme import SPACE, Theme
from ...widgets.controls import Choice, icon_button, searchable_box
from ...widgets.labels import tooltip

GRID = "grid"
KINDS = {
    GRID: "Grid",
    "choice": "Random choice",
    "uniform": "Uniform from, to",
    "loguniform": "Log-uniform from, to",
}
_EXAMPLES = {GRID: "1e-3, 3e-4", "choice": "32, 64, 128", "uniform": "0.9, 0.999", "loguniform": "1e-5, 1e-2"}
_OFTEN_SWEPT = ("lr", "gamma", "batch_size", "hidden")


class SweepAxis(NamedTuple):
    key: str
    kind: str
    text: str


class AxisLine(QWidget):
    edited = Signal()
    removed = Signal(object)

    def __init__(self, theme: Theme, axis: SweepAxis) -> None:
        super().__init__()
        self._settings: Mapping[str, Setting] = {}
        self.key = searchable_box("Swept setting")
        self.key.setFixedWidth(LABEL_LETTERS * self.fontMetrics().horizontalAdvance("e"))
        self.key.setEditText(axis.key)
        self.kind = Choice("How it is swept", KINDS, lambda _: self._edit())
        self.kind.show_value(axis.kind)
        self.values = QLineEdit(axis.text)
        self.values.setAccessibleName("Values")
        self.remove_button = icon_button(theme, "close", "Do not sweep this", lambda: self.removed.emit(self))
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(SPACE // 2)
        for widget in self.key, self.kind, self.values, self.remove_button:
            line.addWidget(widget, widget is self.values)
        self.key.editTextChanged.connect(self._edit)
        self.values.textChanged.connect(self._edit)

    @property
    def axis(self) -> SweepAxis:
        return SweepAxis(self.key.currentText().strip(), self.kind.chosen, self.values.text().strip())

    def offer(self, settings: Mapping[str, Setting]) -> None:
        if settings is not self._settings:
            self._settings, key = settings, self.key.currentText()
            with QSignalBlocker(self.key):
                self.key.clear()
                self.key.addItems([name for name in settings if name != "seed"])
                self.key.setCurrentIndex(self.key.findText(key))
                self.key.setEditText(key)
            self._explain()

    def _edit(self) -> None:
        self._explain()
        self.edited.emit()

    def _explain(self) -> None:
        key, kind, _ = self.axis
        setting = self._settings.get(key)
        example = _EXAMPLES[kind]
        if setting and kind in (GRID, "choice"):
            by_kind = {"sizes": "[64,64], [128,128]", "bool": "true, false", "int": _EXAMPLES["choice"]}
            example = ", ".join(setting.choices) or by_kind.get(setting.kind, _EXAMPLES[GRID])
        self.values.setPlaceholderText(f"such as {example}")
        self.key.setToolTip(tooltip(setting.help if setting else ""))


class AxisLines(QWidget):
    edited = Signal()

    def __init__(self, theme: Theme, axes: Iterable[SweepAxis]) -> None:
        super().__init__()
        self._theme = theme
        self._settings: Mapping[str, Setting] = {}
        self.lines: list[AxisLine] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(SPACE - 2)
        for axis in axes:
            self._append(axis)

    @property
    def axes(self) -> list[SweepAxis]:
        return [line.axis for line in self.lines]

    def offer(self, settings: Mapping[str, Setting]) -> None:
        self._settings = settings
        for line in self.lines:
            line.offer(settings)

    def add(self) -> None:
        taken = {axis.key for axis in self.axes}
        self._append(SweepAxis(next((key for key in _OFTEN_SWEPT if key not in taken), ""), GRID, ""))
        self.lines[-1].key.setFocus()
        self.edited.emit()

    def _append(self, axis: SweepAxis) -> None:
        line = AxisLine(self._theme, axis)
        line.offer(self._settings)
        line.edited.connect(self.edited)
        line.removed.connect(self._remove)
        self.lines.append(line)
        self._column.addWidget(line)

    def _remove(self, line: AxisLine) -> None:
        self.lines.remove(line)
        self._column.removeWidget(line)
        line.hide()
        line.deleteLater()
        self.edited.emit()


def grid_and_random(axes: Sequence[SweepAxis]) -> tuple[dict[str, str], dict[str, str]]:
    """As after `--grid` and `--random`."""
    keys = [axis.key for axis in axes]
    for key in keys:
        if not key or keys.count(key) > 1:
            raise InputError(f"{key} is swept twice: give all its values at once" if key else "choose what to sweep")
    grid = {key: text for key, kind, text in axes if kind == GRID}
    return grid, {key: f"{kind}({text})" for key, kind, text in axes if kind != GRID}

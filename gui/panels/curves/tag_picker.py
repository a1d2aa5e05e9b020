"""Picks the tags that one plot should hold."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QVBoxLayout

from ....core.analysis.curves.plots import Plot
from ....core.base.matching import matcher
from ....core.runs.tags import natural_key
from ...shell.context import Shell
from ...widgets.controls import filter_field
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label
from ...widgets.tick_list import TickList


class TagPicker(Dialog):
    def __init__(self, shell: Shell, tags: Iterable[str], start: Plot | None, then: Callable[[Plot], object]) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Plot tags together")
        self.resize(520, 560)
        self._then = then
        chosen = start.tags if start else ()
        self.name = QLineEdit(placeholderText="Title of the plot")
        self.name.setAccessibleName("Title of the plot")
        self.filter = filter_field(shell.theme, "Filter tags", self._filter)
        self._tags = sorted(tags, key=lambda tag: (tag not in chosen, natural_key(tag)))
        self.list = TickList("Tags", chosen)
        self._filter("")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._add = buttons.addButton("Pin the plot", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.list.itemChanged.connect(self._allow_adding)
        layout = QVBoxLayout(self)
        hint = Label("Tick the curves to draw in one plot, such as the names that two tools give one loss.", wrap=True)
        for widget in hint, self.filter, self.list, self.name, buttons:
            layout.addWidget(widget)
        self._allow_adding()

    def accept(self) -> None:
        if tags := self._ticked():
            self._then(Plot(self.name.text().strip() or " + ".join(tags), tags))
            super().accept()

    def _ticked(self) -> tuple[str, ...]:
        return tuple(tag for tag in self._tags if tag in self.list.ticked)

    def _allow_adding(self) -> None:
        self._add.setEnabled(bool(self._ticked()))

    def _filter(self, query: str) -> None:
        self.list.offer({tag: tag for tag in filter(matcher(query), self._tags)})

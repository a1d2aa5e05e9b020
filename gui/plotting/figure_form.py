"""The fields of the figure dialog: a page each for its panels, its legend and its size and lettering."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import structs
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QColor, QFontDatabase, QIcon, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QPushButton,
    QTabWidget,
    QWidget,
)

from ...core.analysis.curves.axes import XAxis
from ...core.analysis.curves.style import limit_text, parse_limits
from ...core.analysis.figures.charts import Chart, ChartForm, Pane
from ...core.analysis.figures.plots import FigurePlot, SavedFigure
from ...core.analysis.figures.rendering import colours_of
from ...core.analysis.figures.style import BUNDLED_FONTS, COLUMN_INCHES, LegendPlace
from ...core.base.errors import InputError
from ..widgets.controls import Choice, mark_invalid, searchable_box
from ..widgets.dialogs import show_dialog

WIDTHS = {COLUMN_INCHES: "One column", 5.5: "Single-column page", 6.75: "Two columns", 0: "Other"}
_PANE_TEXTS = {"title": "Title", "x_label": "X label", "y_label": "Y label"}


class FigureForm(QTabWidget):
    """Edits `figure`. `offered` are the plots that can be added as panels, under the text that adds them."""

    changed = Signal()

    def __init__(self, figure: SavedFigure, offered: Mapping[str, Sequence[FigurePlot]]) -> None:
        super().__init__()
        self.tabBar().setAccessibleName("Settings of the figure")
        self.figure, self._offered = figure, offered
        self.complaint = ""
        """About limits that cannot be read."""
        self._chart = Chart("", ChartForm.LINES, ())
        self._colours: dict[str, str] = {}
        self._pane_keys = [each.plot.title for each in figure.plots]
        self._filled: tuple[object, object] = None, None
        """The panel and the entry that the fields are about."""
        self._build_panels(self._page("Panels"))
        self._build_legend(self._page("Legend"))
        self._build_page(self._page("Size and text"))
        self._list_panes(0)

    def show_chart(self, chart: Chart) -> None:
        if not self._chart.panes:
            self.note_field.setText(chart.note if self.figure.style.note is None else self.figure.style.note)
            self.note_field.setCursorPosition(0)
        self._chart = chart
        if not self.figure.plots:
            self._pane_keys = [pane.key for pane in chart.panes]
        self._list_panes(self.panes.currentRow())
        self._list_entries()

    def _page(self, title: str) -> QFormLayout:
        self.addTab(page := QWidget(), title)
        return QFormLayout(page)

    def _build_panels(self, form: QFormLayout) -> None:
        self.panes = QListWidget()
        self.panes.setAccessibleName("Panels")
        self.panes.currentRowChanged.connect(self._fill_fields)
        form.addRow(self.panes)
        self.adder = searchable_box("Add a panel")
        self.adder.setSizeAdjustPolicy(self.adder.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.adder.addItems(list(self._offered))
        self.adder.setCurrentIndex(-1)
        if typed := self.adder.lineEdit():
            typed.setPlaceholderText("An environment or a tag")
        self.adder.textActivated.connect(self.add_panes)
        if self.figure.plots:
            moves = {"Up": partial(self._move_pane, -1), "Down": partial(self._move_pane, 1)}
            form.addRow(_buttons({**moves, "Remove": self._remove_pane}))
            form.addRow("Add", self.adder)
        else:
            self.adder.deleteLater()
        self.pane_fields = {
            name: _text(form, title, partial(self._set_pane_text, name)) for name, title in _PANE_TEXTS.items()
        }
        self.limits: dict[str, list[QLineEdit]] = {}
        for axis in "xy":
            row, self.limits[axis] = QHBoxLayout(), [QLineEdit(placeholderText="Automatic") for _ in range(2)]
            for field, end in zip(self.limits[axis], ("Lowest", "Highest"), strict=True):
                field.setAccessibleName(f"{end} {axis}")
                field.textEdited.connect(self._read_limits)
                row.addWidget(field)
            form.addRow(f"{axis.upper()} limits", row)
        form.addRow(_buttons({"Give all panels these limits": self._copy_limits}))

    def _build_legend(self, form: QFormLayout) -> None:
        self.entries = QListWidget()
        self.entries.setAccessibleName("Legend entries")
        self.entries.currentRowChanged.connect(self._fill_fields)
        form.addRow(self.entries)
        moves = {"Up": partial(self.move_entry, -1), "Down": partial(self.move_entry, 1)}
        form.addRow(_buttons({**moves, "Colour…": self._ask_for_colour}))
        self.label_field = _text(form, "Label", self._set_label)
        places = {place: place.capitalize() for place in LegendPlace}
        self.place = Choice("Place of the legend", places, lambda place: self._set(legend=place))
        self.place.show_value(self.figure.style.legend)
        form.addRow("Place", self.place)
        self.counts = self._switch(form, "counts", "Mark the number of runs, as n=")
        self.dashed = self._switch(form, "dashed", "Dash the lines, for print in grey")

    def _build_page(self, form: QFormLayout) -> None:
        style = self.figure.style
        self.fits = Choice("Fits", WIDTHS, lambda inches: self.width_field.setValue(inches or self.width_field.value()))
        self.fits.show_value(style.width_inches if style.width_inches in WIDTHS else 0)
        form.addRow("Fits", self.fits)
        self.width_field = _number(form, "Width", (1, 30), style.width_inches, " in", self._set_width)
        height, columns = style.height_inches or 0.75, style.columns
        self.height_field = _number(
            form, "Height", (0.75, 30), height, " in", lambda it: self._set(height_inches=it if it >= 1 else None)
        )
        self.height_field.setSpecialValueText("As needed")
        self.columns_field = _number(form, "Columns", (0, 12), columns, "", lambda it: self._set(columns=int(it)))
        self.columns_field.setSpecialValueText("As many as fit")
        self.font_box = searchable_box("Font")
        self.font_box.setSizeAdjustPolicy(self.font_box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.font_box.addItems(list(dict.fromkeys([*BUNDLED_FONTS, style.font, *QFontDatabase.families()])))
        self.font_box.setCurrentText(style.font)
        self.font_box.textActivated.connect(lambda font: self._set(font=font))
        form.addRow("Font", self.font_box)
        _number(form, "Text size", (5, 24), style.font_points, " pt", lambda it: self._set(font_points=it))
        self.title_field = _text(form, "Title", lambda text: self._set(title=text))
        self.title_field.setText(style.title)
        self.note_field = _text(form, "Note", lambda text: self._set(note=text))
        self.maths = self._switch(form, "maths", "Set $…$ as maths in the texts that I type")

    def add_panes(self, choice: str) -> None:
        """The figure widens by itself for its second panel."""
        had, added = self.figure.plots, self._offered.get(choice, ())
        new = [each for each in added if each.plot.title not in self._pane_keys]
        if new and len(had) == 1 and self.figure.style.width_inches == COLUMN_INCHES:
            self.width_field.setValue(max(WIDTHS))
        self.adder.setCurrentIndex(-1)
        self._set_plots([*had, *new], len(had) if new else self.panes.currentRow())

    def move_entry(self, by: int) -> None:
        order, row = list(self._colours), self.entries.currentRow()
        if order and 0 <= row + by < len(order):
            order.insert(row + by, order.pop(row))
            self._set(order=tuple(order))
            self._list_entries()

    @property
    def _entry(self) -> str | None:
        return list(self._colours)[row] if (row := self.entries.currentRow()) >= 0 else None

    @property
    def _pane_key(self) -> str:
        return self._pane_keys[self.panes.currentRow()] if self._pane_keys else ""

    @property
    def _pane(self) -> Pane | None:
        """None until it has been drawn."""
        return next((pane for pane in self._chart.panes if pane.key == self._pane_key), None)

    def _switch(self, form: QFormLayout, name: str, title: str) -> QCheckBox:
        box = QCheckBox(title)
        box.setChecked(getattr(self.figure.style, name))
        box.toggled.connect(lambda on: self._set(**{name: on}))
        form.addRow(box)
        return box

    def _set(self, **changes: Any) -> None:
        self.figure = structs.replace(self.figure, style=structs.replace(self.figure.style, **changes))
        self.changed.emit()

    def _set_width(self, inches: float) -> None:
        self.fits.show_value(inches if inches in WIDTHS else 0)
        self._set(width_inches=inches)

    def _set_panes(self, keys: Sequence[str], **changes: Any) -> None:
        style = self.figure.style
        self._set(panes=style.panes | {key: structs.replace(style.pane(key), **changes) for key in keys})

    def _set_pane_text(self, name: str, text: str) -> None:
        """An axis label goes for all panels that show the same quantity."""
        own = {pane.key: getattr(self._chart.axes_of(pane), name, pane) for pane in self._chart.panes}
        self._set_panes([key for key in own if own[key] == own.get(self._pane_key)], **{name: text})

    def _copy_limits(self) -> None:
        own = self.figure.style.pane(self._pane_key)
        self._set_panes(self._pane_keys, x_limits=own.x_limits, y_limits=own.y_limits)

    def _read_limits(self) -> None:
        if not (pane := self._pane):
            return
        axes, self.complaint = self._chart.axes_of(pane), ""
        for name, axis, log in ("x", self._x_axis, axes.log_x), ("y", None, axes.log_y):
            low, high = self.limits[name]
            try:
                limits, complaint = {f"{name}_limits": parse_limits(low.text(), high.text(), axis, log)}, ""
            except InputError as error:
                limits, complaint = {}, str(error)
            for field in low, high:
                mark_invalid(field, bool(complaint))
            self.complaint = self.complaint or complaint
            self._set_panes([pane.key], **limits)

    @property
    def _x_axis(self) -> Any:
        return self.figure.plots[self.panes.currentRow()].style.axis if self.figure.plots else XAxis.STEP

    def _set_plots(self, plots: Sequence[FigurePlot], row: int) -> None:
        self.figure = structs.replace(self.figure, plots=tuple(plots))
        self._pane_keys = [each.plot.title for each in plots]
        self._list_panes(row)
        self.changed.emit()

    def _move_pane(self, by: int) -> None:
        plots, row = list(self.figure.plots), self.panes.currentRow()
        if 0 <= row + by < len(plots):
            plots.insert(row + by, plots.pop(row))
            self._set_plots(plots, row + by)

    def _remove_pane(self) -> None:
        plots, row = list(self.figure.plots), self.panes.currentRow()
        if plots[1:]:
            self._set_plots(plots[:row] + plots[row + 1 :], row)

    def _set_label(self, text: str) -> None:
        if (entry := self._entry) is not None:
            self._set(labels=self.figure.style.labels | {entry: text})

    def _ask_for_colour(self) -> None:
        if (entry := self._entry) is not None:
            dialog = QColorDialog(QColor(self._colours[entry]), self)
            dialog.colorSelected.connect(lambda it: self._set(colours=self.figure.style.colours | {entry: it.name()}))
            show_dialog(dialog)

    def _list_panes(self, row: int) -> None:
        _relist(self.panes, [key or self._chart.name for key in self._pane_keys], row)
        self._fill_fields()

    def _list_entries(self) -> None:
        entry, self._colours = self._entry, colours_of(self._chart, self.figure.style)
        labels = list(self._colours)
        names = [self._chart.names.get(label, label) for label in labels]
        _relist(self.entries, names, labels.index(entry) if entry in labels else 0)
        swatch = QPixmap(12, 12)
        for row, colour in enumerate(self._colours.values()):
            swatch.fill(QColor(colour))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            self.entries.item(row).setIcon(icon)
        self._fill_fields()

    def _fill_fields(self) -> None:
        """Only for another panel or entry, so that nothing changes under the user's typing."""
        style, pane, entry, before = self.figure.style, self._pane, self._entry, self._filled
        self._filled = pane and pane.key, entry
        if entry is not None and entry != before[1]:
            self.label_field.setText(style.labels.get(entry) or self._chart.names.get(entry, entry))
        if pane and pane.key != before[0]:
            typed, own = style.pane(pane.key), {"title": pane.title} | vars(self._chart.axes_of(pane))
            for name, field in self.pane_fields.items():
                field.setText(own[name] if (text := getattr(typed, name)) is None else text)
            for name, axis, limits in ("x", self._x_axis, typed.x_limits), ("y", None, typed.y_limits):
                for field, limit, of_plot in zip(self.limits[name], limits, own[f"{name}_limits"], strict=True):
                    field.setText(limit_text(limit, axis))
                    field.setPlaceholderText("Automatic" if of_plot is None else "As in the plot")
                    mark_invalid(field, False)
            if self.complaint:
                self.complaint = ""
                self.changed.emit()


def _relist(view: QListWidget, texts: list[str], row: int) -> None:
    with QSignalBlocker(view):
        if texts != [view.item(each).text() for each in range(view.count())]:
            view.clear()
            view.addItems(texts)
        view.setCurrentRow(min(max(row, 0), len(texts) - 1))


def _buttons(actions: Mapping[str, Callable[[], object]]) -> QHBoxLayout:
    row = QHBoxLayout()
    for title, action in actions.items():
        row.addWidget(button := QPushButton(title, autoDefault=False))
        button.clicked.connect(lambda _=False, action=action: action())
    return row


def _text(form: QFormLayout, name: str, on_edit: Callable[[str], object]) -> QLineEdit:
    form.addRow(name, field := QLineEdit())
    field.textEdited.connect(on_edit)
    return field


def _number(
    form: QFormLayout, name: str, ends: tuple[float, int], value: float, unit: str, on_change: Callable[[float], object]
) -> QDoubleSpinBox:
    step, decimals = (0.25, 2) if unit == " in" else (1, 0)
    field = QDoubleSpinBox(suffix=unit, decimals=decimals, minimum=ends[0], maximum=ends[1], singleStep=step)
    field.setValue(value)
    field.valueChanged.connect(on_change)
    form.addRow(name, field)
    return field

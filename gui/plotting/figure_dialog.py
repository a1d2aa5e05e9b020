"""Exports a chart as a figure for a paper, with a preview drawn by what draws the file."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QRectF, QSizeF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from ...core.analysis.figures.charts import Chart
from ...core.analysis.figures.rendering import (
    COLUMN_INCHES,
    FIGURE_KINDS,
    MOST_LEGEND_ENTRIES,
    FigureStyle,
    render,
    save_figure,
)
from ...core.base.safe_names import safe_file_name
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..widgets.controls import Choice
from ..widgets.dialogs import Dialog, ask_where_to_save
from ..widgets.labels import Label

WIDTHS = {COLUMN_INCHES: "One column", 5.5: "Single-column page", 6.75: "Two columns", 0: "Other"}
PREVIEW_PIXELS = 1200
TYPING_PAUSE_MS = 200


class _Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the figure")
        self.setMinimumSize(420, 320)
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        place = QRectF()
        place.setSize(QSizeF(self.image.size()).scaled(QSizeF(self.size()), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")
            else:
                size, smoothly = place.size() * self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
                painter.drawImage(place, self.image.scaled(size.toSize(), mode=smoothly))


class FigureDialog(Dialog):
    """Holds the chart as it was when asked for, whatever the runs do meanwhile."""

    def __init__(self, shell: Shell, chart: Chart) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Export figure")
        self.resize(1040, 600)
        self._shell, self._chart, self._runner = shell, chart, LatestJobRunner(shell.jobs)
        self._redraw = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._redraw.timeout.connect(self._draw_preview)
        self.preview = _Preview()
        self.message = Label(wrap=True)
        body = QWidget()
        self._form = QFormLayout(body)
        self.layout_choice = Choice(
            "Fits", WIDTHS, lambda inches: self.width_field.setValue(inches or self.width_field.value())
        )
        self._form.addRow("Fits", self.layout_choice)
        self.width_field = self._number("Width", 1, 30, COLUMN_INCHES, " in")
        self.width_field.valueChanged.connect(self._show_layout)
        self.height_field = self._number("Height", 0.75, 30, 0.75, " in")
        self.height_field.setSpecialValueText("As needed")
        self.font_field = self._number("Text size", 5, 24, 8, " pt")
        self.font_field.setDecimals(0)
        self.font_field.setSingleStep(1)
        self.dashed = QCheckBox("Dash the lines, for print in grey")
        self.dashed.toggled.connect(self._changed)
        self._form.addRow("", self.dashed)
        self.title_field = self._text("Title", "")
        self.x_field = self._text("X axis", chart.x_label)
        self.y_field = self._text("Y axis", chart.y_label)
        self.note_field = self._text("Note", chart.note)
        self.pane_fields = {
            pane.title: self._text(f"Panel {number}", pane.title)
            for number, pane in enumerate(chart.panes, 1)
            if pane.title
        }
        self.label_fields = {
            label: self._text(f"Label {number}", label)
            for number, label in enumerate(chart.labels[:MOST_LEGEND_ENTRIES], 1)
        }
        fields = QScrollArea(widgetResizable=True)
        fields.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        fields.setWidget(body)
        fields.setFixedWidth(360)

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close, self)
        buttons.rejected.connect(self.reject)
        self.numbers_button = buttons.addButton("Save the numbers…", QDialogButtonBox.ButtonRole.ActionRole)
        self.numbers_button.clicked.connect(lambda: self._ask_to_save({"csv": "Plotted numbers"}))
        self.save_button = buttons.addButton("Save the figure…", QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button.setDefault(True)
        self.save_button.clicked.connect(lambda: self._ask_to_save(FIGURE_KINDS))
        layout = QGridLayout(self)
        layout.addWidget(fields, 0, 0)
        layout.addWidget(self.preview, 0, 1)
        layout.addWidget(self.message, 1, 0, 1, 2)
        layout.addWidget(buttons, 2, 0, 1, 2)
        self._draw_preview()

    @property
    def busy(self) -> bool:
        return self._redraw.isActive() or self._runner.busy

    def done(self, result: int) -> None:
        self._redraw.stop()
        self._runner.cancel()
        super().done(result)

    def _number(self, name: str, least: float, most: float, value: float, unit: str) -> QDoubleSpinBox:
        field = QDoubleSpinBox(suffix=unit, minimum=least, maximum=most, singleStep=0.25, value=value)
        field.valueChanged.connect(self._changed)
        self._form.addRow(name, field)
        return field

    def _text(self, name: str, text: str) -> QLineEdit:
        field = QLineEdit(text)
        field.setCursorPosition(0)
        field.textChanged.connect(self._changed)
        self._form.addRow(name, field)
        return field

    def _show_layout(self, inches: float) -> None:
        self.layout_choice.show_value(inches if inches in WIDTHS else 0)

    def _changed(self) -> None:
        self._redraw.start()

    def _figure(self) -> tuple[Chart, FigureStyle]:
        texts = self.x_field.text(), self.y_field.text(), self.note_field.text()
        style = FigureStyle(
            self.width_field.value(),
            self.height_field.value() if self.height_field.value() >= 1 else None,
            self.font_field.value(),
            self.title_field.text(),
            {label: field.text() for label, field in self.label_fields.items()},
            self.dashed.isChecked(),
        )
        titles = {title: field.text() for title, field in self.pane_fields.items()}
        panes = tuple(replace(pane, title=titles.get(pane.title, "")) for pane in self._chart.panes)
        return replace(self._chart, panes=panes, x_label=texts[0], y_label=texts[1], note=texts[2]), style

    def _draw_preview(self) -> None:
        chart, style = self._figure()
        dpi = PREVIEW_PIXELS / max(style.width_inches, style.height_inches or 0)
        self._runner.run(
            lambda _: QImage.fromData(render(chart, style, "png", dpi)), self._show_preview, self._show_error
        )

    def _show_preview(self, image: QImage) -> None:
        self.preview.image = image
        self.preview.update()
        self.message.clear()

    def _show_error(self, message: str) -> None:
        self.message.set_tone("bad")
        self.message.setText(message)

    def _ask_to_save(self, kinds: dict[str, str]) -> None:
        ask_where_to_save(self, "Export figure", safe_file_name(self._chart.name), kinds, self._save)

    def _save(self, path: Path) -> None:
        (chart, style), shell = self._figure(), self._shell
        shell.jobs.run(
            lambda _: save_figure(chart, style, path),
            lambda _: shell.notify(f"Saved {path}"),
            label=f"Saving {path.name}",
        )

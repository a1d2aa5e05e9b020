"""One expression, typed or picked: on a tile beside the mask, as a ROC curve, and at a threshold."""

from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QSlider, QVBoxLayout, QWidget

from ....core.base.numbers import number_text
from ....core.base.progress import Progress
from ....core.index_search.datasets.pictures import TileView
from ....core.index_search.datasets.store import Dataset
from ....core.index_search.datasets.tiles import TileSplit
from ....core.index_search.expressions.notation import MistakeError, as_readable, parse
from ....core.index_search.expressions.tree import Expression
from ....core.index_search.scoring.full_pass import Scored, assess
from ....core.index_search.scoring.roc import Separation
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.controls import Choice, icon_button, mark_invalid, menu_button
from ...widgets.labels import ElidedLabel, Label
from .roc_plot import RocPlot
from .tile_pictures import TilePictures, legend

COPY_COMMANDS = ("expression.copy_text", "expression.copy_numpy", "expression.copy_latex")
SIDES = ("Searched", "Held out")
FIGURES = ("AUC", "Precision", "Recall", "F1")
SLOW_BYTES = 50 * 10**6
"""Scoring more than this shows in the status bar, where it can be cancelled."""


@dataclass(frozen=True)
class InspectedExpression:
    dataset: Dataset
    split: TileSplit
    tree: Expression


class Inspector(QWidget):
    typed = Signal(object)
    """An expression, or None for an empty field."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._scoring, self._drawing = LatestJobRunner(shell.jobs), LatestJobRunner(shell.jobs)
        self.subject: InspectedExpression | None = None
        self._scored: Scored | None = None
        self._separation: Separation | None = None
        self._tile_view: TileView | None = None
        self.field = QLineEdit(placeholderText="Type an expression, such as (c1 - c0) / (c1 + c0)")
        self.field.setAccessibleName("Expression")
        self.field.setAcceptDrops(False)
        self.field.textEdited.connect(lambda: self._read_field(point_at_error=False))
        self.field.returnPressed.connect(lambda: self._read_field(point_at_error=True))
        self.mistake = ElidedLabel()
        self.mistake.hide()
        self.tile = Choice[int]("Tile", {}, self._choose_tile)
        self.tile.setMaximumWidth(24 * SPACE)
        self.pictures = TilePictures(shell.theme, outcome=True)
        self.roc = RocPlot(shell.theme)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Threshold")
        self.slider.valueChanged.connect(self._show_threshold)
        self.rule = ElidedLabel()
        self.note = Label(tone="warning", wrap=True)
        self.side_names = [Label(), Label()]
        self.figures = [{name: Label() for name in FIGURES} for _ in SIDES]
        self._arrange()
        shell.theme.changed.connect(self._show_separation)

    def inspect(self, subject: InspectedExpression) -> None:
        before, self.subject = self.subject, subject
        if subject == before:
            return
        dataset, split = subject.dataset, subject.split
        if not before or (before.dataset, before.split) != (dataset, split):
            aside = set(split.set_aside)
            self.tile.offer(
                {place: tile.name + " (held out)" * (place in aside) for place, tile in enumerate(dataset.tiles)}
            )
            self.note.setText(split.note)
            self.note.setVisible(bool(split.note))
        if not (self.field.hasFocus() and self.field.isModified()):
            self.field.setText(as_readable(subject.tree, dataset.band_names))
            self._show_mistake("", point_at_error=False)

        def score(progress: Progress) -> tuple[Scored, Separation]:
            assessment = assess(dataset, split, subject.tree, progress=progress)
            return assessment.result(), Separation.of(assessment)

        is_slow = dataset.size_bytes > SLOW_BYTES
        self._scoring.cancel()
        self._clear_tile()
        self._take_scores(None, None)
        self._scoring.run(
            score, lambda found: self._take_scores(*found), self._fail, "Scoring the expression" * is_slow
        )

    def enter(self, text: str) -> None:
        """As if the user had typed it, and were to go on."""
        self.field.setText(text)
        self.field.setModified(True)
        self.field.setFocus()
        self._read_field(point_at_error=False)

    def _arrange(self) -> None:
        theme, action = self._shell.theme, self._shell.commands.action
        copy = menu_button(theme, "copy", "Copy the expression", map(action, COPY_COMMANDS))
        save = icon_button(theme, "save", "Save its values on this tile as .npy", action("expression.save").trigger)
        top = QHBoxLayout()
        top.setSpacing(SPACE // 2)
        for widget in self.field, self.tile, copy, save:
            top.addWidget(widget)
        numbers = QGridLayout()
        numbers.setHorizontalSpacing(2 * SPACE)
        numbers.setVerticalSpacing(SPACE // 4)
        for row, side_name in enumerate(self.side_names, 1):
            side_name.setTextFormat(Qt.TextFormat.RichText)
            numbers.addWidget(side_name, row, 0)
        for column, name in enumerate(FIGURES, 1):
            for row, label in enumerate([Label(name, tone="muted"), *(side[name] for side in self.figures)]):
                numbers.addWidget(label, row, column, Qt.AlignmentFlag.AlignRight)
        threshold = QVBoxLayout()
        threshold.addStretch()
        for control in self.rule, self.slider, self.note:
            threshold.addWidget(control)
        threshold.addLayout(numbers)
        threshold.addStretch()
        bottom = QHBoxLayout()
        bottom.setSpacing(2 * SPACE)
        bottom.addWidget(self.roc, 1)
        bottom.addLayout(threshold, 2)
        bottom.addSpacing(SPACE)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*[SPACE // 2] * 4)
        layout.setSpacing(SPACE - 2)
        layout.addLayout(top)
        layout.addWidget(self.mistake)
        layout.addWidget(self.pictures, 3)
        layout.addLayout(bottom, 2)

    def _read_field(self, point_at_error: bool) -> None:
        """While the user types, a mistake is only mentioned. Enter points at it."""
        text = self.field.text()
        if not self.subject:
            return
        try:
            tree = parse(text, self.subject.dataset.band_names) if text.strip() else None
        except MistakeError as mistake:
            self._show_mistake(str(mistake), point_at_error)
            if point_at_error:
                self.field.setSelection(mistake.start, mistake.end - mistake.start)
        else:
            self._show_mistake("", point_at_error=False)
            self.typed.emit(tree)

    def _show_mistake(self, message: str, point_at_error: bool) -> None:
        mark_invalid(self.field, point_at_error)
        self.mistake.set_tone("bad" if point_at_error else "muted")
        self.mistake.setText(message)
        # It keeps its line while the user types, or the pictures would jump at every key.
        self.mistake.setVisible(self.field.isModified())

    def _fail(self, message: str) -> None:
        self._take_scores(None, None)
        self._drawing.cancel()
        self.pictures.show_message(message)

    def _take_scores(self, scored: Scored | None, separation: Separation | None) -> None:
        self._scored, self._separation, self._tile_view = scored, separation, None
        levels = len(separation.searched.thresholds) if separation else 0
        with QSignalBlocker(self.slider):
            self.slider.setEnabled(levels > 1)
            self.slider.setRange(0, max(levels - 1, 0))
            self.slider.setSingleStep(max(levels // 500, 1))
            self.slider.setPageStep(max(levels // 20, 1))
            self.slider.setValue(separation.searched.best_place() if separation and levels else 0)
        self._show_separation()

    def _show_separation(self) -> None:
        self.roc.show_curves(self._separation)
        for label, name, colour in zip(self.side_names, SIDES, self.roc.line_colours, strict=True):
            label.setText(legend([(name, colour)], "●"))
        self._show_threshold()
        self._draw_tile()

    def _clear_tile(self) -> None:
        self._drawing.cancel()
        self._tile_view = None
        self.pictures.show_message("")

    def _choose_tile(self, _: int) -> None:
        self._clear_tile()
        self._draw_tile()

    def _draw_tile(self) -> None:
        def take(view: TileView) -> None:
            self._tile_view = view
            self.pictures.show_tile(view, "Values", self._separation.sign if self._separation else 1)
            self._show_threshold()

        if subject := self.subject:
            tile = self.tile.value or 0
            self._drawing.run(
                lambda _: TileView.of(subject.dataset, tile, subject.tree), take, self.pictures.show_message
            )

    def _show_threshold(self) -> None:
        scored, separation = self._scored, self._separation
        for side in self.figures:
            for label in side.values():
                label.setText("–")
        if not (scored and separation and len(separation.searched.thresholds)):
            self.rule.setText("It has a value at no pixel" if scored else "")
            self.pictures.views[-1].show_message("")
            return
        threshold = separation.searched.thresholds[self.slider.value()]
        self.rule.setText(f"Target where the value is {'≥' if separation.sign > 0 else '≤'} {number_text(threshold)}")
        rates = [roc.rates_at(threshold) for roc in (separation.searched, separation.set_aside) if roc]
        for side, auc, each in zip(self.figures, (scored.auc, scored.auc_set_aside), rates, strict=False):
            texts = f"{auc:.4f}", *(f"{value:.3f}" for value in (each.precision, each.recall, each.f1))
            for label, text in zip(side.values(), texts, strict=True):
                label.setText(text)
        self.roc.show_points([(each.false_rate, each.recall) for each in rates])
        if self._tile_view:
            self.pictures.show_outcome(self._tile_view, threshold, separation.sign)

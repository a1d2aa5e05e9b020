"""The controls that say how a run is scored."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox

from ....core.analysis.curves.plots import EPISODE_RETURN, Plot, all_tags
from ....core.analysis.seeds.estimates import INTERVAL_TITLES, Interval
from ....core.analysis.seeds.grouping import Rule
from ....core.analysis.seeds.normalising import Normalising, read_references
from ....core.analysis.seeds.study import StudyConfig, usual_plot
from ....core.base.errors import InputError
from ....core.base.saved_state import Finite, Int32
from ....core.runs import Run
from ....core.runs.tags import is_return_like, natural_key
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.dialogs import ask_for_files

_Scale = Literal["range", "none", "file"]
_SCALES: dict[_Scale, str] = {
    "range": "Scale: min-max",
    "none": "Scale: as logged",
    "file": "Scale: from a file…",
}


class ScoringState(Struct, kw_only=True):
    tag: str = ""
    threshold: str = ""
    at: str = ""
    last: Int32 = 0
    normalising: Mapping[str, tuple[Finite, Finite]] | Literal["range", "none"] = "range"
    interval: Interval = Interval.T


class ScoringBar(Bar):
    def __init__(self, shell: Shell, changed: Callable[[], object]) -> None:
        super().__init__()
        self._shell, self._changed = shell, changed
        self._offered: tuple[frozenset[str], Plot | None] | None = None
        self._chosen_tag = ""
        self.normalising: Normalising = "range"
        self.tag = Choice[Plot]("The curve to compare on", {}, self._choose_plot)
        self.tag.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.tag.setMinimumContentsLength(12)
        self.last = QSpinBox(prefix="Last ", maximum=1_000_000)
        self.last.setSpecialValueText("Last tenth")
        self.last.setKeyboardTracking(False)
        self.last.setFixedWidth(self.fontMetrics().horizontalAdvance("Last tenth") + 5 * SPACE)
        self.last.setAccessibleName("Points in a score")
        self.last.setToolTip("A run's score is the mean of so many of its last points")
        self.last.valueChanged.connect(lambda _: changed())
        self.at = self._number_field(
            "At step", "Scores runs up to this step. Left empty, it is the last they all reach"
        )
        self.threshold = self._number_field("Threshold", "Gives the steps that it took to reach this score")
        self.interval = Choice("The table's 95% intervals", INTERVAL_TITLES, lambda _: changed())
        self.scale = Choice("How scores are normalised in each environment", _SCALES, self._choose_scale)
        buttons = (command_button(shell.commands.action(each)) for each in ("groups.rule", "figure.export"))
        self.add(self.tag, self.last, self.at, self.threshold, self.scale, self.interval, *buttons)

    def show_for(self, runs: Sequence[Run], threshold: bool, scale: bool, interval: bool) -> None:
        self.threshold.setVisible(threshold)
        self.scale.setVisible(scale)
        self.interval.setVisible(interval)
        tags = all_tags(runs)
        if not self._offered or tags != self._offered[0]:
            self._offered = tags, usual_plot(runs)
            ordered = sorted(tags, key=lambda tag: (not is_return_like(tag), natural_key(tag)))
            plots = [EPISODE_RETURN] * (self._offered[1] == EPISODE_RETURN) + list(map(Plot.of_tag, ordered))
            self.tag.offer({plot: plot.title for plot in plots})
        if plot := Plot.of_tag(self._chosen_tag) if self._chosen_tag in tags else self._offered[1]:
            self.tag.show_value(plot)
        else:
            self.tag.setCurrentIndex(-1)

    def study_config(self, rule: Rule) -> StudyConfig:
        threshold, at = _number_in(self.threshold, "the threshold", "195.5"), _number_in(self.at, "the step", "1e6")
        last, interval = self.last.value() or None, self.interval.chosen
        return StudyConfig(self.tag.chosen, rule, last, threshold, self.normalising, interval=interval, at=at)

    def state(self) -> ScoringState:
        return ScoringState(
            tag=self._chosen_tag,
            threshold=self.threshold.text(),
            at=self.at.text(),
            last=self.last.value(),
            normalising=self.normalising,
            interval=self.interval.chosen,
        )

    def restore(self, state: ScoringState) -> None:
        self._chosen_tag = state.tag
        self.threshold.setText(state.threshold)
        self.at.setText(state.at)
        self.interval.show_value(state.interval)
        self.last.setValue(state.last)
        self._normalise(state.normalising)

    def _number_field(self, name: str, tip: str) -> QLineEdit:
        field = QLineEdit(placeholderText=name)
        field.setAccessibleName(name)
        field.setToolTip(tip)
        field.setFixedWidth(84)
        field.setAcceptDrops(False)
        field.editingFinished.connect(self._changed)
        return field

    def _choose_plot(self, plot: Plot) -> None:
        self._chosen_tag = plot.title
        self._changed()

    def _choose_scale(self, scale: _Scale) -> None:
        self._normalise(self.normalising if scale == "file" else scale)
        if scale == "file":
            ask_for_files(self, "Normalising scores: environment, low, high", self._read_references)

    def _read_references(self, paths: list[Path]) -> None:
        self._shell.jobs.run(
            lambda _: {name: pair for path in paths for name, pair in read_references(path).items()}, self._normalise
        )

    def _normalise(self, how: Normalising) -> None:
        self.normalising = how
        self.scale.show_value(how if isinstance(how, str) else "file")
        self._changed()


def _number_in(field: QLineEdit, name: str, example: str) -> float | None:
    text = field.text().strip()
    try:
        return float(text) if text and not math.isnan(float(text)) else None
    except ValueError as error:
        raise InputError(f"{name} must be a number such as {example}, not {text}") from error

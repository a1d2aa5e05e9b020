"""The layers of a run across its checkpoints."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from ....core.analysis.weights.layer_history import LayerHistory, LayerMeasures, first_nan
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.episodes.step_labels import place_text
from ....core.runs import Checkpoint, Run
from ....core.runs.tags import natural_key
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice
from ...widgets.labels import ElidedLabel, Label, Placeholder
from ...widgets.stack import stack
from .layer_map import LayerMap

MEASURES = {"change": "Change since the checkpoint before", "norm": "Norm", "dormant": "Share of dormant units"}
_LACKING = {
    "change": "It takes two checkpoints of one network to see a change.",
    "norm": "These checkpoints hold no layers that can be read.",
    "dormant": "Dormant units are found by running the network, which takes a run of Rollscope's own algorithms.",
}

Columns = Mapping[Checkpoint, Mapping[str, float]]
"""A value for each layer, at each checkpoint."""


class Layers(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._workspace, self._runner, self._history = shell.workspace, LatestJobRunner(shell.jobs), LayerHistory()
        self._shown: tuple[Run, Checkpoint] | None = None
        self._asked: tuple[str, str, Sequence[Checkpoint]] | None = None
        self._checkpoints: list[Checkpoint] = []
        self.measure = Choice("Measure", MEASURES, self._measure_again)
        self.legend = ElidedLabel(tone="muted")
        self.legend.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.legend.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.faults = Label(tone="bad", wrap=True)
        self.faults.setContentsMargins(*[SPACE] * 4)
        self.map = LayerMap(shell.theme)
        self.map.picked.connect(self._choose)
        shell.workspace.fetched.connect(self._take_fetched)
        self._scroll = QScrollArea()
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setWidgetResizable(True)
        self._scroll.setWidget(self.map)
        self.placeholder = Placeholder()
        bar = Bar(self.measure, self.legend)
        stack(self, bar, self.faults, self._scroll, self.placeholder, stretched=[self._scroll, self.placeholder])

    def show_checkpoint(self, run: Run, checkpoint: Checkpoint) -> None:
        self._shown, measure = (run, checkpoint), self.measure.chosen
        asked = run.id, measure, run.checkpoints
        if asked != self._asked:
            if not self._asked or asked[:2] != self._asked[:2]:
                self._runner.cancel()
                self._set_message("Not measured yet.")
            self._asked = asked
            label = f"Measuring the layers of {run.name}"
            if measure != "dormant":
                self._runner.run(
                    partial(self._history.of, run.checkpoints), self._take_readings, self._set_message, label
                )
            elif "rollscope" in run.formats:
                self._runner.run(partial(_dormancy, run), self._show_columns, self._set_message, label)
            else:
                self._set_message(_LACKING[measure])
        self._mark_cursor()

    def _take_fetched(self) -> None:
        if self.isVisible() and self.measure.chosen != "dormant":
            self._measure_again("")
        else:
            self._asked = None

    def _measure_again(self, _: str) -> None:
        self._asked = None
        if self._shown:
            self.show_checkpoint(*self._shown)

    def _set_message(self, text: str) -> None:
        self.placeholder.set_message(text)
        self.legend.setText("")
        self.faults.hide()
        self._scroll.setVisible(not text)

    def _take_readings(self, readings: list[LayerMeasures]) -> None:
        norms = self.measure.chosen == "norm"
        self._show_columns({reading.checkpoint: reading.norms if norms else reading.changes for reading in readings})
        faults = []
        if found := first_nan(readings):
            checkpoint, layers = found
            others = f" and {counted(len(layers) - 1, 'other layer')}" if len(layers) > 1 else ""
            faults.append(f"First NaN or infinity: {place_text(checkpoint, 'sentence')}, in {layers[0]}{others}.")
        if problems := [reading.problem for reading in readings if reading.problem]:
            faults.append(f"{counted(len(problems), 'checkpoint')} could not be read. {problems[0]}")
        self.faults.setText("\n".join(faults))
        self.faults.setVisible(bool(faults))

    def _show_columns(self, columns: Columns) -> None:
        layers = sorted({layer for column in columns.values() for layer in column}, key=natural_key)
        self._set_message("" if layers else _LACKING[self.measure.chosen])
        self._checkpoints = list(columns)
        cells = np.ma.masked_array(
            [[column.get(layer, 0.0) for column in columns.values()] for layer in layers],
            [[layer not in column for column in columns.values()] for layer in layers],
        )
        shares = self.measure.chosen == "dormant"
        self.map.show_cells(layers, [place_text(each, "short") for each in columns], cells, shares)
        if layers:
            low, high = map(self.map.text_of, self.map.scale)
            self.legend.setText(f"{low} to {high} (amber)" + ("" if shares else ", log scale"))
        self._mark_cursor()

    def _mark_cursor(self) -> None:
        checkpoint = self._shown and self._shown[1]
        self.map.chosen = (
            self._checkpoints.index(checkpoint) if checkpoint and checkpoint in self._checkpoints else None
        )
        self.map.update()

    def _choose(self, column: int) -> None:
        if self._shown:
            self._workspace.selection.make_current(self._shown[0].id)
            self._workspace.cursor.choose(self._shown[0], self._checkpoints[column])


def _dormancy(run: Run, progress: Progress) -> Columns:
    from ....core.policies.dormancy import dormancy_of_run

    return dormancy_of_run(run.checkpoints, run.videos, progress)

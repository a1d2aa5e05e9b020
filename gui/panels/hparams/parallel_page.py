from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox

from ....core.analysis.hparams.importance import most_important
from ....core.analysis.hparams.scales import Scale, ScaleKind, scale_of
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ...shell.context import Shell
from .page import HparamsPage, PageData
from .parallel import ParallelChart

NARROWEST_GAP = 104


class ParallelPageState(Struct):
    kinds: dict[str, ScaleKind] = {}
    by_metric: bool | None = None


_Scaled = tuple[PageData, list[Scale], list[Scale]]


class ParallelPage(HparamsPage[_Scaled]):
    name, title, command_title = "parallel", "Parallel", "Parallel coordinates"

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.chart = ParallelChart(shell)
        self.by_metric = QCheckBox("Colour by the metric")
        self.by_metric.clicked.connect(self._pick_colouring)
        self.chart.kind_picked.connect(self._pick_kind)
        self.chart.brushed.connect(self._write_caption)
        self.controls = [self.by_metric]
        self._kinds: dict[str, ScaleKind] = {}
        self._wants_metric: bool | None = None
        """None until the user has said."""
        self._axes_note = ""
        self.lay_out(self.chart)

    def work(self) -> Callable[[PageData, Progress], _Scaled]:
        return partial(_scales, dict(self._kinds), self._most_axes)

    def show_result(self, result: _Scaled) -> None:
        data, hparams, metrics = result
        self.by_metric.setChecked(self._colours_by_metric)
        self.chart.coloured_by = metrics[-1] if metrics and self._colours_by_metric else None
        self.chart.show_scales(data.hparam_table.runs, [*hparams, *metrics])
        varying = len(data.varying)
        self._axes_note = f"The {len(hparams)} most important of {varying:,} hparams. " * (len(hparams) < varying)
        enough = len(hparams) + len(metrics) > 1
        self.explain_emptiness("" if enough else "This needs two axes: runs with an hparam that varies, and a metric.")

    def show_selection(self) -> None:
        self.chart.redraw()
        self._write_caption()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.changed.emit()

    def inputs(self) -> object:
        return self.state(), self._most_axes, self._colours_by_metric

    def state(self) -> ParallelPageState:
        return ParallelPageState(dict(self._kinds), self._wants_metric)

    def restore(self, state: ParallelPageState) -> None:
        self._kinds, self._wants_metric = state.kinds, state.by_metric

    @property
    def _colours_by_metric(self) -> bool:
        """Left to itself, not beside groups: the ramp's colours would be taken for theirs."""
        return (
            not self.shell.workspace.colours.group_numbers if self._wants_metric is None else bool(self._wants_metric)
        )

    @property
    def _most_axes(self) -> int:
        return self.width() // NARROWEST_GAP

    def _pick_colouring(self, by_metric: bool) -> None:
        self._wants_metric = by_metric
        self.changed.emit()

    def _pick_kind(self, title: str, kind: str) -> None:
        self._kinds[title] = ScaleKind(kind)
        self.changed.emit()

    def _write_caption(self) -> None:
        runs = counted(len(self.chart.runs), "run")
        if self.chart.brushes:
            text = f"{self.chart.lit.sum():,} of {runs} brushed. A click on an axis, or Delete, clears its brush."
        else:
            text = f"{runs}. Drag along an axis, or press Shift+↑ or ↓, to highlight some."
        self.caption.setText(self._axes_note + text)


def _scales(kinds: Mapping[str, ScaleKind], most_axes: int, data: PageData, progress: Progress) -> _Scaled:
    def scales(columns: Sequence[tuple[str, Sequence[Any]]]) -> list[Scale]:
        return [scale_of(title, values, kinds.get(title)) for title, values in progress.over(columns)]

    hparam_table, varying = data.hparam_table, data.varying
    room = max(most_axes - len(hparam_table.metrics), 2)
    keys = most_important(varying, data.scores, room, progress)
    metrics = [(metric.title, values) for metric, values in reversed(list(hparam_table.metrics.items()))]
    return data, scales([(key, varying[key]) for key in keys]), scales(metrics)

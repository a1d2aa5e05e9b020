"""The lines of the form that say where trials run."""

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ....core.training.execution.executor_config import ExecutorConfig
from ...forms.form_dialog import labelled
from ...widgets.controls import Choice
from .number_fields import counter

_EXECUTORS = {"process": "Processes", "thread": "Threads", "ray": "Ray"}


class ExecutorFields:
    def __init__(self, placement: ExecutorConfig, parallel: int | None) -> None:
        self.executor = Choice("Executor", _EXECUTORS, lambda _: self._show_ray_line())
        self.executor.show_value(placement.executor)
        self.limit = counter("Trials at once", parallel or 0, " at once", zero="As many as fit")
        self.address = QLineEdit(placement.ray_address or "", placeholderText="This machine, or HOST:PORT")
        self.address.setAccessibleName("Ray address")
        self.cpus = _amount("CPU", placement.cpus_per_trial)
        self.gpus = _amount("GPU", placement.gpus_per_trial)
        self.line = labelled("Run on", self.executor, self.limit)
        ray_fields = labelled("Ray cluster", self.address, self.cpus, self.gpus)
        ray_fields.setContentsMargins(0, 0, 0, 0)
        self.ray_line = QWidget()
        self.ray_line.setLayout(ray_fields)
        if placement.executor != "ray":
            self.ray_line.hide()

    @property
    def placement(self) -> ExecutorConfig:
        if self.executor.chosen != "ray":
            return ExecutorConfig(self.executor.chosen)
        return ExecutorConfig("ray", self.address.text().strip() or None, self.cpus.value(), self.gpus.value())

    @property
    def parallel(self) -> int | None:
        return self.limit.value() or None

    def _show_ray_line(self) -> None:
        self.ray_line.setVisible(self.executor.chosen == "ray")


def _amount(kind: str, value: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox(maximum=999, suffix=f" {kind}")
    box.setValue(value)
    box.setAccessibleName(f"{kind}s per trial")
    box.setToolTip(f"{kind}s per trial")
    return box

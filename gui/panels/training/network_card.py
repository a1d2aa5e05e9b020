"""The network that a run would train, worked out while the form is filled in."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.training.config.algorithm_config import AlgorithmConfig
from ...forms.form_dialog import Card
from ...shell.context import Shell, Tone
from ...shell.jobs import LatestJobRunner
from ...widgets.labels import ElidedLabel, Label, tooltip

if TYPE_CHECKING:
    from ....core.models.summary import ModelSummary

TYPING_PAUSE_MS = 300


class NetworkCard(Card):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._runner = LatestJobRunner(shell.jobs)
        self._wanted: tuple[str, AlgorithmConfig] | None = None
        self._timer = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._timer.timeout.connect(self._work_out)
        self.title = ElidedLabel(kind="title")
        self.note = Label(wrap=True)
        self.layers = QTreeWidget(columnCount=2)
        self.layers.setHeaderHidden(True)
        self.layers.setRootIsDecorated(False)
        self.layers.setIndentation(12)
        self.layers.setAccessibleName("Layers")
        self.layers.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.layers.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        header = self.layers.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        for widget in self.title, self.note:
            self.column.addWidget(widget)
        self.column.addWidget(self.layers, 1)
        self.set_message("Network", "Building the network…")

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._runner.busy

    def describe(self, env_id: str, config: AlgorithmConfig) -> None:
        if (env_id, config) != self._wanted:
            if self._wanted is None or self._wanted[0] != env_id:
                self._show("Network", "Building the network…")
            self.cancel()
            self._wanted = env_id, config
            self._timer.start()

    def set_message(self, title: str, note: str) -> None:
        self.cancel()
        self._show(title, note)

    def cancel(self) -> None:
        self._wanted = None
        self._timer.stop()
        self._runner.cancel()

    def _show(self, title: str, note: str, tone: Tone = "muted") -> None:
        self.title.setText(title)
        self.note.setText(note)
        self.note.set_tone(tone)
        self.layers.clear()

    def _work_out(self) -> None:
        if wanted := self._wanted:
            self._runner.run(
                lambda progress: _summary(*wanted, progress),
                self._show_summary,
                lambda message: self._show("This run would not start", message, "bad"),
            )

    def _show_summary(self, summary: "ModelSummary") -> None:
        self._show(summary.name, counted(summary.parameters, "parameter"))
        networks: dict[str, QTreeWidgetItem] = {}
        for layer in summary.layers:
            network = layer.name.partition(".")[0]
            if network not in networks:
                networks[network] = QTreeWidgetItem(self.layers, [network])
                networks[network].setForeground(0, self.palette().placeholderText())
            count = f"{layer.parameters:,}" if layer.parameters else ""
            item = QTreeWidgetItem(networks[network], [layer.description, count])
            item.setToolTip(0, tooltip(f"{layer.name}: {layer.description}"))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.layers.expandAll()


def _summary(env_id: str, config: AlgorithmConfig, progress: Progress) -> "ModelSummary":
    from ....core.envs.making import check_env_id

    check_env_id(env_id)  # a slip of the keys need not wait for torch
    from ....core.training.algorithms.policies import describe_network

    progress.check()
    return describe_network(env_id, config)

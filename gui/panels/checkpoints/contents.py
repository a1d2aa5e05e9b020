"""The inside of one checkpoint, read a tensor at a time."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from ....core.analysis.weights.statistics import statistics
from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.formats.checkpoints.opening import open_weights
from ....core.formats.checkpoints.tensor import StoredTensor
from ....core.formats.checkpoints.weights import Weights
from ....core.remote.fetching import fetch_files
from ....core.runs import Checkpoint
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...widgets.labels import Placeholder
from .detail import TensorDetail, TensorSummary
from .tree import TensorTree

SLOW_TO_READ = 1 << 20
"""Reading more values than this shows progress in place of the last tensor. For fewer, that would only flicker."""


def _open(checkpoint: Checkpoint, progress: Progress) -> Weights:
    fetch_files([checkpoint.file], progress)
    return open_weights(checkpoint.file, progress)


class Contents(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._jobs = shell.jobs
        self._survey_runner, self._detail_runner = LatestJobRunner(shell.jobs), LatestJobRunner(shell.jobs)
        self.checkpoint: Checkpoint | None = None
        self._folder: Path | None = None
        """Of the checkpoint that the tree's names come from. Its neighbours have the same."""
        self.selected = ""
        """The name of the tensor that the user last picked. It is shown in every checkpoint that has it."""
        self._tensors: Mapping[str, StoredTensor] = {}
        self.tree, self.detail = TensorTree(shell.theme), TensorDetail(shell.theme)
        self.tree.picked.connect(self._pick)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.tree)
        self._splitter.addWidget(self.detail)
        self._splitter.setSizes([5000, 5000])
        self.placeholder = Placeholder()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._splitter)
        column.addWidget(self.placeholder)
        self._set_message("")

    def show_checkpoint(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint == self.checkpoint:
            return
        self.checkpoint, self._tensors = checkpoint, {}
        self._survey_runner.cancel()
        self._detail_runner.cancel()
        self._set_message("")
        self.tree.clear_values()
        self.detail.show_message("", "")
        if checkpoint:
            if checkpoint.file.parent != self._folder:
                self._folder = checkpoint.file.parent
                self.tree.show_tensors({}, "")
            self._survey_runner.run(partial(_open, checkpoint), self._list, self._fail)

    def _set_message(self, text: str) -> None:
        self.placeholder.set_message(text)
        self._splitter.setVisible(not text)

    def _fail(self, message: str) -> None:
        self._set_message(f"This checkpoint cannot be read.\n\n{message}")

    def _list(self, weights: Weights) -> None:
        self._tensors = tensors = weights.tensors
        self._set_message("" if tensors else f"{weights.path.name} holds no tensors that can be read.")
        if tensors:
            matrices = (name for name, tensor in tensors.items() if len(tensor.shape) > 1)
            shown = self.selected if self.selected in tensors else next(matrices, next(iter(tensors)))
            self.tree.show_tensors(tensors, shown)
            self._show_tensor(shown)
            label = f"Measuring {weights.path.name}" if weights.parameters > SLOW_TO_READ else ""
            self._survey_runner.run(partial(self._survey, tensors), label=label)

    def _survey(self, tensors: Mapping[str, StoredTensor], progress: Progress) -> None:
        """In a worker."""

        def deliver(show: Callable[[], object]) -> None:
            self._jobs.post(lambda: tensors is self._tensors and show())

        done, total = 0, sum(tensor.size for tensor in tensors.values())
        for name, tensor in tensors.items():
            progress.report(done, total)
            try:
                deliver(partial(self.tree.show_statistics, name, statistics(tensor.load(), progress)))
            except (InputError, OSError):
                deliver(partial(self.tree.flag, name, "unreadable"))
            done += tensor.size

    def _pick(self, name: str) -> None:
        self.selected = name
        if name in self._tensors:
            self._show_tensor(name)

    def _show_tensor(self, name: str) -> None:
        def show(tensor_summary: TensorSummary) -> None:
            self.tree.show_statistics(name, tensor_summary.summary)
            self.detail.show_summary(name, tensor_summary)

        self._detail_runner.cancel()
        label = f"Reading {name}" if self._tensors[name].size > SLOW_TO_READ else ""
        if label:
            self.detail.show_message(name, "")
        work = partial(TensorSummary.of, self._tensors[name])
        self._detail_runner.run(work, show, partial(self.detail.show_message, name), label)

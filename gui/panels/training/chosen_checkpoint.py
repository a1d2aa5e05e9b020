"""The checkpoint under the cursor, where it is one of ours."""

from pathlib import Path

from ....core.formats.rollscope.layout import checkpoint_number
from ....core.runs import Checkpoint
from ....core.training.checkpoints.store import is_pinned, set_pinned
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner


class ChosenCheckpoint:
    """Reads ahead whether it is pinned, since a menu cannot wait for the disk."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._runner = LatestJobRunner(shell.jobs)
        self._looked_at: Path | None = None
        self._pinned: Path | None = None

    def find(self) -> Checkpoint | None:
        workspace = self._shell.workspace
        run = workspace.current
        mark = workspace.cursor.checkpoint(run) if run and workspace.trainings.current else None
        return mark.item if mark and checkpoint_number(mark.item.file.name) is not None else None

    def is_pinned(self) -> bool:
        checkpoint = self.find()
        if checkpoint and checkpoint.file != self._looked_at:
            file = self._looked_at = checkpoint.file
            self._runner.run(lambda _: file if is_pinned(file) else None, self._learn)
        return checkpoint is not None and checkpoint.file == self._pinned

    def toggle_pin(self) -> None:
        def report(pinned: bool) -> None:
            self._looked_at = None
            self._shell.commands.refresh()
            self._shell.notify(f"{file.name} is {'pinned: it stays whole' if pinned else 'no longer pinned'}")

        if checkpoint := self.find():
            file = checkpoint.file
            self._shell.jobs.run(lambda _: _toggle_pin(file), report)

    def _learn(self, pinned: Path | None) -> None:
        if pinned != self._pinned:
            self._pinned = pinned
            self._shell.commands.refresh()


def _toggle_pin(checkpoint: Path) -> bool:
    pinned = not is_pinned(checkpoint)
    set_pinned(checkpoint, pinned)
    return pinned

"""The checkpoint under the cursor."""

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
        mark = workspace.cursor.checkpoint(run) if run else None
        return mark.item if mark else None

    def own_folder(self) -> Path | None:
        """Where Rollscope wrote it."""
        checkpoint = self.find()
        return self._folder_of(checkpoint) if checkpoint else None

    def is_pinned(self) -> bool:
        folder = self.own_folder()
        if folder and folder != self._looked_at:
            self._looked_at = folder
            self._runner.run(lambda _: folder if is_pinned(folder) else None, self._learn)
        return folder is not None and folder == self._pinned

    def toggle_pin(self) -> None:
        def report(pinned: bool) -> None:
            self._looked_at = None
            self._shell.commands.refresh()
            self._shell.notify(f"{folder.name} is {'pinned: it stays whole' if pinned else 'no longer pinned'}")

        if found := self.own_folder():
            folder = found
            self._shell.jobs.run(lambda _: _toggle_pin(folder), report)

    def _folder_of(self, checkpoint: Checkpoint) -> Path | None:
        folder = checkpoint.file.parent if checkpoint.library == "sb3" else checkpoint.file
        is_ours = self._shell.workspace.trainings.current and checkpoint_number(folder.name) is not None
        return folder if is_ours else None

    def _learn(self, pinned: Path | None) -> None:
        if pinned != self._pinned:
            self._pinned = pinned
            self._shell.commands.refresh()


def _toggle_pin(checkpoint: Path) -> bool:
    pinned = not is_pinned(checkpoint)
    set_pinned(checkpoint, pinned)
    return pinned

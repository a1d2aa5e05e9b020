"""Marks a dataset's episodes as good or bad, exports the list, and opens a run's replay buffer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ....core.base.numbers import counted
from ....core.episodes.datasets.marks import Qualities, Quality, export_marks, read_marks, set_marks
from ....core.formats.datasets.layouts import buffer_in
from ....core.runs import Ints, Run
from ....core.runs.dataset import EpisodeDataset
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.needs import current_run
from ...widgets.dialogs import confirm
from ...widgets.saving import save_as

_MARKS: tuple[tuple[str, str, Quality | None, str], ...] = (
    ("good", "Mark this episode as good", "good", "G"),
    ("bad", "Mark this episode as bad", "bad", "Shift+G"),
    ("unmark", "Remove this episode's mark", None, "U"),
)


class DatasetCommands:
    """`listed` gives the numbers of the episodes that pass the filter, and `changed` hears of new `marks`."""

    def __init__(self, shell: Shell, listed: Callable[[], Ints], changed: Callable[[], object]) -> None:
        self._shell, self._workspace, self._listed, self._changed = shell, shell.workspace, listed, changed
        self._dataset: EpisodeDataset | None = None
        self._awaited: Path | None = None
        """The replay buffer that is being opened."""
        self.marks: Qualities = {}
        self._waiting: list[Callable[[], None]] = []
        """Jobs on the marks, of which the first is under way. Two at once could end in the wrong order."""
        self._workspace.runs_changed.connect(self._show_buffer)

    def commands(self) -> Iterator[Command]:
        is_dataset = Need(lambda: (run := self._workspace.current) and run.dataset, "Choose a run that is a dataset")
        command = partial(Command, menu=Menu.REPLAY, needs=[is_dataset])
        for name, title, quality, key in _MARKS:
            yield command(f"dataset.{name}", title, partial(self._mark_shown, quality), keys=(key,))
        needs = [is_dataset, Need(lambda: len(self._listed()), "List some episodes in the Episodes panel first")]
        yield command("dataset.mark_listed", "Mark all listed episodes…", self._mark_listed, needs=needs)
        yield command("dataset.export", "Export the marks…", self._export)
        needs = [current_run(self._workspace)]
        yield command("dataset.open_buffer", "Open this run's replay buffer", self._open_buffer, needs=needs)

    def follow(self, run: Run | None) -> None:
        if (dataset := run.dataset if run else None) is not self._dataset:
            self._dataset, self.marks = dataset, {}
            if run and dataset:
                self._in_turn(dataset, partial(read_marks, run.id, dataset))

    def _mark_shown(self, quality: Quality | None) -> None:
        run = self._workspace.current
        if run and (shown := self._workspace.episodes.mark(run)) and shown.item.step is not None:
            self._mark(run, [shown.item.step], quality)

    def _mark_listed(self) -> None:
        if run := self._workspace.current:
            mark, count = partial(self._mark, run, numbers := self._listed().tolist()), counted(len(numbers), "episode")
            answers = {name.title(): partial(mark, quality) for name, _, quality, _ in _MARKS}
            confirm(self._shell.window, f"Mark {count}?", "This replaces the marks that they have.", answers)

    def _mark(self, run: Run, numbers: Sequence[int], quality: Quality | None) -> None:
        which = f"episode {numbers[0]:,}" if len(numbers) == 1 else counted(len(numbers), "episode")
        told = f"Marked {which} as {quality}" if quality else f"Unmarked {which}"
        if dataset := run.dataset:
            self._in_turn(dataset, partial(set_marks, run.id, dataset, dict.fromkeys(numbers, quality)), told)

    def _in_turn(self, dataset: EpisodeDataset, work: Callable[[], Qualities], told: str = "") -> None:
        def take(marks: Qualities) -> None:
            if told:
                self._shell.notify(told)
            if dataset is self._dataset:
                self.marks = marks
                self._changed()

        def go_on() -> None:
            del self._waiting[0]
            if self._waiting:
                self._waiting[0]()

        def start() -> None:
            self._shell.jobs.run(lambda _: work(), take, ended=go_on)

        self._waiting.append(start)
        if len(self._waiting) == 1:
            start()

    def _export(self) -> None:
        if (run := self._workspace.current) and (dataset := run.dataset):
            kinds, write = {"json": "Lists of episodes", "csv": "Table"}, partial(export_marks, run.id, dataset)
            save_as(self._shell, "Export the marks", f"{run.name} marks", kinds, lambda path, _: write(path))

    def _open_buffer(self) -> None:
        def take(path: Path | None) -> None:
            if path:
                self._awaited = path
                self._shell.open_paths([path])
                self._show_buffer()
            else:
                self._shell.notify("This run has saved no replay buffer", "warning")

        if run := self._workspace.current:
            self._shell.jobs.run(lambda _: buffer_in(run.path), take)

    def _show_buffer(self) -> None:
        if self._awaited is None:
            return
        places = self._awaited, self._awaited.parent
        if run := next((it for it in self._workspace.runs.values() if it.dataset and it.dataset.path in places), None):
            self._awaited = None
            self._workspace.selection.make_current(run.id)
            self._workspace.cursor.list_requested.emit()

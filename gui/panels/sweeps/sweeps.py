"""The window's sweeps: those that it runs, and those that it finds in the open folders."""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ....core.base.errors import InputError, describe
from ....core.base.progress import Progress
from ....core.formats.rollscope.documents import FORMAT
from ....core.training.sweeps.queue import TrialQueue
from ....core.training.sweeps.status import SweepView, read_sweep
from ....core.training.sweeps.sweep_file import SWEEP_FILE, State, SweepRecord
from ...shell.context import Shell
from ...shell.jobs import Lane
from ..training.trainings import LOOK_EVERY_MS, Answer, open_or_look

LOOK_ELSEWHERE_MS = 1000

log = logging.getLogger(__name__)


@dataclass
class _Work:
    queue: TrialQueue
    answer: Answer | None
    thread: threading.Thread | None = None
    error: str | None = None
    begun: bool = False

    def run(self) -> None:
        try:
            self.queue.run()
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("A sweep's queue failed")
            self.error = describe(error)


class Sweeps(QObject):
    changed = Signal()
    begun = Signal(object)
    """The folder of a sweep that this window has just got under way."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.views: dict[Path, SweepView] = {}
        self._shell, self._workspace = shell, shell.workspace
        self._works: dict[Path, _Work] = {}
        self._places: set[Path] = set()
        """The open folders that may hold a sweep."""
        self._statuses: object = None
        self._damaged: set[str] = set()
        self._lane = Lane(shell.jobs)
        self._own_timer = QTimer(self, interval=LOOK_EVERY_MS)
        self._own_timer.timeout.connect(self._take_own_views)
        self._read_timer = QTimer(self, singleShot=True, interval=LOOK_ELSEWHERE_MS)
        self._read_timer.timeout.connect(self._read_others)
        self._workspace.runs_changed.connect(self._take_workspace)

    @property
    def queues(self) -> dict[Path, TrialQueue]:
        """Those that this window works through."""
        return {folder: work.queue for folder, work in self._works.items()}

    def start(self, folder: Path, record: SweepRecord, answer: Answer | None = None) -> None:
        if folder in self._works:
            raise InputError(f"the sweep in {folder} is running already")
        work = self._works[folder] = _Work(TrialQueue(folder, record), answer)
        work.thread = threading.Thread(target=work.run, name=f"rollscope-sweep-{folder.name}")
        work.thread.start()
        self._own_timer.start()
        self.changed.emit()

    def stop(self, folder: Path) -> None:
        self._works[folder].queue.stop_switch.set()
        self.changed.emit()

    def close(self) -> None:
        self._own_timer.stop()
        self._read_timer.stop()
        self._lane.cancel()
        for work in self._works.values():
            work.queue.stop_switch.set()
        for work in self._works.values():
            if work.thread:
                work.thread.join()

    def _take_own_views(self) -> None:
        before, count = dict(self.views), len(self._works)
        for folder, work in list(self._works.items()):
            has_ended = not (work.thread and work.thread.is_alive())  # asked first, so that the view is the last
            if view := work.queue.view:
                if view.folder != folder:  # renamed by the user
                    self.views.pop(folder, None)
                    self._works[view.folder] = self._works.pop(folder)
                    folder = view.folder
                    open_or_look(self._workspace, folder)
                self.views[folder] = view
                if not work.begun:
                    self._begin(folder, work)
                elif view is not before.get(folder):
                    self._take_trials(before.get(folder, view), view)
            if has_ended:
                self._end(folder, work)
        if not self._works:
            self._own_timer.stop()
        if count != len(self._works) or self.views != before:
            self.changed.emit()

    def _begin(self, folder: Path, work: _Work) -> None:
        work.begun = True
        open_or_look(self._workspace, folder)
        if work.answer:
            work.answer(None)
        self.begun.emit(folder)

    def _take_trials(self, before: SweepView, now: SweepView) -> None:
        for old, new in zip(before.trials, now.trials, strict=True):
            if old.state in (State.QUEUED, State.STARTING) and new.state not in (State.QUEUED, State.STARTING):
                self._workspace.look_everywhere()
            if new.state is State.FAILED and old.state is not State.FAILED and new.ending:
                self._shell.report(f"{new.name} failed: {new.ending.message}")

    def _end(self, folder: Path, work: _Work) -> None:
        del self._works[folder]
        view = work.queue.view
        if work.error and (work.begun or not (work.answer and work.answer(work.error))):
            self._shell.report(f"The sweep {folder.name} {'ended' if work.begun else 'was not started'}: {work.error}")
        elif view and not view.unended:
            self._shell.notify(f"{folder.name}: {view.tally}", "warning" if view.counts[State.FAILED] else "good")
        if work.begun:
            self._places.add(folder)
        self._read_others()

    def _take_workspace(self) -> None:
        runs = [run for run in self._workspace.runs.values() if FORMAT in run.formats]
        places = {*self._workspace.roots, *(run.path.parent for run in runs if run.path != run.root)}
        places.update(folder for folder in self.views if any(map(folder.is_relative_to, self._workspace.roots)))
        statuses = {run.path: run.status for run in runs if run.path.parent not in self._works}
        if (places, statuses) != (self._places, self._statuses):
            self._places, self._statuses = places, statuses
            self._read_others()

    def _read_others(self) -> None:
        folders = sorted(self._places - self._works.keys())

        def read(progress: Progress) -> tuple[dict[Path, SweepView], set[str]]:
            views, faults = {}, set()
            for folder in progress.over(folders):
                try:
                    if (folder / SWEEP_FILE).is_file():
                        views[folder] = read_sweep(folder)
                except (InputError, OSError) as error:
                    faults.add(describe(error))
            return views, faults

        self._lane.run(read, lambda found: self._take_others(folders, *found))

    def _take_others(self, asked: list[Path], found: dict[Path, SweepView], faults: set[str]) -> None:
        for fault in faults - self._damaged:
            self._shell.report(fault)
        self._damaged = faults
        kept = self._works.keys() | self._places.difference(asked)
        views = found | {folder: view for folder, view in self.views.items() if folder in kept}
        if any(view.is_live or view.counts[State.RUNNING] for view in found.values()):
            self._read_timer.start()
        if views != self.views:
            self.views = views
            self.changed.emit()

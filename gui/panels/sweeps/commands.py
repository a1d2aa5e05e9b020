"""What can be done with the sweep on show."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.training.execution.executor_config import ExecutorConfig
from ....core.training.jobs.trust import Consent
from ....core.training.sweeps.opening import needs_consent, retrying, with_plugins
from ....core.training.sweeps.queue import TrialQueue
from ....core.training.sweeps.status import SweepView
from ....core.training.sweeps.sweep_file import State, SweepRecord, read_sweep_file
from ...forms.form_dialog import ask_consent
from ...shell.context import Shell, Tone
from ...widgets.dialogs import confirm
from .sweeps import Sweeps


class SweepCommands:
    def __init__(self, shell: Shell, sweeps: Sweeps, loaded_plugins: Callable[[], Sequence[Path]]) -> None:
        self._shell, self._sweeps, self._loaded_plugins = shell, sweeps, loaded_plugins
        self.folder: Path | None = None
        """The user's choice."""

    @property
    def view(self) -> SweepView | None:
        """Failing a choice, one that has work left."""
        views = self._sweeps.views
        if self.folder in views:
            return views[self.folder]
        return max(views.values(), key=lambda view: (view.is_live, view.unended > 0), default=None)

    @property
    def queue(self) -> TrialQueue | None:
        """While this window works through it."""
        queue = self._sweeps.queues.get(self.view.folder) if self.view else None
        return queue if queue and not queue.stop_switch.is_set() else None

    @property
    def _is_idle(self) -> bool:
        return bool(self.view and not self.view.is_live and self.view.folder not in self._sweeps.queues)

    def status(self) -> tuple[str, Tone]:
        if (view := self.view) is None:
            return "", ""
        if queue := self._sweeps.queues.get(view.folder):
            if queue.stop_switch.is_set() or not queue.view:
                return "Stopping…" if queue.stop_switch.is_set() else "Starting…", "muted"
            return (f"Paused · {view.tally}", "warning") if view.is_paused else (view.tally, "")
        if view.is_live:
            return f"Running elsewhere · {view.tally}", ""
        if view.unended:
            return f"Stopped · {view.tally}", "warning"
        return view.tally, "bad" if view.counts[State.FAILED] else "good"

    def can_pause(self) -> bool:
        return bool(self.queue and self.view and not self.view.is_paused)

    def can_go_on(self) -> bool:
        return bool(self.view and (self.view.is_paused if self.queue else self._is_idle and self.view.unended))

    def can_retry(self) -> bool:
        return bool(self.queue) or self._is_idle

    def pause(self) -> None:
        if self.queue:
            self.queue.pause(True)

    def go_on(self) -> None:
        if self.queue:
            self.queue.pause(False)
        else:
            self._take_up(())

    def stop(self) -> None:
        if self.queue:
            self._sweeps.stop(self.queue.folder)

    def stop_trials(self, names: Collection[str]) -> None:
        if self.queue:
            self.queue.stop_trials(names)

    def retry(self, names: Collection[str]) -> None:
        if self.queue:
            self.queue.retry(names)
        else:
            self._take_up(names)

    def limit_to(self, parallel: int) -> None:
        if self.queue:
            self.queue.limit_to(parallel)

    def _take_up(self, retried: Collection[str]) -> None:
        """The file may come from anyone, so the user agrees first to the code and the cluster that it names."""
        if self.view is None:
            return
        folder, window, consent = self.view.folder, self._shell.window, Consent(tuple(self._loaded_plugins()))

        def read(_: Progress) -> tuple[SweepRecord, list[str]]:
            record = retrying(read_sweep_file(folder), retried)
            return with_plugins(record, consent), needs_consent(record.plan, consent)

        def ask_about_code(record: SweepRecord, needs: list[str]) -> None:
            if needs:
                ask_consent(window, "sweep", needs, lambda: ask_about_cluster(record))
            else:
                ask_about_cluster(record)

        def ask_about_cluster(record: SweepRecord) -> None:
            if address := record.placement.ray_address:
                here = replace(record, placement=ExecutorConfig())
                answers = {"Join it": lambda: start(record), "Run here": lambda: start(here)}
                confirm(window, "Join the cluster again?", f"This sweep ran on the Ray cluster at {address}.", answers)
            else:
                start(record)

        def start(record: SweepRecord) -> None:
            try:
                self._sweeps.start(folder, record)
            except InputError as error:
                self._shell.report(str(error))

        self._shell.jobs.run(read, lambda found: ask_about_code(*found))

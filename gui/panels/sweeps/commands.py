"""What can be done with the sweep shown."""

from collections.abc import Collection
from dataclasses import replace

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.training.execution.executor_config import ExecutorConfig
from ....core.training.jobs.trust import Consent
from ....core.training.sweeps.opening import needs_consent, retrying, with_plugins
from ....core.training.sweeps.queue import TrialQueue
from ....core.training.sweeps.sweep_file import SweepRecord, read_sweep_file
from ...forms.form_dialog import ask_consent
from ...shell.context import Shell
from ...widgets.dialogs import confirm


class SweepCommands:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._sweeps = shell, shell.workspace.sweeps

    @property
    def queue(self) -> TrialQueue | None:
        return self._sweeps.current_queue

    def pause(self) -> None:
        if self.queue:
            self.queue.pause(True)

    def continue_sweep(self) -> None:
        if self.queue:
            self.queue.pause(False)
        else:
            self._start_again(())

    def stop(self) -> None:
        if self.queue and self._sweeps.current:
            self._sweeps.stop(self._sweeps.current.folder)

    def stop_trials(self, names: Collection[str]) -> None:
        if self.queue:
            self.queue.stop_trials(names)

    def retry(self, names: Collection[str]) -> None:
        if self.queue:
            self.queue.retry(names)
        else:
            self._start_again(names)

    def limit_to(self, parallel: int) -> None:
        if self.queue:
            self.queue.limit_to(parallel)

    def _start_again(self, retried: Collection[str]) -> None:
        """The file may come from anyone, so the user agrees first to the code and the cluster that it names."""
        if (view := self._sweeps.current) is None:
            return
        folder, window, consent = view.folder, self._shell.window, Consent(tuple(self._shell.workspace.plugins.files))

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

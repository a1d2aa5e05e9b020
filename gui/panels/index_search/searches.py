"""Which search is shown, what it had found at the cursor, and starting and resuming."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.index_search.config import DIGEST, TRAINABLE, SearchConfig
from ....core.index_search.datasets.store import Dataset
from ....core.index_search.jobs import Limit, resume_search_job, search_job
from ....core.index_search.search.reports import Report, Reports
from ....core.runs import StepUnit
from ....core.training.execution.status import TrainingStatus
from ....core.training.jobs.job import Job
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from .dataset_library import DatasetLibrary


class Searches(QObject):
    """The current run where it is a search, and otherwise the newest search of the chosen dataset."""

    changed = Signal()

    def __init__(self, shell: Shell, library: DatasetLibrary) -> None:
        super().__init__(shell)
        self._shell, self._library, self._runner = shell, library, LatestJobRunner(shell.jobs)
        self.trainings = shell.workspace.trainings
        self.report: Report | None = None
        self.span = range(0)
        """The iterations that have a report."""
        self.problem = ""
        self._reports: Reports | None = None
        self._asked: object = None
        self._followed: Path | None = None
        self._run_was_picked = False
        """Whether the run was picked after the dataset."""
        self._preparing = False
        self._started: tuple[Path, str] | None = None

    @property
    def shown(self) -> TrainingStatus | None:
        current, dataset = self.trainings.current, self._library.chosen
        if current and self._run_was_picked and self.lacks_dataset(current):
            return current
        found = [
            each
            for each in (current, *self.trainings.by_folder.values())
            if each and dataset and self._digest_of(each) == dataset.digest
        ]
        return next((each for each in found if each.recipe is None), found[0] if found else None)

    @property
    def config(self) -> SearchConfig | None:
        shown = self.shown
        try:
            return SearchConfig.saved(shown.recipe.config) if shown and shown.recipe else None
        except InputError:  # resuming it would tell why
            return None

    @property
    def can_start(self) -> bool:
        return self._library.chosen is not None and not self._preparing

    def lacks_dataset(self, training: TrainingStatus) -> bool:
        digest = self._digest_of(training)
        return digest is not None and all(dataset.digest != digest for dataset in self._library.datasets)

    def follow_current_run(self) -> None:
        """Picking a search among the runs picks its dataset, once."""
        current, library = self.trainings.current, self._library
        digest = self._digest_of(current) if current else None
        if not current or digest is None:
            self._followed = None
        elif current.folder != self._followed:
            self._followed, self._run_was_picked = current.folder, True
            library.reload(lambda: library.choose_by_digest(digest))

    def make_current(self) -> None:
        """The user has picked a dataset, whose search becomes the current run."""
        self._run_was_picked = False
        if (shown := self.shown) and shown.run_id in self._shell.workspace.runs:
            self._shell.workspace.selection.make_current(shown.run_id)

    def read(self) -> None:
        shown, moment = self.shown, self._shell.workspace.cursor.moment
        iteration = moment.step if moment and moment.unit is StepUnit.ITERATION else None
        if (asked := (shown, iteration)) == self._asked:
            return
        self._asked = asked
        if not shown or not self._reports or self._reports.file.parent != shown.folder:
            self._runner.cancel()
            self._reports, self.report, self.span, self.problem = (
                Reports(shown.folder) if shown else None,
                None,
                range(0),
                "",
            )
        if reports := self._reports:

            def work(progress: Progress) -> tuple[Report | None, range]:
                report = reports.read(None if iteration is None else round(iteration), progress)
                return report, range(reports.iterations[0], reports.iterations[-1] + 1) if report else range(0)

            self._runner.run(
                work, lambda found: self._take(*found), lambda problem: self._take(None, range(0), problem)
            )

    def start(self, dataset: Dataset, settings: Mapping[str, object], limit: Limit) -> None:
        def launch(job: Job) -> None:
            self._started = job.folder, dataset.digest
            self.trainings.start(job)

        def ready() -> None:
            self._preparing = False
            self.changed.emit()

        self._preparing, self._run_was_picked = True, False
        self._shell.jobs.run(lambda _: search_job(dataset, settings, limit), launch, ended=ready)

    def resume(self, training: TrainingStatus, further: Limit) -> None:
        def launch(job: Job) -> None:
            if job.folder not in self.trainings.started_folders:
                self.trainings.start(job)

        self._shell.jobs.run(lambda _: resume_search_job(training.folder, further), launch)

    def _digest_of(self, training: TrainingStatus) -> str | None:
        """A search that is still being set up has no recipe to tell."""
        if training.recipe is None:
            return self._started[1] if self._started and self._started[0] == training.folder else None
        return str(training.recipe.config.get(DIGEST)) if training.recipe.trainable == TRAINABLE else None

    def _take(self, report: Report | None, span: range, problem: str = "") -> None:
        self.report, self.span, self.problem = report, span, problem
        self.changed.emit()

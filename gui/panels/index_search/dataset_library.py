"""The imported datasets as the window knows them, and all that changes them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....core.base.progress import Progress
from ....core.index_search.datasets import store
from ....core.index_search.datasets.sources import AmbiguousAxisError, BandAxis, looks_like_dataset
from ....core.index_search.datasets.store import Dataset
from ....core.index_search.datasets.synthetic import sample_dataset
from ...shell.context import Shell
from ...widgets.dialogs import TextPrompt, ask_for_files, ask_for_folder, confirm, show_dialog


class DatasetLibrary(QObject):
    changed = Signal()
    chose = Signal()
    """The user has picked a dataset."""
    arrived = Signal()
    """A dataset has been imported, and is now the chosen one."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self.datasets: list[Dataset] = []
        self.chosen_id = ""
        """The name of its folder."""

    @property
    def chosen(self) -> Dataset | None:
        usual = self.datasets[0] if self.datasets else None
        return next((dataset for dataset in self.datasets if dataset.folder.name == self.chosen_id), usual)

    def choose(self, dataset_id: str) -> None:
        self.chosen_id = dataset_id
        self.changed.emit()
        self.chose.emit()

    def choose_by_digest(self, digest: str) -> None:
        """Where several have these pixels, the chosen one stays."""
        twins = [dataset for dataset in (self.chosen, *self.datasets) if dataset and dataset.digest == digest]
        if twins:
            self.chosen_id = twins[0].folder.name
            self.changed.emit()

    def reload(self, then: Callable[[], object] | None = None) -> None:
        def take(found: tuple[list[Dataset], list[str]]) -> None:
            self.datasets, problems = found
            for problem in problems[:1]:
                self._shell.report(problem)
            self.changed.emit()
            if then:
                then()

        self._shell.jobs.run(lambda _: store.list_datasets(), take)

    def opener_for(self, path: Path) -> Callable[[], object] | None:
        return partial(self.offer_import, path) if looks_like_dataset(path) else None

    def ask_for_zip(self) -> None:
        def offer(paths: list[Path]) -> None:
            for path in paths:
                self.offer_import(path)

        ask_for_files(self._shell.window, "Import a dataset", offer, "ZIP files (*.zip)")

    def ask_for_folder(self) -> None:
        ask_for_folder(self._shell.window, "Import the folder that holds images and masks", self.offer_import)

    def offer_import(self, source: Path) -> None:
        def begin(name: str) -> None:
            self._import(source, store.checked_name(name, self.datasets))

        def ask(found: tuple[list[Dataset], list[str]]) -> None:
            self.datasets = found[0]
            name = store.suggested_name(source, self.datasets)
            self._ask("Import a dataset", f"Rollscope keeps a copy of {source.name}, under this name:", name, begin)

        self._shell.show_panel("index_search")
        self._shell.jobs.run(lambda _: store.list_datasets(), ask)

    def add_sample(self) -> None:
        self._shell.show_panel("index_search")
        self._shell.jobs.run(lambda _: sample_dataset(), self._welcome, label="Making a sample dataset")

    def rename(self, dataset: Dataset) -> None:
        def apply(name: str) -> None:
            store.checked_name(name, [other for other in self.datasets if other.folder != dataset.folder])
            self._change(partial(store.rename_dataset, dataset, name))

        self._ask("Rename the dataset", "Its searches will still find it.", dataset.name, apply)

    def name_bands(self, dataset: Dataset) -> None:
        def apply(text: str) -> None:
            names = store.band_names_for(dataset, text.replace(",", " ").replace(";", " ").split())
            self._change(partial(store.name_bands, dataset, names))

        prompt = f"A name for each of the {dataset.bands} bands, in order, such as: blue green red nir"
        self._ask("Name the bands", prompt, " ".join(dataset.band_names), apply)

    def remove(self, dataset: Dataset) -> None:
        text = "Rollscope's copy is deleted, and your own files stay. Import it again to continue its searches."
        answers = {"Remove": lambda: self._change(partial(store.remove_dataset, dataset))}
        confirm(self._shell.window, f"Remove {dataset.name}?", text, answers)

    def _ask(self, title: str, prompt: str, text: str, then: Callable[[str], object]) -> None:
        show_dialog(TextPrompt(self._shell.window, title, prompt, text, then))

    def _change(self, change: Callable[[], object]) -> None:
        self._shell.jobs.run(lambda _: change(), ended=self.reload)

    def _import(self, source: Path, name: str, band_axis: BandAxis | None = None) -> None:
        def work(progress: Progress) -> Dataset | None:
            try:
                return store.import_dataset(source, name, band_axis, progress)
            except AmbiguousAxisError:
                return None

        def done(dataset: Dataset | None) -> None:
            if dataset:
                self._welcome(dataset)
                return
            answers = {
                "Bands first": partial(self._import, source, name, "first"),
                "Bands last": partial(self._import, source, name, "last"),
            }
            text = f"The images in {source.name} fit their masks both as (bands, H, W) and as (H, W, bands)."
            confirm(self._shell.window, "Which axis holds the bands?", text, answers)

        self._shell.jobs.run(work, done, label=f"Importing {source.name}")

    def _welcome(self, dataset: Dataset) -> None:
        self.chosen_id = dataset.folder.name
        self.reload(self.arrived.emit)

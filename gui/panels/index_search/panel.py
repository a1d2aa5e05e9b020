from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QStackedWidget, QTabBar

from ....core.index_search.config import TRAINABLE, SearchConfig
from ....core.index_search.datasets.pictures import save_values
from ....core.index_search.datasets.store import Dataset
from ....core.index_search.expressions.notation import as_latex, as_numpy, as_text
from ....core.index_search.expressions.tree import Expression
from ....core.index_search.jobs import Limit
from ....core.training.registry import built_in_trainable
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.panel import Panel
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.dialogs import show_dialog
from ...widgets.labels import Placeholder
from ...widgets.saving import save_as
from .controls import SearchControls
from .dataset_library import DatasetLibrary
from .datasets_page import DatasetsPage
from .limit_choice import LimitChoice
from .search_page import SearchPage
from .searches import Searches
from .settings_dialog import SearchSettingsDialog

SEARCH_TAB, DATASETS_TAB = range(2)
INVITATION = (
    "Find an expression over image bands, like NDVI, that separates a target from the rest.\n\n"
    "Drop a ZIP or a folder of images/*.npy and masks/*.npy."
)


class IndexSearchState(Struct):
    dataset: str = ""
    settings: dict[str, Any] = {}
    limit: Limit = Limit()


class IndexSearchPanel(Panel):
    name, title, order = "index_search", "Index search", 90
    in_view_menu = False

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.library = DatasetLibrary(shell)
        self.searches = Searches(shell, self.library)
        self.settings: dict[str, Any] = {}
        """For new searches, where they differ from the usual."""
        self._has_listed = self._has_loaded = False
        self._steering: object = None
        shell.path_openers.append(self.library.opener_for)

    @property
    def is_empty(self) -> bool:
        return not any(
            each.recipe and each.recipe.trainable == TRAINABLE for each in self.searches.trainings.by_folder.values()
        )

    def commands(self) -> Iterator[Command]:
        library, searches = self.library, self.searches
        command = partial(Command, menu=Menu.ANALYSE, section="index_search")
        has_dataset = Need(lambda: library.chosen, "Import a dataset, or choose one in the Index search panel, first")
        has_search = Need(lambda: self._dataset and self._has_listed, "Show a search in the Index search panel first")
        is_ready = Need(lambda: searches.can_start, "Wait until the search that is being prepared has started")

        def on_dataset(name: str, title: str, act: Callable[[Dataset], object]) -> Command:
            return command(
                f"dataset.{name}", title, lambda: library.chosen and act(library.chosen), needs=[has_dataset]
            )

        def on_expression(name: str, title: str, act: Callable[[Dataset, Expression], object]) -> Command:
            def run() -> None:
                if subject := self.search_page.inspector.subject:
                    act(subject.dataset, subject.tree)

            return command(f"expression.{name}", title, run, needs=[has_search])

        def copying(name: str, kind: str, write: Callable[[Expression, tuple[str, ...]], str]) -> Command:
            def copy(dataset: Dataset, tree: Expression) -> None:
                QApplication.clipboard().setText(text := write(tree, dataset.band_names))
                self.shell.notify(f"Copied {text}")

            return on_expression(f"copy_{name}", f"Copy the expression as {kind}", copy)

        yield command("panel.index_search", "Show the Index search panel", self._come_forward, keys=("Alt+4",))
        yield command("dataset.import_zip", "Import a dataset ZIP…", library.ask_for_zip)
        yield command("dataset.import_folder", "Import a dataset folder…", library.ask_for_folder)
        yield command("dataset.sample", "Try a sample dataset", library.add_sample)
        yield on_dataset("rename", "Rename the dataset…", library.rename)
        yield on_dataset("name_bands", "Name the dataset’s bands…", library.name_bands)
        yield on_dataset("remove", "Remove the dataset…", library.remove)
        yield command("search.start", "Start an index search", self._start, needs=[has_dataset, is_ready])
        yield command("search.settings", "Index search settings…", self._edit_settings, icon="sliders")
        yield copying("text", "text", as_text)
        yield copying("numpy", "numpy", lambda tree, _: as_numpy(tree))
        yield copying("latex", "LaTeX", as_latex)
        yield on_expression("save", "Save the expression’s values…", self._save_values)

    def build(self) -> None:
        action = self.shell.commands.action
        self.tabs = QTabBar(expanding=False)
        self.tabs.setAccessibleName("Search or datasets")
        for title in "Search", "Datasets":
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self.invalidate)
        self.dataset = Choice[str]("Dataset", {}, self.library.choose)
        self.dataset.setMaximumWidth(22 * SPACE)
        self.duration = LimitChoice(self.shell.window)
        for choice in self.dataset, self.duration:
            choice.setMinimumWidth(9 * SPACE)  # so that a narrow panel keeps to one row
        self.controls = SearchControls(self.searches, action("search.start"), lambda: self.duration.limit)
        self.bar = Bar(self.tabs, self.dataset, None, self.duration, action("search.settings"), self.controls)
        self.search_page = SearchPage(self.shell, self.searches)
        self.datasets_page = DatasetsPage(self.shell, self.library)
        self.placeholder = Placeholder(INVITATION)
        for command_id in "dataset.sample", "dataset.import_zip", "dataset.import_folder":
            button = command_button(action(command_id), primary=command_id == "dataset.sample")
            button.setMinimumWidth(26 * SPACE)
            self.placeholder.column.addWidget(button, alignment=Qt.AlignmentFlag.AlignHCenter)
        self._pages = QStackedWidget()
        for page in self.search_page, self.datasets_page, self.placeholder:
            self._pages.addWidget(page)
        self.column.addWidget(self.bar)
        self.column.addWidget(self._pages, 1)
        for signal in self.library.changed, self.searches.changed, self.searches.trainings.changed:
            signal.connect(self.invalidate)
        self.library.chose.connect(self.searches.make_current)
        self.library.arrived.connect(self._show_arrival)

    def refresh(self) -> None:
        library, searches = self.library, self.searches
        if not self._has_listed:
            self._has_listed = True
            library.reload()
        if library.datasets:
            self._load_trainable()
        searches.follow_current_run()
        searches.read()
        self.dataset.offer({dataset.folder.name: dataset.name for dataset in library.datasets})
        self.dataset.show_value(library.chosen.folder.name if library.chosen else None)
        self.bar.setVisible(bool(library.datasets))
        self.controls.refresh()
        if library.datasets and self.tabs.currentIndex() == DATASETS_TAB:
            self._pages.setCurrentWidget(self.datasets_page)
            self.datasets_page.refresh()
        elif library.datasets or searches.shown:
            self._pages.setCurrentWidget(self.search_page)
            self.search_page.show_search(self._dataset, self.settings)
        else:
            self._pages.setCurrentWidget(self.placeholder)
        if (steering := (self._dataset, searches.can_start)) != self._steering:
            self._steering = steering
            self.shell.commands.refresh()

    def state(self) -> IndexSearchState:
        return IndexSearchState(self.library.chosen_id, self.settings, self.duration.limit)

    def restore(self, state: IndexSearchState) -> None:
        SearchConfig.of(state.settings)  # which raises for a bad one
        self.library.chosen_id, self.settings = state.dataset, state.settings
        self.duration.set_limit(state.limit)

    @property
    def _dataset(self) -> Dataset | None:
        """That of the search shown."""
        shown = self.searches.shown
        return None if shown and self.searches.lacks_dataset(shown) else self.library.chosen

    def _come_forward(self) -> None:
        self.shell.show_panel(self.name)
        self.take_focus()

    def _show_arrival(self) -> None:
        self.searches.make_current()
        self.tabs.setCurrentIndex(SEARCH_TAB)

    def _load_trainable(self) -> None:
        """A search is likely to follow, and loading torch would be most of the wait for its first list."""
        if not self._has_loaded:
            self._has_loaded = True
            self.shell.jobs.run(lambda _: built_in_trainable(TRAINABLE))

    def _start(self) -> None:
        if dataset := self.library.chosen:
            self.shell.show_panel(self.name)
            self.tabs.setCurrentIndex(SEARCH_TAB)
            self.search_page.picked = None
            self.searches.start(dataset, self.settings, self.duration.limit)

    def _edit_settings(self) -> None:
        def take(settings: dict[str, Any]) -> None:
            self.settings = settings
            self.invalidate()

        show_dialog(SearchSettingsDialog(self.shell, self.settings, take))

    def _save_values(self, dataset: Dataset, tree: Expression) -> None:
        tile = self.search_page.inspector.tile.chosen
        save_as(
            self.shell,
            "Save the values on this tile",
            f"{dataset.tiles[tile].name}_index",
            {"npy": "Array"},
            lambda path, _: save_values(dataset, tile, tree, path),
        )

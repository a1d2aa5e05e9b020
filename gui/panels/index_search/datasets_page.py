"""The table of datasets, over a preview of any band with its mask."""

from PySide6.QtWidgets import QHeaderView, QVBoxLayout, QWidget

from ....core.base.numbers import size_text
from ....core.index_search.datasets.pictures import TileView
from ....core.index_search.datasets.store import Dataset
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.table import Table, TableColumn
from .dataset_library import DatasetLibrary
from .tile_pictures import TilePictures

COLUMNS = [
    TableColumn[Dataset]("Name", lambda dataset: dataset.name),
    TableColumn[Dataset]("Bands", lambda dataset: dataset.bands),
    TableColumn[Dataset]("Tiles", lambda dataset: len(dataset.tiles)),
    TableColumn[Dataset]("Size", lambda dataset: dataset.size_bytes, size_text),
    TableColumn[Dataset]("Target", lambda dataset: 100 * dataset.target_share, "{:.3g}%".format),
    TableColumn[Dataset]("Location", lambda dataset: str(dataset.folder)),
]
BUTTONS = {
    "dataset.import_zip": "Import ZIP…",
    "dataset.import_folder": "Folder…",
    "dataset.sample": "Sample",
    "dataset.rename": "Rename…",
    "dataset.name_bands": "Bands…",
    "dataset.remove": "Remove…",
}


class DatasetsPage(QWidget):
    def __init__(self, shell: Shell, library: DatasetLibrary) -> None:
        super().__init__()
        self._shell, self._library, self._runner = shell, library, LatestJobRunner(shell.jobs)
        self._previewed: object = None
        buttons = [command_button(shell.commands.action(command_id)) for command_id in BUTTONS]
        for button, text in zip(buttons, BUTTONS.values(), strict=True):
            button.setText(text)
        self.table = Table[Dataset]("Datasets", key=lambda dataset: dataset.folder)
        self.table.picked.connect(lambda dataset: library.choose(dataset.folder.name))
        self.tile, self.band = (Choice[int](name, {}, lambda _: self.refresh()) for name in ("Tile", "Band"))
        self.pictures = TilePictures(shell.theme, outcome=False)
        self.pictures.setContentsMargins(SPACE // 2, 0, SPACE // 2, SPACE // 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(Bar(*buttons[:3], None, *buttons[3:]))
        column.addWidget(self.table, 1)
        column.addWidget(Bar(self.tile, self.band))
        column.addWidget(self.pictures, 2)

    def refresh(self) -> None:
        self.table.show_rows(self._library.datasets, COLUMNS)
        self.table.horizontalHeader().setSectionResizeMode(len(COLUMNS) - 1, QHeaderView.ResizeMode.Stretch)
        dataset = self._library.chosen
        if dataset is None or (dataset, self.tile.value, self.band.value, self._shell.theme.colours) == self._previewed:
            return
        self.table.select_keys([dataset.folder])
        self.tile.offer(
            {number: f"{tile.name} ({tile.width} × {tile.height})" for number, tile in enumerate(dataset.tiles)}
        )
        self.band.offer(dict(enumerate(dataset.band_names)))
        tile, band = self.tile.chosen, self.band.chosen
        self._previewed = dataset, tile, band, self._shell.theme.colours
        self._runner.cancel()
        self.pictures.show_message("")
        self._runner.run(
            lambda _: TileView.of(dataset, tile, band),
            lambda view: self.pictures.show_tile(view, dataset.band_names[band]),
            self.pictures.show_message,
        )

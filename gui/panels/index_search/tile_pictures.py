"""Pictures of one tile, side by side under their captions."""

import html
from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QWidget

from ....core.base.numbers import number_text
from ....core.index_search.datasets.pictures import TileView
from ...shell.theme import SPACE, Theme
from ...widgets.labels import ElidedLabel, Label
from ...widgets.picture import PictureView

VALUES, MASK, OUTCOME = range(3)


class TilePictures(QWidget):
    """The values and the mask and, with `outcome`, what a threshold gets right and wrong."""

    def __init__(self, theme: Theme, outcome: bool) -> None:
        super().__init__()
        self._theme = theme
        self.views = [PictureView(theme, name) for name in ("Values", "Mask", "At the threshold")[: 2 + outcome]]
        self.captions = [ElidedLabel(tone="muted"), ElidedLabel(tone="muted"), *[Label(tone="muted")] * outcome]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(SPACE // 2)
        for column, (caption, view) in enumerate(zip(self.captions, self.views, strict=True)):
            view.setMinimumSize(60, 60)
            caption.setMinimumWidth(1)
            grid.addWidget(caption, 0, column)
            grid.addWidget(view, 1, column)
            grid.setColumnStretch(column, 1)
        grid.setRowStretch(1, 1)

    def show_tile(self, tile: TileView, title: str, sign: int = 1) -> None:
        """The values that speak for the target are the bright ones."""
        colours = self._theme.colours
        self.views[VALUES].show_frame(tile.shaded(_ramp()[::sign], _rgb(colours.faint)))
        self.views[MASK].show_frame(tile.masked(*map(_rgb, (colours.border, colours.accent, colours.faint))))
        ends = (number_text(value, 3) for value in (tile.low, tile.high)[::sign])
        self.captions[VALUES].setText("{}: {} to {}".format(title, *ends))
        self.captions[MASK].setText("Mask")

    def show_outcome(self, tile: TileView, threshold: float, sign: int) -> None:
        colours = self._theme.colours
        key = {"missed": colours.text, "false": colours.runs[1], "found": colours.accent}
        shades = [colours.border, *key.values(), colours.faint]
        self.views[OUTCOME].show_frame(tile.judged(threshold, sign, list(map(_rgb, shades))))
        self.captions[OUTCOME].setTextFormat(Qt.TextFormat.RichText)
        self.captions[OUTCOME].setText(legend([(name, colour) for name, colour in reversed(key.items())]))

    def show_message(self, message: str) -> None:
        for caption, view in zip(self.captions, self.views, strict=True):
            caption.setText("")
            view.show_message(message if view is self.views[VALUES] else "")


def legend(entries: Sequence[tuple[str, str]], mark: str = "■") -> str:
    """Rich text, from names and their colours."""
    return " ".join(f"<span style='color: {colour}'>{mark}</span>&nbsp;{html.escape(name)}" for name, colour in entries)


def _rgb(colour: str) -> tuple[int, int, int]:
    shade = QColor(colour)
    return shade.red(), shade.green(), shade.blue()


@cache
def _ramp() -> np.ndarray:
    return cast(np.ndarray, pg.colormap.get("viridis").getLookupTable(nPts=256, alpha=False))

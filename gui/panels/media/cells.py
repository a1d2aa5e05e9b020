"""What the grid shows of one run and tag at the cursor. It is made in a worker, for the cells in view only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage

from ....core.analysis.curves.histograms import evenly_binned
from ....core.base.errors import InputError, describe
from ....core.base.progress import Progress
from ....core.episodes.alignment import Moment, Stepped, nearest
from ....core.episodes.step_labels import distance_text, doubt_text, step_text
from ....core.formats.video.images import read_image
from ....core.runs import Floats, Histogram, Image, Run, StepUnit, Text
from ....core.workspace.media import MediaTag, medium_of
from ...widgets.picture import as_image
from .markdown import rich_text

MOST_CELL_CHARACTERS = 1500

CellKey = tuple[str, MediaTag]
"""With a run's id."""


class HistogramBins(NamedTuple):
    edges: Floats
    counts: Floats


class RichText(NamedTuple):
    html: str


@dataclass(frozen=True, eq=False)
class Cell:
    item: Stepped | None = None
    content: QImage | HistogramBins | RichText | str = "Not logged"
    """A plain text says why there is nothing."""
    caption: str = ""
    doubt: str = ""


@dataclass(frozen=True)
class CellRequest:
    runs: Sequence[tuple[Run, StepUnit | None]]
    tags: Sequence[MediaTag]
    moment: Moment | None
    chosen: Stepped | None
    pixels: QSize


def make_cells(request: CellRequest, known: Mapping[CellKey, Cell], progress: Progress) -> dict[CellKey, Cell]:
    """What is `known` of the same item is not decoded again."""
    cells, moment = {}, request.moment
    for tag in request.tags:
        for run, unit in progress.over(request.runs):
            key, medium = (run.id, tag), medium_of(run, tag)
            marks = medium.marks(run, unit) if medium else []
            chosen = [mark for mark in marks if mark.item is request.chosen]
            if not (mark := nearest(chosen or marks, moment.step if moment else None)):
                cells[key] = Cell()
                continue
            before, doubt = known.get(key), doubt_text(run, mark, moment, tag.kind.lower())
            content = before.content if before and before.item is mark.item else _content(mark.item, request.pixels)
            distance = "unaligned" if doubt else distance_text(mark, moment) if moment or mark is marks[-1] else ""
            cells[key] = Cell(mark.item, content, " · ".join(filter(None, [step_text(mark.item), distance])), doubt)
    return cells


def _content(item: Any, pixels: QSize) -> QImage | HistogramBins | RichText | str:
    if isinstance(item, Histogram):
        return HistogramBins(*evenly_binned(item.edges, item.counts))
    if isinstance(item, Text):
        return RichText(rich_text(item.text, MOST_CELL_CHARACTERS))
    assert isinstance(item, Image)
    try:
        image = as_image(read_image(item))
    except (InputError, OSError) as error:
        return describe(error)
    if image.width() <= pixels.width() and image.height() <= pixels.height():
        return image
    size = image.size().scaled(pixels, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
    return image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)

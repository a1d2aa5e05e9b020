"""Media side by side: a column for each run, and a row for each tag."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QAbstractTableModel, QEvent, QRectF, QSize, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QHelpEvent,
    QImage,
    QPainter,
    QPalette,
    QPen,
    QResizeEvent,
    QTextDocument,
)
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QToolTip

from ....core.base.numbers import number_text
from ....core.episodes.alignment import Stepped
from ....core.runs import Run
from ....core.workspace.media import MediaTag
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, faded, small_font
from ...widgets.labels import tooltip
from ...widgets.table import Index
from .cells import Cell, CellKey, CellRequest, HistogramBins, RichText, make_cells
from .markdown import fill_document

CELL_WIDTHS = {150: "Small", 220: "Medium", 340: "Large", 560: "Huge"}
"""The least, in a panel of the usual size. Columns share what is left over."""
USUAL_WIDTH = 1400
_Align = Qt.AlignmentFlag


class _MediaModel(QAbstractTableModel):
    def __init__(self, grid: "MediaGrid") -> None:
        super().__init__(grid)
        self.runs: Sequence[Run] = ()
        self.tags: Sequence[MediaTag] = ()
        self.names: list[str] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.tags)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.runs)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        is_spoken = role == Qt.ItemDataRole.AccessibleTextRole
        return f"{self.tags[index.row()].tag} of {self.names[index.column()]}" if is_spoken else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if orientation is Qt.Orientation.Horizontal and section < len(self.runs):
            match role:
                case Qt.ItemDataRole.DisplayRole:
                    return self.names[section]
                case Qt.ItemDataRole.ToolTipRole:
                    return tooltip(self.runs[section].name)
        return None


class _CellDelegate(QStyledItemDelegate):
    def __init__(self, grid: "MediaGrid") -> None:
        super().__init__(grid)
        self._grid = grid

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        self._grid.paint_cell(painter, QRectF(option.rect), index, bool(option.state & QStyle.StateFlag.State_Selected))
        painter.restore()


class MediaGrid(QTableView):
    picked = Signal(Run, object)
    """With a `MediaTag`."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(showGrid=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName("Media")
        self._shell, self._runner = shell, LatestJobRunner(shell.jobs)
        self.cells: dict[CellKey, Cell] = {}
        """Of those in view. Each stays, with its own caption, until a newer one is ready."""
        self.cell_width = 220
        self._documents: dict[str, QTextDocument] = {}
        self._chosen: Stepped | None = None
        self._asked: CellRequest | None = None
        self._pixels = QSize()
        """The most that the pictures in `cells` have."""
        self._is_showing = False
        self._model = _MediaModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_CellDelegate(self))
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or widths and heights chase each other
        self.setMinimumWidth(min(CELL_WIDTHS))
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setDefaultAlignment(_Align.AlignLeft | _Align.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._asking = QTimer(self, singleShot=True, interval=0)
        self._asking.timeout.connect(self._ask_for_cells)
        for bar in self.horizontalScrollBar(), self.verticalScrollBar():
            bar.valueChanged.connect(self._ask_soon)
        shell.theme.changed.connect(self._forget_documents)
        shell.workspace.runs_changed.connect(self._forget_closed_runs)

    @property
    def busy(self) -> bool:
        return self._asking.isActive()

    @property
    def runs(self) -> Sequence[Run]:
        return self._model.runs

    @property
    def tags(self) -> Sequence[MediaTag]:
        return self._model.tags

    def show_media(self, runs: Sequence[Run], tags: Sequence[MediaTag], chosen: Stepped | None = None) -> None:
        """`chosen` is shown in place of other items at its step."""
        model, shell = self._model, self._shell
        self._is_showing = True
        model.layoutAboutToBeChanged.emit()
        model.runs, model.tags, self._chosen = runs, tags, chosen
        model.names = list(map(shell.workspace.names.of, runs))
        model.layoutChanged.emit()
        self._is_showing = False
        self._size_cells()
        self.horizontalHeader().viewport().update()

    def select(self, run: Run, tag: MediaTag) -> None:
        index = self._model.index(self.tags.index(tag), [each.id for each in self.runs].index(run.id))
        if index != self.currentIndex():
            self._is_showing = True
            self.setCurrentIndex(index)
            self._is_showing = False

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._is_showing:
            self.picked.emit(self.runs[current.column()], self.tags[current.row()])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._size_cells()
        if event.size().width() != event.oldSize().width():
            self.updateGeometries()
            self.scrollTo(self.currentIndex())

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (index := self.indexAt(event.pos())).isValid():
            run, tag, cell = self._at(index)
            lines = [run.name, tag.tag, *((cell.caption, cell.doubt) if cell else ())]
            QToolTip.showText(event.globalPos(), tooltip("\n".join(filter(None, lines))), self)
            return True
        return super().viewportEvent(event)

    def paint_cell(self, painter: QPainter, place: QRectF, index: Index, selected: bool) -> None:
        (run, tag, cell), colours = self._at(index), self._shell.theme.colours
        card, colour = place.adjusted(3.5, 3.5, -3.5, -3.5), self._shell.colour_of(run.id)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.accent if selected else colours.border), 1.5 if selected else 1))
        painter.drawRoundedRect(card, 4, 4)
        inside, line = card.adjusted(6, 3, -6, -3), self.fontMetrics().height()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawEllipse(QRectF(inside.left(), inside.top() + line / 2 - 4, 8, 8))
        _write(painter, inside.adjusted(13, 0, 0, 0), tag.tag, colours.text, _Align.AlignTop)
        if not cell:
            return
        painter.setFont(small_font(self.font()))
        ink, at_end = colours.warning if cell.doubt else colours.muted, Qt.TextElideMode.ElideRight
        _write(painter, inside, cell.caption, ink, _Align.AlignBottom, at_end)
        body = inside.adjusted(0, line + 3, 0, -line - 1)
        painter.setClipRect(body, Qt.ClipOperation.IntersectClip)
        match cell.content:
            case QImage() as image:
                target = QRectF()
                target.setSize(QSizeF(image.size()).scaled(body.size(), Qt.AspectRatioMode.KeepAspectRatio))
                target.moveCenter(body.center())
                shrinks = target.width() * self.devicePixelRatioF() < image.width()
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
                painter.drawImage(target, image)
            case HistogramBins() as bins:
                self._paint_bins(painter, body, bins, tag, colour)
            case RichText(html):
                self._paint_text(painter, body, html)
            case str(why):
                painter.setPen(QColor(colours.muted))
                painter.drawText(body, _Align.AlignCenter | Qt.TextFlag.TextWordWrap, why)

    def _paint_bins(self, painter: QPainter, body: QRectF, bins: HistogramBins, tag: MediaTag, colour: QColor) -> None:
        """The histograms of a row share their x axis, so that they compare at a glance."""
        row = [
            it.content for (_, own), it in self.cells.items() if own == tag and isinstance(it.content, HistogramBins)
        ]
        low, high = min(each.edges[0] for each in row), max(each.edges[-1] for each in row)
        for edge, side in (low, _Align.AlignLeft), (high, _Align.AlignRight):
            _write(painter, body, number_text(edge, 3), self._shell.theme.colours.muted, _Align.AlignBottom | side)
        area = body.adjusted(1, 1, -1, -painter.fontMetrics().height())
        x = area.left() + (np.repeat(bins.edges, 2) - low) / (high - low) * area.width()
        y = area.bottom() - np.pad(np.repeat(bins.counts, 2), 1) / (bins.counts.max() or 1) * area.height()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        painter.setPen(QPen(colour, 0))
        painter.setBrush(faded(colour, 0.4))
        painter.drawPolygon(arrayToQPolygonF(x, y))

    def _paint_text(self, painter: QPainter, body: QRectF, html: str) -> None:
        colours = self._shell.theme.colours
        if not (document := self._documents.get(html)):
            document = self._documents[html] = QTextDocument(defaultFont=painter.font(), documentMargin=1)
            fill_document(document, html, colours)
        if document.textWidth() != body.width():
            document.setTextWidth(body.width())
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette.setColor(QPalette.ColorRole.Text, QColor(colours.text))
        context.clip = body.translated(-body.topLeft())
        painter.translate(body.topLeft())
        document.documentLayout().draw(painter, context)

    def _at(self, index: Index) -> tuple[Run, MediaTag, Cell | None]:
        run, tag = self.runs[index.column()], self.tags[index.row()]
        return run, tag, self.cells.get((run.id, tag))

    def _size_cells(self) -> None:
        room = self.viewport().width()
        least = int(self.cell_width * max(room / USUAL_WIDTH, 1) ** 0.5)
        width = min(room // max(min(room // least, len(self.runs)), 1), 2 * least)
        self.horizontalHeader().setDefaultSectionSize(width)
        self.verticalHeader().setDefaultSectionSize(int(min(width, least * 1.3) * 0.6) + 6 * SPACE)
        for bar in self.horizontalScrollBar(), self.verticalScrollBar():
            bar.setSingleStep(4 * SPACE)
        self._ask_soon()

    def _ask_soon(self) -> None:
        self._asking.start()

    def _ask_for_cells(self) -> None:
        cursor, across, down = self._shell.workspace.cursor, self.horizontalHeader(), self.verticalHeader()
        runs = [(run, cursor.unit_for(run)) for run in self.runs[_in_view(across, self.viewport().width())]]
        pixels = QSize(across.defaultSectionSize(), down.defaultSectionSize()) * self.devicePixelRatioF()
        tags = self.tags[_in_view(down, self.viewport().height())]
        request = CellRequest(runs, tags, cursor.moment, self._chosen, pixels)
        if request != self._asked:
            self._asked, known = request, self.cells if pixels == self._pixels else {}
            self._runner.run(partial(make_cells, request, known), partial(self._take, pixels))
        self.viewport().update()

    def _take(self, pixels: QSize, cells: dict[CellKey, Cell]) -> None:
        self.cells, self._pixels = cells, pixels
        texts = {cell.content.html for cell in cells.values() if isinstance(cell.content, RichText)}
        self._documents = {html: document for html, document in self._documents.items() if html in texts}
        self.viewport().update()

    def _forget_documents(self) -> None:
        self._documents.clear()

    def _forget_closed_runs(self) -> None:
        """Out of sight, the grid is not refreshed, and would keep them."""
        runs = [run for run in self.runs if run.id in self._shell.workspace.runs]
        if len(runs) < len(self.runs):
            self.show_media(runs, self.tags)


def _in_view(header: QHeaderView, length: int) -> slice:
    size = max(header.defaultSectionSize(), 1)
    return slice(header.offset() // size, (header.offset() + length - 1) // size + 1)


def _write(
    painter: QPainter,
    area: QRectF,
    text: str,
    ink: str,
    side: Qt.AlignmentFlag,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle,
) -> None:
    painter.setPen(QColor(ink))
    painter.drawText(area, side, painter.fontMetrics().elidedText(" ".join(text.split()), elide, int(area.width())))

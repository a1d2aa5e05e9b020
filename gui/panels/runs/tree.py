"""The tree of runs: a tick box in the run's colour, its name, its problems and its status."""

from collections.abc import Sequence
from functools import cache

from PySide6.QtCore import QItemSelection, QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QKeyEvent, QMouseEvent, QPainter, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem

from ....core.runs import Run, Status
from ....core.workspace.run_tree import Branch, outline
from ...shell.context import Shell
from ...widgets.controls import ICON_SIZE
from ...widgets.labels import tooltip
from .chips import ANNOTATION, ChipDelegate

NAME, PROBLEMS, STATUS = range(3)
_STATUS_STYLES = {
    Status.RUNNING: ("play", "good"),
    Status.PAUSED: ("pause", "warning"),
    Status.FINISHED: ("check", "muted"),
    Status.STOPPED: ("stop", "muted"),
    Status.FAILED: ("close", "bad"),
    Status.INTERRUPTED: ("bolt", "warning"),
}


class RunTree(QTreeWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__(columnCount=3)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Runs")
        self._shell, self._selection = shell, shell.workspace.selection
        self._branches: dict[QTreeWidgetItem, Branch] = {}
        """Not in the items' data: Qt drops the bytes of a path that are not UTF-8."""
        self.items: dict[str, QTreeWidgetItem] = {}
        self.folded: set[str] = set()
        self._shape: object = None
        self._appearances: dict[str, object] = {}
        self._current_id: str | None = None
        self.setIconSize(ICON_SIZE)
        self.setIndentation(14)
        self.setItemDelegateForColumn(NAME, ChipDelegate(self, shell.theme))
        self.setExpandsOnDoubleClick(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(22)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.header().resizeSection(PROBLEMS, 24)
        self.header().resizeSection(STATUS, 26)
        self.itemSelectionChanged.connect(self._highlight_selected)
        self.itemCollapsed.connect(lambda item: self.folded.add(self._branches[item].key))
        self.itemExpanded.connect(lambda item: self.folded.discard(self._branches[item].key))

    @property
    def selected_branches(self) -> list[Branch]:
        return [self._branches[item] for item in self.selectedItems()]

    def refresh(self) -> None:
        workspace = self._shell.workspace
        runs = self._selection.matching(workspace.runs.values())
        shape = workspace.roots, len(runs) < len(workspace.runs), [(run.id, run.name, run.parent) for run in runs]
        with QSignalBlocker(self):
            if shape != self._shape:
                self._shape = shape
                self._rebuild(runs)
            current = workspace.current
            for branch in self._branches.values():
                self._style_row(branch, workspace.runs.get(branch.run_id or ""), current)
            self._show_highlight()
        if current and current.id != self._current_id and current.id in self.items and self._selection.current_id:
            self.scrollToItem(self.items[current.id])
        self._current_id = current.id if current else None

    def toggle(self, branches: Sequence[Branch]) -> None:
        run_ids = [run_id for branch in branches for run_id in _run_ids_under(branch)]
        self._selection.show(run_ids, shown=not self._selection.hidden.isdisjoint(run_ids))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._toggle_if_on_box(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._toggle_if_on_box(event):
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.toggle(self.selected_branches)
        elif event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def _toggle_if_on_box(self, event: QMouseEvent) -> bool:
        point = event.position().toPoint()
        item = self.itemAt(point)
        if not item or event.button() != Qt.MouseButton.LeftButton:
            return False
        on_box = 0 <= point.x() - self.visualRect(self.indexFromItem(item, NAME)).left() <= ICON_SIZE.width() + 8
        if on_box:
            self.toggle([self._branches[item]])
        return on_box

    def _rebuild(self, runs: Sequence[Run]) -> None:
        scrolled, current = self.verticalScrollBar().value(), self.currentItem()
        current_key = self._branches[current].key if current else None
        self.clear()
        self._branches, self.items, self._appearances = {}, {}, {}
        tops = outline(self._shell.workspace.roots, [self._shell.workspace.as_read(run) for run in runs])
        unfiltered = len(runs) == len(self._shell.workspace.runs)
        self.addTopLevelItems([self._make_item(top) for top in tops if top.run_ids or unfiltered])
        self.expandAll()
        for key in self.folded & self.items.keys():
            self.items[key].setExpanded(False)
        if current_key in self.items:
            self.setCurrentItem(self.items[current_key], NAME, self.selectionModel().SelectionFlag.NoUpdate)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def _make_item(self, branch: Branch) -> QTreeWidgetItem:
        item = QTreeWidgetItem([branch.label])
        item.addChildren([self._make_item(child) for child in branch.children])
        self._branches[item], self.items[branch.key] = branch, item
        return item

    def _style_row(self, branch: Branch, run: Run | None, current: Run | None) -> None:
        workspace, theme = self._shell.workspace, self._shell.theme
        run_ids = _run_ids_under(branch)
        hidden = len(self._selection.hidden.intersection(run_ids))
        problems = run.problems if run else ()
        if str(branch.root) == branch.key:
            problems += tuple(each for each in workspace.problems if each.file.is_relative_to(branch.key))
        notes = [f"{problem.file.name}: {problem.message}" for problem in problems[:8]]
        if branch.root in workspace.cancelled_roots and not run:
            notes.append("Loading was cancelled: open the folder again to read the rest")
        status, is_current = run.status if run else None, run is not None and run is current
        annotation = self._selection.annotation(branch.key)
        appearance = (
            hidden,
            notes,
            annotation,
            status,
            is_current,
            theme.colours,
            workspace.colours.in_use.get(branch.key),
        )
        if appearance == self._appearances.get(branch.key):
            return
        self._appearances[branch.key] = appearance
        item, colours = self.items[branch.key], theme.colours
        colour = self._shell.colour_of(run.id).name() if run else colours.muted
        item.setIcon(
            NAME, _tick_box(colour, colours.surface, "none" if hidden == len(run_ids) else "some" if hidden else "all")
        )
        item.setForeground(NAME, QColor(colours.muted if hidden == len(run_ids) else colours.text))
        about = [run.name, str(run.path)] if run else [branch.label, f"in {branch.root}"]
        item.setToolTip(NAME, tooltip("\n".join(filter(None, [*about, annotation.tag_line, annotation.note[:1000]]))))
        item.setText(NAME, annotation.name or branch.label)
        item.setData(NAME, ANNOTATION, annotation)
        item.setData(NAME, Qt.ItemDataRole.AccessibleDescriptionRole, "hidden" if hidden else "shown")
        font = QFont(self.font())
        font.setBold(is_current)
        font.setStrikeOut(annotation.hidden)
        item.setFont(NAME, font)
        item.setIcon(PROBLEMS, theme.icon("warning", colours.warning) if notes else QIcon())
        item.setToolTip(PROBLEMS, tooltip("\n".join(notes)))
        icon, tone = _STATUS_STYLES[status] if status else ("", "")
        item.setIcon(STATUS, theme.icon(icon, getattr(colours, tone)) if status else QIcon())
        item.setToolTip(STATUS, status.title() if status else "")

    def _selected_run_ids(self) -> set[str]:
        return {run_id for branch in self.selected_branches for run_id in _run_ids_under(branch)}

    def _show_highlight(self) -> None:
        highlighted = self._selection.highlighted & self.items.keys()
        if highlighted != self._selected_run_ids():
            rows, flags = QItemSelection(), self.selectionModel().SelectionFlag
            for run_id in highlighted:
                rows.select(*(self.indexFromItem(self.items[run_id], column) for column in (NAME, STATUS)))
            self.selectionModel().select(rows, flags.ClearAndSelect)

    def _highlight_selected(self) -> None:
        run_ids, item = self._selected_run_ids(), self.currentItem()
        candidates = [*(self._branches[item].run_ids if item else ()), self._selection.current_id, *sorted(run_ids)]
        self._selection.highlight(run_ids, next((run_id for run_id in candidates if run_id in run_ids), None))


def _run_ids_under(branch: Branch) -> list[str]:
    """A folder stands for its runs; a run stands for itself, not for its forks."""
    return [branch.run_id] if branch.run_id else branch.run_ids


@cache
def _tick_box(colour: str, tick_colour: str, ticked: str) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(4, 4)
        painter.setPen(QPen(QColor(colour), 1.4))
        painter.setBrush(QColor(Qt.GlobalColor.transparent if ticked == "none" else colour))
        painter.drawRoundedRect(QRectF(2, 2, 12, 12), 3, 3)
        painter.setPen(QPen(QColor(tick_colour), 1.8, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        strokes: dict[str, list[tuple[float, float]]] = {
            "all": [(4.8, 8.3), (7, 10.5), (11.2, 5.7)],
            "some": [(5, 8), (11, 8)],
            "none": [],
        }
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in strokes[ticked]]))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon

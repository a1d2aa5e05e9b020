"""A panel's row of controls."""

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget, QWidgetItem

from ..shell.theme import SPACE
from .controls import ICON_SIZE

GAP = SPACE // 2
NARROWEST = 18 * SPACE


class Bar(QWidget):
    """What does not fit goes on in another row: a QToolBar would leave it out, unless it is an action."""

    def __init__(self, *items: QWidget | QAction | None) -> None:
        """None stands for a gap that takes the spare room."""
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._widgets: list[QWidget] = []
        self._rows: list[QHBoxLayout] = []
        self._arranged: list[list[QWidget]] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(*[GAP] * 4)
        self._column.setSpacing(GAP)
        self._column.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.add(*items)

    def add(self, *items: QWidget | QAction | None) -> None:
        for item in items:
            self._widgets.append(_button(item) if isinstance(item, QAction) else item or _gap())
        self._arrange([list(self._widgets)])

    def minimumSizeHint(self) -> QSize:
        """Of one row, or a bar that is narrow for a moment would make the window taller for good."""
        return QSize(NARROWEST, max(row.minimumSize().height() for row in self._rows) + 2 * GAP)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._arrange(self._wrapped())
        return super().event(event)

    def _wrapped(self) -> list[list[QWidget]]:
        rows: list[list[QWidget]] = [[]]
        taken = GAP
        for widget in (each for each in self._widgets if not each.isHidden()):
            width = QWidgetItem(widget).minimumSize().width() + GAP
            if rows[-1] and taken + width > self.width():
                rows.append([])
                taken = GAP
            rows[-1].append(widget)
            taken += width
        return rows

    def _arrange(self, rows: list[list[QWidget]]) -> None:
        if rows == self._arranged:
            return
        self._arranged = rows
        for row in self._rows:
            while row.count():
                row.takeAt(0)
        while len(self._rows) < len(rows):
            self._rows.append(QHBoxLayout())
            self._column.addLayout(self._rows[-1])
        for row, widgets in zip(self._rows, rows, strict=False):
            for widget in widgets:
                row.addWidget(widget)
            if not any(map(_expands, widgets)):
                row.addStretch()


def _expands(widget: QWidget) -> bool:
    wants_to = QWidgetItem(widget).expandingDirections() & Qt.Orientation.Horizontal
    return bool(wants_to) and widget.minimumWidth() < widget.maximumWidth()


def _button(action: QAction) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setDefaultAction(action)
    button.setIconSize(ICON_SIZE)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def _gap() -> QWidget:
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return gap

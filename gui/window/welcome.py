"""The empty window, and what shows over any window during a drag."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ...core.remote.address import shown_path
from ...resources import RESOURCES
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.labels import Label, tooltip

_CENTRE = Qt.AlignmentFlag.AlignCenter
_FORMATS = (
    "From CleanRL, Stable-Baselines3, Isaac Lab, TRL or RLlib, or any logs of TensorBoard, Weights & Biases or MLflow. "
    "Also tables, datasets, videos and checkpoints.\nNothing in them is changed or run."
)
_BUTTONS = {
    "file.open_folder": "Open folder…",
    "file.open_remote": "Open remote…",
    "train.new": "New training run…",
    "train.demo": "Train a demo",
    "train.team_demo": "Train a team demo",
}
"""With their titles, since this page shows before the panels have given their commands."""


def app_icon() -> QIcon:
    return QIcon(str(RESOURCES / "icons/rollscope.svg"))


def logo() -> QLabel:
    label = QLabel(alignment=_CENTRE)
    label.setPixmap(app_icon().pixmap(64))
    return label


class Welcome(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        target = QFrame()
        target.setObjectName("dropTarget")
        inside = QVBoxLayout(target)
        inside.setContentsMargins(*[5 * SPACE] * 4)
        inside.setSpacing(2 * SPACE)
        inside.addWidget(logo())
        for label in (
            Label("Drop log folders or archives here", kind="headline"),
            Label(_FORMATS, tone="muted", wrap=True),
        ):
            label.setAlignment(_CENTRE)
            inside.addWidget(label)
        self.buttons = {command_id: QPushButton(title) for command_id, title in _BUTTONS.items()}
        self.buttons["train.demo"].setObjectName("primary")
        rows = {"file": QHBoxLayout(), "train": QHBoxLayout()}
        for command_id, button in self.buttons.items():
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(partial(self._run, command_id))
            rows[command_id.partition(".")[0]].addWidget(button)
        for row in rows.values():
            row.setSpacing(SPACE)
            row.insertStretch(0)
            row.addStretch()
            inside.addLayout(row)

        self._recent_title = Label("Recent", tone="muted")
        self.recent = QListWidget()
        self.recent.setObjectName("bare")
        self.recent.setAccessibleName("Recent folders")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(self._open_recent)
        self.recent.itemActivated.connect(self._open_recent)

        middle = QWidget()
        middle.setFixedWidth(620)
        stack = QVBoxLayout(middle)
        stack.setSpacing(SPACE)
        stack.addWidget(target)
        stack.addSpacing(SPACE)
        stack.addWidget(self._recent_title)
        stack.addWidget(self.recent)
        QVBoxLayout(self).addWidget(middle, alignment=_CENTRE)

    def refresh(self) -> None:
        self.recent.clear()
        for path in self._shell.workspace.recent[:6]:
            item = QListWidgetItem(self._shell.theme.icon("folder"), shown_path(path), self.recent)
            item.setData(Qt.ItemDataRole.UserRole, path)  # its text loses any bytes that are not UTF-8
            item.setToolTip(tooltip(shown_path(path)))
        self.recent.setFixedHeight(self.recent.count() * max(self.recent.sizeHintForRow(0), 0) + SPACE)
        self._recent_title.setVisible(bool(self.recent.count()))

    def _run(self, command_id: str) -> None:
        if command_id not in self._shell.commands:
            self._shell.panels_needed.emit()
        self._shell.commands.run(command_id)

    def _open_recent(self, item: QListWidgetItem) -> None:
        self._shell.open_paths([item.data(Qt.ItemDataRole.UserRole)])


class DropOverlay(QLabel):
    def __init__(self, window: QWidget) -> None:
        super().__init__("Drop to open", window, alignment=_CENTRE)
        self.setObjectName("dropVeil")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def cover(self, widget: QWidget) -> None:
        self.setGeometry(widget.geometry().adjusted(SPACE, SPACE, -SPACE, -SPACE))
        self.raise_()
        self.show()

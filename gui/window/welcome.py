"""The empty window, and what shows over any window during a drag."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from ...core.remote.address import shown_path
from ...resources import RESOURCES
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.controls import command_button
from ..widgets.labels import Label, tooltip

_CENTRE = Qt.AlignmentFlag.AlignCenter
_FORMATS = (
    "TensorBoard, Weights & Biases, MLflow, Stable-Baselines3, Ray Tune and RLlib, TorchRL, Lightning, "
    "tables, videos and checkpoints.\nNothing in them is changed or run."
)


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
        buttons = QHBoxLayout()
        buttons.setSpacing(SPACE)
        buttons.addStretch()
        self.buttons = {
            command_id: command_button(shell.commands.action(command_id), primary=command_id == "train.demo")
            for command_id in ("file.open_folder", "file.open_remote", "train.new", "train.demo", "train.team_demo")
            if command_id in shell.commands
        }
        for button in self.buttons.values():
            buttons.addWidget(button)
        buttons.addStretch()
        inside.addLayout(buttons)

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

"""The command palette: every command, found by typing."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from ...core.base.matching import matcher
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.labels import Label

_ID, _REASON = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


class Palette(QFrame):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window, Qt.WindowType.Popup)
        self.setObjectName("palette")
        self._shell = shell
        self.query = QLineEdit(placeholderText="Type a command")
        self.query.setAccessibleName("Command")
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Commands")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.reason = Label(tone="warning", wrap=True)
        self.reason.setAccessibleName("Why it is unavailable")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(SPACE, SPACE, SPACE, SPACE)
        layout.addWidget(self.query)
        layout.addWidget(self.list, 1)
        layout.addWidget(self.reason)
        self.list.currentItemChanged.connect(self._show_reason)
        self.query.textChanged.connect(self._list_matches)
        self.query.returnPressed.connect(self._run_current)
        self.list.itemClicked.connect(self._run_current)

    def open(self) -> None:
        window = self._shell.window
        self._shell.commands.refresh()
        self.query.clear()
        self._list_matches()
        self.resize(min(620, window.width()), min(440, window.height()))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 6 * SPACE)))
        self.show()
        self.query.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            # Not through sendEvent: a key that the list cannot use would come back here, without end.
            self.list.keyPressEvent(event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def _list_matches(self) -> None:
        matches, commands = matcher(self.query.text()), self._shell.commands
        found = [command for command in commands if matches(f"{command.menu.replace('&', '')} {command.title}")]
        typed = self.query.text().strip().casefold()
        found.sort(key=lambda command: (not command.title.casefold().startswith(typed), not matches(command.title)))
        found.sort(key=lambda command: not commands.action(command.id).isEnabled())
        self.list.clear()
        for command in found:
            action = commands.action(command.id)
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            item = QTreeWidgetItem(self.list, [command.title, keys, command.menu.replace("&", "")])
            item.setData(0, _ID, command.id)
            item.setData(0, _REASON, reason := command.why_unavailable())
            item.setToolTip(0, action.toolTip() if reason else "")
            for column in range(0 if reason else 2, 3):
                item.setForeground(column, self.palette().placeholderText())
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)

    def _show_reason(self, item: QTreeWidgetItem | None) -> None:
        reason = item.data(0, _REASON) if item else ""
        self.reason.setText(reason and f"Unavailable. {reason}")

    def _run_current(self) -> None:
        if (item := self.list.currentItem()) and not item.data(0, _REASON):
            self.hide()
            self._shell.commands.run(item.data(0, _ID))

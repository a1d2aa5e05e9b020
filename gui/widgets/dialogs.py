"""Dialogs that return at once and call back, so that no second event loop runs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication, QIcon, QTextCursor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QTreeView,
    QVBoxLayout,
    QWidget,
)

from ...core.base.errors import InputError
from ..shell.focus import step_focus
from ..shell.theme import SPACE
from .labels import Label, restyle

Shown = TypeVar("Shown", bound=QDialog)


class Dialog(QDialog):
    """The Tab key goes through it in reading order."""

    def open(self) -> None:
        """All have the same margins, and the button that Enter presses in the accent colour."""
        if layout := self.layout():
            layout.setContentsMargins(*[2 * SPACE] * 4)
        for box in self.findChildren(QDialogButtonBox):
            for button in box.findChildren(QPushButton):
                if button.isDefault() or box.buttonRole(button) == QDialogButtonBox.ButtonRole.AcceptRole:
                    restyle(button, "objectName", "primary")
        super().open()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return step_focus(self, forwards)


def show_dialog(dialog: Shown) -> Shown:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # A box that was made without a parent has not seen the window's style sheet, which turns these off.
    for box in dialog.findChildren(QDialogButtonBox):
        for button in box.buttons():
            button.setIcon(QIcon())
    dialog.open()
    return dialog


def _show_file_dialog(dialog: QFileDialog) -> None:
    """Where the platform has none, Qt's own opens so small that it shortens sizes and dates."""
    dialog.resize(860, 520)
    show_dialog(dialog)
    if files := dialog.findChild(QTreeView):
        files.header().setStretchLastSection(False)
        files.header().setResizeContentsPrecision(0)  # the rows in view
        files.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        files.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)


def ask_for_folder(parent: QWidget, title: str, then: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, fileMode=QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    _show_file_dialog(dialog)


def ask_for_files(parent: QWidget, title: str, then: Callable[[list[Path]], object], kinds: str = "") -> None:
    dialog = QFileDialog(parent, title, "", kinds, fileMode=QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    _show_file_dialog(dialog)


def ask_where_to_save(
    parent: QWidget, title: str, name: str, kinds: Mapping[str, str], then: Callable[[Path], object]
) -> None:
    """`name` has no suffix; `kinds` gives each suffix its title, as in {"png": "Picture"}."""
    suffixes = {f"{kind} (*.{suffix})": suffix for suffix, kind in kinds.items()}
    dialog = QFileDialog(parent, title, acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=next(iter(kinds)))
    dialog.setNameFilters(list(suffixes))
    dialog.selectFile(f"{name}.{dialog.defaultSuffix()}")
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.fileSelected.connect(lambda chosen: then(Path(chosen)))
    _show_file_dialog(dialog)


def show_message_box(parent: QWidget, title: str, text: str, details: str = "") -> QMessageBox:
    return show_dialog(_box(parent, title, text, details))


def confirm(parent: QWidget, title: str, text: str, answers: Mapping[str, Callable[[], object]]) -> QMessageBox:
    """A button for each answer, and Cancel, which Enter presses, since most answers lose work or run code."""
    box = _box(parent, title, text)
    for answer, then in answers.items():
        box.addButton(answer, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda _=False, then=then: then())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    return show_dialog(box)


def _box(parent: QWidget, title: str, text: str, details: str = "") -> QMessageBox:
    box = QMessageBox(parent, textFormat=Qt.TextFormat.PlainText, text=f"{title}\n\n{text}")
    box.setWindowTitle("Rollscope")
    box.setDetailedText(details)
    return box


class TextPrompt(Dialog):
    """Asks for a line of text. While `then` raises InputError, it shows the message and stays open."""

    def __init__(self, parent: QWidget, title: str, prompt: str, text: str, then: Callable[[str], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(460)
        self._then = then
        self.field = QLineEdit(text)
        self.field.setAccessibleName(title)
        self.field.selectAll()
        self.error = Label(tone="bad", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in Label(prompt, wrap=True), self.field, self.error, buttons:
            layout.addWidget(widget)

    def sizeHint(self) -> QSize:
        """Qt's own is as high as the prompt would be at half the width."""
        return QSize(self.minimumWidth(), self.heightForWidth(self.minimumWidth()))

    def accept(self) -> None:
        try:
            self._then(self.field.text().strip())
        except InputError as error:
            self.error.setText(str(error))
        else:
            super().accept()


def show_traceback(parent: QWidget, run_name: str, error: str) -> QDialog:
    return show_text(parent, f"Error in {run_name}", "Traceback", error, QTextCursor.MoveOperation.End)


def show_text(
    parent: QWidget,
    title: str,
    name: str,
    contents: str,
    start: QTextCursor.MoveOperation = QTextCursor.MoveOperation.Start,
) -> QDialog:
    """`name` says what the text is, to a screen reader."""
    dialog = Dialog(parent)
    dialog.setWindowTitle(title)
    dialog.resize(860, 520)
    text = QPlainTextEdit(readOnly=True, plainText=contents)
    text.setAccessibleName(name)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text.moveCursor(start)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
    copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(contents))
    layout = QVBoxLayout(dialog)
    layout.addWidget(text)
    layout.addWidget(buttons)
    return show_dialog(dialog)

"""The frame of a dialog that starts something from a settings form."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QFrame, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget
from shiboken6 import isValid

from ...core.base.home import data_folder
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..shell.theme import SPACE
from ..widgets.controls import icon_button
from ..widgets.dialogs import Dialog, ask_for_folder, confirm
from ..widgets.labels import Label
from .settings_form import LABEL_LETTERS, SettingsForm

CARD_WIDTH = 290


def labelled(title: str, *widgets: QWidget) -> QHBoxLayout:
    """A line whose label is as wide as those of the settings."""
    label = Label(title)
    label.setFixedWidth(LABEL_LETTERS * label.fontMetrics().horizontalAdvance("e"))
    line = QHBoxLayout()
    line.setSpacing(SPACE // 2)
    for widget in label, *widgets:
        line.addWidget(widget)
    return line


class Card(QFrame):
    """Stands beside the form, and says what its settings lead to."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setFixedWidth(CARD_WIDTH)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(*[SPACE + SPACE // 2] * 4)
        self.column.setSpacing(SPACE // 2)


def ask_consent(parent: QWidget, noun: str, needs: Sequence[str], then: Callable[[], object]) -> None:
    listed = "\n".join(f"• {need}" for need in needs)
    text = f"This {noun} needs:\n{listed}\n\nSuch code can do all that you can. Run it only if you trust it."
    confirm(parent, "Run code from outside Rollscope?", text, {"Run it": then})


class FormDialog(Dialog):
    """Stays open until what it starts is under way, so that any refusal stands beside what was entered."""

    noun = "run"

    def __init__(self, shell: Shell, title: str, verb: str) -> None:
        super().__init__(shell.window)
        self.setWindowTitle(title)
        self.shell = shell
        self._runner = LatestJobRunner(shell.jobs)
        self.form = SettingsForm(shell.theme)
        self.form.edited.connect(self._show_form_errors)
        self.folder = QLineEdit(placeholderText=f"A new one in {data_folder('runs')}")
        self.folder.setAccessibleName(f"{self.noun.capitalize()} folder")
        self.folder.textChanged.connect(self._show_form_errors)
        self._browse_button = icon_button(shell.theme, "folder", "Choose where to put it", self._browse)
        self.message = Label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumSize(1, 2 * self.fontMetrics().lineSpacing())
        self.start_button = QPushButton(verb)
        self.start_button.clicked.connect(self._prepare)
        self._cancel_button = QPushButton("Cancel", autoDefault=False)
        self._cancel_button.clicked.connect(self.reject)
        self._inputs = QWidget()

    def submit(self, out: str | None) -> None:
        """The form is valid. `_take_result` or `refuse` ends the wait."""
        raise NotImplementedError

    def lay_out(self, head: QWidget, foot_lines: Sequence[QHBoxLayout], card: Card | None, new_folder: bool) -> None:
        left = QVBoxLayout(self._inputs)
        left.setContentsMargins(0, 0, 0, 0)
        left.setSpacing(SPACE)
        left.addWidget(head)
        left.addWidget(self.form, 1)
        if new_folder:
            left.addLayout(labelled(self.folder.accessibleName(), self.folder, self._browse_button))
        for line in foot_lines:
            left.addLayout(line)
        body = QHBoxLayout()
        body.setSpacing(2 * SPACE)
        body.addWidget(self._inputs, 1)
        if card:
            body.addWidget(card)
        foot = QHBoxLayout()
        foot.setSpacing(SPACE)
        foot.addWidget(self.message, 1)
        buttons = QDialogButtonBox(self)
        buttons.addButton(self.start_button, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(self._cancel_button, QDialogButtonBox.ButtonRole.RejectRole)
        self.start_button.setDefault(True)
        foot.addWidget(buttons, alignment=Qt.AlignmentFlag.AlignBottom)
        column = QVBoxLayout(self)
        column.addLayout(body, 1)
        column.addLayout(foot)

    def done(self, result: int) -> None:
        self._runner.cancel()
        super().done(result)

    def refuse(self, message: str) -> None:
        self._set_waiting(False)
        self.message.set_tone("bad")
        self.message.setText(message)

    def _show_form_errors(self) -> None:
        self.message.set_tone("bad")
        self.message.setText(next(iter(self.form.errors.values()), ""))

    def _browse(self) -> None:
        def put_in(parent: Path) -> None:
            self.folder.setText(str(parent / time.strftime(f"{self.noun}_%Y%m%d-%H%M%S")))

        ask_for_folder(self, f"Make the {self.noun}'s folder in", put_in)

    def _prepare(self) -> None:
        if self.form.errors:
            self.form.reveal(next(iter(self.form.errors)))
            self._show_form_errors()
            return
        self._set_waiting(True)
        self.submit(self.folder.text().strip() or None)

    def _take_result(self, refusal: str | None) -> bool:
        if not isValid(self) or not self.isVisible():
            return False
        if refusal is None:
            self.accept()
        else:
            self.refuse(refusal)
        return True

    def _set_waiting(self, waiting: bool) -> None:
        self._inputs.setEnabled(not waiting)
        self.start_button.setEnabled(not waiting)
        self._cancel_button.setText("Cancel")
        self.message.set_tone("muted")
        self.message.setText("Starting…" if waiting else "")

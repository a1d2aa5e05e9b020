"""What the dialogs for a new run, a fork and a resume share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFrame, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget
from shiboken6 import isValid

from ...core.base.errors import InputError
from ...core.base.home import data_folder
from ...core.formats.own.documents import known_fields
from ...core.training.jobs import Job
from ..shell.context import Shell
from ..shell.jobs import Lane
from ..shell.theme import SPACE
from ..widgets.controls import icon_button
from ..widgets.dialogs import ask_for_folder, confirm
from ..widgets.labels import Label
from .settings_form import LABEL_LETTERS, SettingsForm
from .trainings import Trainings

MIRRORS = {"csv": "CSV", "tensorboard": "TensorBoard", "wandb": "W&&B", "mlflow": "MLflow"}
CARD_WIDTH = 290


@dataclass
class Choices:
    """What the user last started a run with."""

    env: str = "CartPole-v1"
    algo: str = "ppo"
    texts: dict[str, str] = field(default_factory=dict)
    own_process: bool = False
    mirrors: list[str] = field(default_factory=list)

    @classmethod
    def restored(cls, state: Mapping[str, Any]) -> Self:
        last = cls(**known_fields(cls, state))
        texts = {name: str(text) for name, text in last.texts.items()}
        return cls(str(last.env), str(last.algo), texts, bool(last.own_process), list(last.mirrors))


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


class LaunchDialog(QDialog):
    """Stays open until its run is under way, so that any refusal stands beside what was entered."""

    def __init__(self, shell: Shell, trainings: Trainings, choices: Choices, title: str, verb: str) -> None:
        super().__init__(shell.window)
        self.setWindowTitle(title)
        self.shell, self._trainings, self.choices = shell, trainings, choices
        self._lane = Lane(shell.jobs)
        self.form = SettingsForm(shell.theme)
        self.form.edited.connect(self._show_form_errors)
        self.form.rebuilt.connect(self._order_tab_stops)
        self._head_controls: list[QWidget] = []
        self.folder = QLineEdit(placeholderText=f"A new one in {data_folder('runs')}")
        self.folder.setAccessibleName("Run folder")
        self.folder.textChanged.connect(self._show_form_errors)
        self._browse_button = icon_button(shell.theme, "folder", "Choose where to put it", self._browse)
        self.own_process = QCheckBox("In its own process, which outlives the window")
        self.own_process.setChecked(choices.own_process)
        self._wants_process = choices.own_process
        self.own_process.clicked.connect(self._choose_process)
        self.mirrors = {kind: QCheckBox(name) for kind, name in MIRRORS.items()}
        for kind, box in self.mirrors.items():
            box.setChecked(kind in choices.mirrors)
        self.message = Label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMinimumSize(1, 2 * self.fontMetrics().lineSpacing())
        self.start_button = QPushButton(verb, default=True)
        self.start_button.setObjectName("primary")
        self.start_button.clicked.connect(self._prepare)
        self._cancel_button = QPushButton("Cancel", autoDefault=False)
        self._cancel_button.clicked.connect(self.reject)
        self._inputs = QWidget()

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        """Reads the widgets now, and gives the call that a worker makes."""
        raise NotImplementedError

    def remember(self) -> None:
        self.choices.own_process = self._wants_process
        self.choices.mirrors = self._mirror_kinds()

    def require_process(self, required: bool) -> None:
        self.own_process.setEnabled(not required)
        self.own_process.setChecked(required or self._wants_process)

    def arrange(self, head: QWidget, card: Card | None = None, *, new_folder: bool = True) -> None:
        left = QVBoxLayout(self._inputs)
        left.setContentsMargins(0, 0, 0, 0)
        left.setSpacing(SPACE)
        left.addWidget(head)
        self._head_controls = head.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        left.addWidget(self.form, 1)
        if new_folder:
            left.addLayout(labelled("Run folder", self.folder, self._browse_button))
        mirrors = labelled("Also log to")
        for box in self.mirrors.values():
            mirrors.addWidget(box)
            mirrors.addSpacing(SPACE + SPACE // 2)
        for line in mirrors, labelled("Run", self.own_process):
            line.addStretch()
            left.addLayout(line)
        body = QHBoxLayout()
        body.setSpacing(2 * SPACE)
        body.addWidget(self._inputs, 1)
        if card:
            body.addWidget(card)
        foot = QHBoxLayout()
        foot.setSpacing(SPACE)
        foot.addWidget(self.message, 1)
        for button in self._cancel_button, self.start_button:
            foot.addWidget(button, alignment=Qt.AlignmentFlag.AlignBottom)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[2 * SPACE] * 4)
        column.addLayout(body, 1)
        column.addLayout(foot)

    def done(self, result: int) -> None:
        self._lane.cancel()
        super().done(result)

    def refuse(self, message: str) -> None:
        self._set_waiting(False)
        self.message.set_tone("bad")
        self.message.setText(message)

    def _show_form_errors(self) -> None:
        self.message.set_tone("bad")
        self.message.setText(next(iter(self.form.errors.values()), ""))

    def _order_tab_stops(self) -> None:
        """Qt puts new widgets last, behind the buttons."""
        foot = [self.folder, self._browse_button, *self.mirrors.values(), self.own_process, self._cancel_button]
        controls = [*self._head_controls, *self.form.controls, *foot, self.start_button]
        stops = [each for each in controls if each.focusPolicy() != Qt.FocusPolicy.NoFocus and self.isAncestorOf(each)]
        for first, second in pairwise(stops):
            self.setTabOrder(first, second)

    def _choose_process(self, wanted: bool) -> None:
        self._wants_process = wanted

    def _mirror_kinds(self) -> list[str]:
        return [kind for kind, box in self.mirrors.items() if box.isChecked()]

    def _browse(self) -> None:
        def put_in(parent: Path) -> None:
            self.folder.setText(str(parent / time.strftime("run_%Y%m%d-%H%M%S")))

        ask_for_folder(self, "Make the run's folder in", put_in)

    def _prepare(self) -> None:
        if self.form.errors:
            self.form.reveal(next(iter(self.form.errors)))
            self._show_form_errors()
            return
        make, mirrors = self.job_maker(self.folder.text().strip() or None), self._mirror_kinds()
        self._set_waiting(True)
        self._lane.run(lambda _: make().mirrored(mirrors), self._seek_consent, self.refuse)

    def _seek_consent(self, job: Job) -> None:
        if needs := job.outside_code():
            self._set_waiting(False)
            listed = "\n".join(f"• {need}" for need in needs)
            text = f"This run needs:\n{listed}\n\nSuch code can do all that you can. Run it only if you trust it."
            confirm(self, "Run code from outside Rollscope?", text, {"Run it": lambda: self._launch(job.trusted())})
        else:
            self._launch(job)

    def _launch(self, job: Job) -> None:
        self._set_waiting(True)
        self._cancel_button.setText("Close")
        self.remember()
        try:
            self._trainings.start(job, own_process=self.own_process.isChecked(), answer=self._hear)
        except InputError as error:
            self.refuse(str(error))

    def _hear(self, refusal: str | None) -> bool:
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

"""Under the tree: what is wrong with the current run, and what the user can decide about its files."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPushButton, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from ....core.base.numbers import counted
from ....core.ingest.unread import NamesByFolder
from ....core.ingest.unread_advice import listing
from ....core.remote.address import shown_path
from ....core.runs import FileOption, Problem, Status
from ...shell.context import Shell, Tone
from ...shell.theme import SPACE
from ...widgets.controls import Choice
from ...widgets.dialogs import show_text, show_traceback
from ...widgets.labels import ElidedLabel, Label, tooltip

MOST_LISTED = 20
TALLEST = 170
MOST_OF_PANEL = 0.4


class RunDetails(QScrollArea):
    def __init__(self, shell: Shell) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Details of the current run")
        self._shell = shell
        self._shown: object = None
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def refresh(self, room: int) -> None:
        """`room` is the height that it shares with the tree."""
        run = self._shell.workspace.current
        own, others = run.problems if run else (), self._shell.workspace.problems
        problems = [*own, *others]
        annotation = self._shell.workspace.selection.annotation(run.id if run else "")
        unread = sum(map(len, run.unread_names().values())) if run else 0
        health = self._shell.workspace.diagnoses.health.get(run.id) if run else None
        facts = (
            run and (run.name, unread, run.status, health, run.formats, run.error, run.options),
            problems,
            annotation,
        )
        if facts != self._shown:
            self._shown = facts
            self.setVisible(bool(run or problems))
            body = QWidget()
            self._column = QVBoxLayout(body)
            self._column.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
            self._column.setSpacing(2)
            if run:
                state = run.status or (health.state if health else "")
                line = " · ".join(filter(None, [run.name, state, ", ".join(run.formats)]))
                self._add_line(line, "muted").gives_way = Qt.TextElideMode.ElideRight
                if health and health.needs_attention and not run.error:
                    self._add_paragraph(health.text[0].upper() + health.text[1:], "warning")
                if annotation.tags:
                    self._add_line(annotation.tag_line, "muted")
                if annotation.note:
                    self._add_paragraph(annotation.note)
                if run.error:
                    self._add_error(run.name, run.error, run.status)
                for option in run.options[:MOST_LISTED]:
                    self._add_option(option)
            self._add_problems(own)
            if unread:
                self._add_button(f"{counted(unread, 'file')} not read…", self._list_unread)
            if run and others:
                self._column.addSpacing(SPACE)
                self._add_line("General problems", "muted")
            self._add_problems(others)
            if old := self.takeWidget():
                old.deleteLater()
            self.setWidget(body)
        layout = self._column
        height = layout.heightForWidth(self.width()) if layout.hasHeightForWidth() else layout.sizeHint().height()
        self.setFixedHeight(min(height, TALLEST, int(room * MOST_OF_PANEL)))

    def _add_line(self, text: str, tone: Tone, tip: str = "") -> ElidedLabel:
        line = ElidedLabel(tone=tone)
        line.setText(text)
        line.setToolTip(tooltip(tip or text))
        self._column.addWidget(line)
        return line

    def _add_paragraph(self, text: str, tone: Tone = "") -> None:
        label = Label(text, tone, wrap=True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._column.addWidget(label)

    def _add_error(self, name: str, error: str, status: Status | None) -> None:
        cause = (error.strip().splitlines() or [""])[-1][:300]
        self._add_paragraph(cause, "bad" if status is Status.FAILED else "warning")
        self._add_button("Show the traceback…", lambda: show_traceback(self._shell.window, name, error))

    def _list_unread(self) -> None:
        if run := self._shell.workspace.current:
            list_unread(self._shell, f"Files not read in {run.name}", run.unread_names)

    def _add_button(self, text: str, then: Callable[[], object]) -> None:
        button = QPushButton(text)
        button.setObjectName("small")
        button.clicked.connect(lambda: then())
        self._column.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)

    def _add_problems(self, problems: Sequence[Problem]) -> None:
        for problem in problems[:MOST_LISTED]:
            self._add_line(problem.file.name, "warning", shown_path(problem.file))
            self._add_paragraph(problem.message)
        if len(problems) > MOST_LISTED:
            self._add_line(f"and {len(problems) - MOST_LISTED:,} more: see rollscope inspect", "muted")

    def _add_option(self, option: FileOption) -> None:
        self._add_line(f"{option.label} of {option.file.name}", "muted", f"{option.label} of {option.file}")
        answer = partial(self._shell.workspace.answer, option)
        control = _choice(option, answer) if option.choices else _field(option, answer)
        control.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        control.setToolTip(tooltip(option.hint))
        self._column.addWidget(control)


def list_unread(shell: Shell, title: str, find: Callable[[], NamesByFolder]) -> None:
    def show(text: str) -> None:
        show_text(shell.window, title, "Files not read", text or "Every file was read.")

    shell.jobs.run(lambda _: listing(find()), show)


def _choice(option: FileOption, answer: Callable[[str], None]) -> QWidget:
    choice = Choice(option.label, {value: value for value in option.choices}, answer)
    choice.show_value(option.value)
    return choice


def _field(option: FileOption, answer: Callable[[str], None]) -> QWidget:
    field = QLineEdit(option.value, placeholderText=option.hint)
    field.setAccessibleName(option.label)
    field.setAcceptDrops(False)
    field.editingFinished.connect(lambda: answer(field.text().strip()))
    return field

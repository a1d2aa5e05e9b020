"""The dialog that forks a run of another trainer, by the user's own command."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QVBoxLayout, QWidget

from ....core.base.errors import InputError
from ....core.base.matching import matcher
from ....core.base.progress import Progress
from ....core.formats.command_fork.record import ChildSteps
from ....core.training.command_fork.launch import CommandFork, ForkPoint, plan_fork
from ....core.training.command_fork.template import EXAMPLE, PLACES, CommandTemplate
from ....core.training.config.settings import Setting
from ....core.training.execution.child_process import ChildProcess
from ....core.training.jobs.command_line import command_line
from ...forms.form_dialog import Card, FormDialog, labelled
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.controls import Choice, filter_field, icon_button
from ...widgets.dialogs import ask_for_folder, confirm
from ...widgets.labels import ElidedLabel, Label

MOST_FIELDS = 80
"""An Isaac Lab run has hparams by the thousand."""
OUTLIVES = "It goes on when you quit Rollscope. Stop it in the Training panel, now or after opening its folder again."
UNPLACED = "Nothing places it on the curve, so the fork will not branch off there. See Runs > Align checkpoints."
ONLY_CHANGES = "The trainer is told only this. Pass any other setting of the parent as {hparam.KEY}."

_CHILD_STEPS = {
    ChildSteps.AUTO: "Tell from the first ones that it logs",
    ChildSteps.CARRY_ON: "Carry on from the checkpoint's",
    ChildSteps.FROM_ZERO: "Begin again at 0, so add the checkpoint's",
}
_NEW_FOLDER = Path("/NEW_FOLDER")


class CommandForkDialog(FormDialog):
    def __init__(self, shell: Shell, point: ForkPoint, template: CommandTemplate) -> None:
        super().__init__(shell, f"Fork {point.run.name}", "Fork…")
        self._point, self._inherited = point, template.inherited
        self._hparams = {key: Setting(key, "text", text, key, "Hparams") for key, text in point.hparams.items()}
        self.command = QLineEdit(template.command, placeholderText=EXAMPLE)
        self.command.setAccessibleName("Command")
        self.command.setCursorPosition(0)
        self.working_folder = QLineEdit(template.working_folder)
        self.working_folder.setAccessibleName("Runs in")
        self.child_steps = Choice("Its steps", _CHILD_STEPS, lambda _: None)
        self.child_steps.show_value(template.child_steps)
        self.filter = filter_field(shell.theme, "Filter hparams", self._offer)
        self.unlisted = Label(tone="muted")
        self.fork_name = Label(wrap=True)
        self.preview = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.preview.setAccessibleName("The command that will run")
        self.preview.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.lay_out(self._head(), [labelled("Its steps", self.child_steps)], self._card(), new_folder=True)
        self.resize(1000, 600)
        self.form.edited.connect(self._show_preview)
        for field in self.command, self.working_folder, self.folder:
            field.textChanged.connect(self._show_preview)
        self._offer("")
        (self.filter if template.command else self.command).setFocus()

    @property
    def template(self) -> CommandTemplate:
        command, folder = self.command.text().strip(), self.working_folder.text().strip()
        return CommandTemplate(command, folder, self.child_steps.chosen, self._inherited)

    def submit(self, out: str | None) -> None:
        plan = partial(plan_fork, self._point, self.template, self.form.changes, out)
        self._runner.run(lambda _: plan(), self._confirm, self.refuse)

    def _head(self) -> QWidget:
        point, step = self._point, self._point.step
        title = ElidedLabel(kind="title")
        title.setText(f"From {point.checkpoint.file.name if step is None else f'step {step:,}'} of {point.run.name}")
        places = ", ".join(f"{{{place}}}" for place in PLACES)
        help = Label(f"Your trainer's command, kept for this project. It may use {places}.", tone="muted", wrap=True)
        help.setToolTip("\n".join(f"{{{place}}}: {meaning}" for place, meaning in PLACES.items()))
        browse = icon_button(self.shell.theme, "folder", "Choose where the command runs", self._browse_working_folder)
        column = QVBoxLayout(head := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACE)
        column.addWidget(title)
        column.addWidget(help)
        column.addLayout(labelled("Command", self.command))
        column.addLayout(labelled("Runs in", self.working_folder, browse))
        column.addLayout(labelled("Change", self.filter, self.unlisted))
        return head

    def _card(self) -> Card:
        checkpoint = self._point.checkpoint
        facts = [checkpoint.file.name]
        if self._point.step is None:
            facts.append(UNPLACED)
        elif checkpoint.placement and checkpoint.placement.by:
            facts.append(f"Placed by {checkpoint.placement.reason}.")
        starts_from = Label("\n".join(facts), tone="muted", wrap=True)
        card = Card()
        for title, widget in ("Starts from", starts_from), ("Name", self.fork_name), ("Will run", self.preview):
            card.column.addWidget(Label(title, kind="title"))
            card.column.addWidget(widget, int(widget is self.preview))
            card.column.addSpacing(SPACE)
        card.column.addWidget(Label(ONLY_CHANGES, tone="muted", wrap=True))
        return card

    def _browse_working_folder(self) -> None:
        ask_for_folder(self, "Run the command in", lambda folder: self.working_folder.setText(str(folder)))

    def _offer(self, text: str) -> None:
        """What was changed stays on offer, whatever the filter."""
        matching = list(filter(matcher(text), self._hparams))
        listed = {*matching[:MOST_FIELDS], *self.form.texts}
        self.form.offer({key: setting for key, setting in self._hparams.items() if key in listed})
        self.unlisted.setText(_unlisted_text(self._hparams, len(matching)))

    def _show_preview(self) -> None:
        point, changes, out = self._point, self.form.changes, self.folder.text().strip()
        self._show_form_errors()
        self.fork_name.setText(Path(out).name if out else point.name_of_fork(changes))
        try:
            text = command_line(point.arguments(self.template, Path(out or _NEW_FOLDER), changes))
        except InputError as error:
            text = f"Nothing yet. {error}."
        self.preview.setPlainText(text)

    def _confirm(self, fork: CommandFork) -> None:
        self._set_waiting(False)
        text = f"{command_line(fork.arguments)}\n\nIt runs without a shell, in {fork.working_folder}\n\n{OUTLIVES}"
        confirm(self, "Run this command?", text, {"Run it": partial(self._start, fork, self.template)})

    def _start(self, fork: CommandFork, template: CommandTemplate) -> None:
        """Not through the dialog's runner: a command that has started is followed even if the dialog was closed."""
        shell, parent = self.shell, self._point.run

        def start(_: Progress) -> ChildProcess:
            supervisor = fork.start()
            with suppress(InputError, OSError):  # it runs, and has to be followed
                template.remember_for(parent, fork.folder, fork.record.changes)
            return supervisor

        def follow(supervisor: ChildProcess) -> None:
            self._take_result(None)
            shell.workspace.trainings.follow_command(fork.folder, supervisor)
            shell.workspace.curves.show_requested.emit()

        def refuse(message: str) -> None:
            if not self._take_result(message):
                shell.report(f"{fork.record.name} was not started: {message}")

        self._set_waiting(True)
        self._cancel_button.setText("Close")
        shell.jobs.run(start, follow, refuse)


def _unlisted_text(hparams: Mapping[str, Setting], matching: int) -> str:
    if not hparams:
        return "The run logged no hparams: type changes into the command"
    return f"{MOST_FIELDS} of {matching:,} are listed" if matching > MOST_FIELDS else "" if matching else "None matches"

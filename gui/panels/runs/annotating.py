"""Renaming, tagging, annotating and hiding runs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QVBoxLayout, QWidget

from ....core.base.errors import InputError
from ....core.base.numbers import counted
from ....core.runs import Run
from ....core.workspace.annotations import Annotations, AnnotationStore, Edit, tags_in
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.needs import current_run
from ...widgets.dialogs import Dialog, TextPrompt, show_dialog

SYNC_EVERY_MS = 3000
"""To see what another window has changed."""


class Annotator(QObject):
    def __init__(self, shell: Shell, meant: Callable[[], list[str]]) -> None:
        super().__init__(shell)
        self._shell, self._meant = shell, meant
        self._workspace, self._selection = shell.workspace, shell.workspace.selection
        self._store = AnnotationStore()
        self._runner = LatestJobRunner(shell.jobs)
        self._error = ""
        self._timer = QTimer(self, interval=SYNC_EVERY_MS)
        self._timer.timeout.connect(self.sync)
        self._timer.start()
        self.sync()

    @property
    def hidden_runs(self) -> list[str]:
        """The open runs that are hidden."""
        selection, runs = self._selection, self._workspace.runs
        return [key for key in selection.annotations if key in runs and selection.annotation(key).hidden]

    def commands(self) -> Iterator[Command]:
        workspace, selection = self._workspace, self._selection

        def on_runs(name: str, title: str, run: Callable[[], object], need: Need, *keys: str) -> Command:
            return Command(f"annotate.{name}", title, run, Menu.RUNS, keys, needs=[need], subjects=(MenuTarget.RUN,))

        def any_meant(hidden: bool, reason: str) -> Need:
            return Need(lambda: any(selection.annotation(run_id).hidden is hidden for run_id in self._meant()), reason)

        def on_current(act: Callable[[Run], object]) -> Callable[[], object]:
            return lambda: workspace.current and act(workspace.current)

        current = current_run(workspace)
        listed = any_meant(False, "Choose a run that is not hidden")
        hidden = any_meant(True, "Choose a hidden run, after “List the hidden runs”")
        yield on_runs("rename", "Rename…", on_current(self._rename), current, "F2")
        yield on_runs("tag", "Tags…", self._tag, Need(self._meant, current.reason))
        yield on_runs("note", "Note…", on_current(self._write_note), current)
        yield on_runs("hide", "Hide from the list", lambda: self._hide(True), listed)
        yield on_runs("unhide", "Unhide", lambda: self._hide(False), hidden)
        yield Command(
            "annotate.list_hidden",
            "List the hidden runs",
            lambda: selection.list_hidden(not selection.lists_hidden),
            Menu.RUNS,
            checked=lambda: selection.lists_hidden,
        )

    def sync(self) -> None:
        self._runner.run(lambda _: self._store.sync(), self._take, self._report)

    def shut_down(self) -> None:
        self._timer.stop()
        if self._store.unsaved:
            with suppress(InputError, OSError):
                self._store.sync()

    def _edit(self, run_ids: list[str], edit: Edit) -> None:
        self._store.edit(run_ids, edit, self._selection.aliases, self._selection.shared_aliases)
        self._error = ""
        self.sync()

    def _take(self, annotations: Annotations) -> None:
        self._error = ""
        if annotations is not self._selection.annotations:
            self._workspace.take_annotations(annotations)

    def _report(self, message: str) -> None:
        if message != self._error:
            self._error = message
            self._shell.report(
                f"{message}. Names, tags and notes cannot be {'saved' if self._store.unsaved else 'shown'}"
            )

    def _rename(self, run: Run) -> None:
        own_name = self._workspace.as_read(run).name

        def rename(name: str) -> None:
            self._edit([run.id], lambda old: replace(old, name="" if name == own_name else name))

        prompt = f"A name for {own_name}. Its folder stays as it is. Leave this empty to go back to that name."
        name = self._selection.annotation(run.id).name or own_name
        show_dialog(TextPrompt(self._shell.window, "Rename the run", prompt, name, rename))

    def _tag(self) -> None:
        run_ids = self._meant()
        each = [self._selection.annotation(run_id).tags for run_id in run_ids]
        shared = [tag for tag in each[0] if all(tag in tags for tags in each)]

        def retag(text: str) -> None:
            typed = tags_in(text)
            dropped = {*shared} - {*typed}

            def tags_after(tags: tuple[str, ...]) -> tuple[str, ...]:
                return tuple(tag for tag in dict.fromkeys(tags + typed) if tag not in dropped)

            self._edit(run_ids, lambda old: replace(old, tags=tags_after(old.tags)))

        prompt = f"Tags for {counted(len(run_ids), 'run')}, with spaces between them. The filter finds them as #tag."
        show_dialog(TextPrompt(self._shell.window, "Tags", prompt, " ".join(shared), retag))

    def _write_note(self, run: Run) -> None:
        dialog = NoteDialog(self._shell.window, run.name, self._selection.annotation(run.id).note)

        def save() -> None:
            note = dialog.text.toPlainText().strip()
            self._edit([run.id], lambda old: replace(old, note=note))

        dialog.accepted.connect(save)
        show_dialog(dialog)

    def _hide(self, hidden: bool) -> None:
        run_ids = self._meant()
        self._edit(run_ids, lambda old: replace(old, hidden=hidden))
        if hidden:
            self._selection.forget(run_ids)


class NoteDialog(Dialog):
    def __init__(self, parent: QWidget, run_name: str, note: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Note on {run_name}")
        self.resize(500, 280)
        self.text = QPlainTextEdit(plainText=note, placeholderText="What was this run for, and what came of it?")
        self.text.setAccessibleName("Note")
        self.text.setTabChangesFocus(True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.text)
        layout.addWidget(buttons)

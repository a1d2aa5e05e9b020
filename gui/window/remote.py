"""Remote folders in the window: opening one, the questions of `ssh`, fetching, and saying when one is offline."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ...core.remote.address import address_of, parse_address
from ...core.remote.connections import HostConnection
from ...core.remote.fetching import displays, fetch_files
from ...core.remote.following import MirrorPhase, MirrorStatus
from ..shell.commands import Command, Menu, Need
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.dialogs import Dialog, TextPrompt, show_dialog
from ..widgets.labels import Label
from ..widgets.notice import Notice

if TYPE_CHECKING:
    from ...core.remote.askpass import SshQuestion

AGE_EVERY_MS = 1000
WITHDRAWN_CHECK_MS = 100
MOST_LINES = 3

_Button = QDialogButtonBox.StandardButton
_PROMPT = "A folder on another machine, or in a bucket, such as:\nme@cluster:runs\nssh://me@cluster:2222/data/runs\ns3://bucket/runs"


class SshQuestionDialog(Dialog):
    """A password, a code, a passphrase or a new host key. It closes when `ssh` no longer waits."""

    def __init__(self, parent: QWidget, question: "SshQuestion") -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Connecting to {question.host}")
        self._question = question
        self.text = Label(question.text.replace(" (yes/no/[fingerprint])", ""), wrap=True)
        self.text.setFixedWidth(560)
        self.field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.field.setAccessibleName("Answer")
        is_typed = not (question.is_yes_or_no or question.is_notice)
        self.buttons = QDialogButtonBox(_Button.Close if question.is_notice else _Button.Ok | _Button.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in Label(f"ssh {question.host} asks:", tone="muted"), self.text, self.field, self.buttons:
            layout.addWidget(widget)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
        self.field.setVisible(is_typed)
        if question.is_yes_or_no:
            self.buttons.button(_Button.Ok).setText("Yes")
            self.buttons.button(_Button.Cancel).setText("No")
            self.buttons.button(_Button.Ok).setAutoDefault(False)  # trusting a key takes more than Enter
            self.buttons.button(_Button.Cancel).setFocus()
        timer = QTimer(self, interval=WITHDRAWN_CHECK_MS)
        timer.timeout.connect(lambda: self.reject() if question.closed.is_set() else None)
        timer.start()

    def done(self, result: int) -> None:
        answer = "yes" if self._question.is_yes_or_no else self.field.text()
        self._question.reply(answer if result == Dialog.DialogCode.Accepted else None)
        self.field.clear()
        super().done(result)


class RemoteFolders(QWidget):
    """It is the line above the panels, which is hidden while all is well."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._workspace = shell, shell.workspace
        self._age_timer = QTimer(self, interval=AGE_EVERY_MS)
        self._age_timer.timeout.connect(self._show_offline)
        HostConnection.asker = self._ask
        displays.append(self._listed)
        self.hide()

    def build(self) -> None:
        """Once its commands are in the table."""
        self.notice = Notice(self._shell.commands.action("folders.reconnect"), "Reconnect")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, SPACE // 2, 0, 0)
        layout.addWidget(self.notice)
        self._workspace.loading_changed.connect(self._show_offline)

    def shut_down(self) -> None:
        HostConnection.asker = None
        displays.remove(self._listed)

    def commands(self) -> Iterator[Command]:
        yield Command("file.open_remote", "Open remote…", self._ask_for_address, Menu.FILE, ("Ctrl+Alt+O",))
        yield Command(
            "folders.reconnect",
            "Reconnect",
            lambda: self._workspace.open(status.address.local for status in self._offline),
            Menu.FILE,
            needs=[Need(lambda: bool(self._offline), "It needs a remote folder that is offline")],
        )
        yield Command(
            "folders.fetch",
            "Fetch the run's videos and checkpoints",
            self._fetch_run,
            Menu.FILE,
            needs=[Need(lambda: bool(self._remote_files), "It needs a remote run with videos or checkpoints")],
        )

    @property
    def _offline(self) -> list[MirrorStatus]:
        return [status for status in self._workspace.mirrors if status.is_offline]

    @property
    def _remote_files(self) -> list[Path]:
        run = self._workspace.current
        if not (run and address_of(run.path)):
            return []
        return [*(video.file for video in run.videos), *(checkpoint.file for checkpoint in run.checkpoints)]

    def _ask_for_address(self) -> None:
        last = next(filter(None, map(address_of, self._workspace.recent)), "")
        show_dialog(TextPrompt(self._shell.window, "Open remote", _PROMPT, str(last), self._open))

    def _open(self, text: str) -> None:
        if not (address := parse_address(text)):
            raise InputError("Put a host and a colon before the path, as in cluster:runs")
        self._shell.open_paths([address.local])

    def _fetch_run(self) -> None:
        done = "The run's videos and checkpoints are on this machine"
        self._shell.jobs.run(partial(fetch_files, self._remote_files), lambda _: self._shell.notify(done, "good"))

    def _show_offline(self) -> None:
        lines = list(map(_offline_text, self._offline))
        more = [f"{len(lines) - MOST_LINES} more are offline."] * (len(lines) > MOST_LINES)
        self.notice.set_message("\n".join(lines[:MOST_LINES] + more))
        self.setVisible(bool(lines))
        self._age_timer.start() if lines else self._age_timer.stop()

    def _ask(self, question: "SshQuestion") -> None:
        """From any thread."""
        self._shell.jobs.post(lambda: show_dialog(SshQuestionDialog(self._shell.window, question)))

    @contextmanager
    def _listed(self, label: str) -> Iterator[Progress]:
        """In whichever worker fetches."""
        progress = Progress()
        self._shell.jobs.post(partial(self._list, progress, label))
        try:
            yield progress
        finally:
            self._shell.jobs.post(partial(self._list, progress, None))

    def _list(self, progress: Progress, label: str | None) -> None:
        if label:
            self._shell.jobs.listed[progress] = label
        else:
            del self._shell.jobs.listed[progress]
            self._workspace.fetched.emit()
        self._shell.jobs.listed_changed.emit()


def _offline_text(status: MirrorStatus) -> str:
    cause = f"{status.address} is offline: {status.cause}" if status.synced_at else status.cause
    age = f" {status.age_text.capitalize()}." if status.synced_at else ""
    return f"{cause}.{age}{' Trying again…' * (status.phase is MirrorPhase.RETRYING)}"

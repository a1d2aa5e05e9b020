"""The status bar: messages, and long work with its progress and Cancel."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QPushButton, QStatusBar

from ...core.base.numbers import counted, size_text
from ...core.remote.following import MirrorPhase
from ..shell.context import Shell, Tone
from ..widgets.controls import icon_button
from ..widgets.labels import ElidedLabel, Label

MESSAGE_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, shell: Shell) -> None:
        super().__init__(sizeGripEnabled=False)
        self._shell = shell
        self.message = ElidedLabel()
        self._dismiss = icon_button(shell.theme, "close", "Dismiss the message", self._clear_message)
        self.activity = Label(tone="muted")
        self.activity.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self._bar.setFixedWidth(140)
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setObjectName("small")
        self.cancel_button.clicked.connect(self.cancel)
        self.addWidget(self._dismiss)
        self.addWidget(self.message, 1)
        for widget in self.activity, self._bar, self.cancel_button:
            self.addPermanentWidget(widget)
        self._message_timer = QTimer(self, singleShot=True, interval=MESSAGE_MS)
        self._message_timer.timeout.connect(self._clear_message)
        self._progress_timer = QTimer(self, interval=150)
        self._progress_timer.timeout.connect(self._show_activity)
        shell.notified.connect(self._show_message)
        shell.jobs.listed_changed.connect(self._note_jobs)
        shell.workspace.loading_changed.connect(self._show_activity)
        shell.workspace.runs_changed.connect(self._show_activity)
        self._clear_message()
        self._show_activity()

    @property
    def can_cancel(self) -> bool:
        return bool(self._shell.jobs.listed or self._shell.workspace.loading)

    def cancel(self) -> None:
        if self._shell.jobs.listed:
            next(reversed(self._shell.jobs.listed)).cancel()
        else:
            self._shell.workspace.cancel_loading()
            self._shell.notify("Loading was cancelled: open the folder again to read the rest")

    def _show_message(self, message: str, tone: Tone) -> None:
        self.message.setText(message)
        self.message.set_tone(tone)
        self._dismiss.setVisible(tone == "bad")
        if tone == "bad":
            self._message_timer.stop()
        else:
            self._message_timer.start()

    def _clear_message(self) -> None:
        self.message.setText("")
        self._dismiss.hide()

    def _note_jobs(self) -> None:
        """A job that is over in a moment never shows."""
        if self._shell.jobs.listed:
            self._progress_timer.start()
        else:
            self._show_activity()

    def _show_activity(self) -> None:
        workspace, listed = self._shell.workspace, self._shell.jobs.listed
        text, fraction = counted(len(workspace.runs), "run") if workspace.roots else "", None
        if listed:
            progress, text = next(reversed(listed.items()))
            text += f" and {len(listed) - 1} more" if len(listed) > 1 else ""
            fraction = progress.fraction
        else:
            self._progress_timer.stop()
            if mirror := next((status for status in workspace.mirrors if status.is_loading), None):
                text = f"Connecting to {mirror.address.host}"
                if mirror.phase is MirrorPhase.FETCHING:
                    text = f"Listing {mirror.address}"
                if mirror.total_bytes:
                    sizes = f"{size_text(mirror.fetched_bytes)} of {size_text(mirror.total_bytes)}"
                    text = f"Fetching from {mirror.address.host}: {sizes}"
                    fraction = mirror.fetched_bytes / mirror.total_bytes
                elif mirror.synced_at:
                    text += f"; {mirror.age_text}"
            elif loading := workspace.loading:
                verb = "Unpacking" if loading.unpacking else "Searching" if loading.searching else "Reading"
                text = f"{verb}: {text}, {size_text(loading.read_bytes)} of {size_text(loading.found_bytes)}"
                fraction = None if loading.searching else loading.read_bytes / max(loading.found_bytes, 1)
        self.activity.setText(text)
        self._bar.setMaximum(0 if fraction is None and self.can_cancel else 1000)
        self._bar.setValue(int((fraction or 0) * 1000))
        self._bar.setVisible(self.can_cancel)
        could_cancel = not self.cancel_button.isHidden()
        self.cancel_button.setVisible(self.can_cancel)
        if self.can_cancel != could_cancel:
            self._shell.commands.refresh()

"""Shows the workspace's alerts on the desktop, and lets the user choose them."""

import sys
import time
from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialogButtonBox,
    QGridLayout,
    QListWidget,
    QPlainTextEdit,
    QSystemTrayIcon,
    QVBoxLayout,
)
from shiboken6 import isValid

from ...core.alerts.detection import WORDING, Alert, AlertKind
from ...core.analysis.expressions.conditions import Condition
from ...core.analysis.expressions.syntax import ExpressionError
from ...core.workspace.alerts import AlertSettings
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.dialogs import Dialog
from ..widgets.labels import Label

MOST_APART = 3
"""More alerts at once make one notification."""
LONGEST_BODY = 500
NO_SERVICE = "This desktop takes no notifications, so alerts show only in the status bar and here."


class Notifier(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._tray: QSystemTrayIcon | None = None
        shell.workspace.alerts.raised.connect(self._announce)

    def show(self, title: str, body: str, failed: Callable[[], object] = lambda: None) -> None:
        body = body if len(body) <= LONGEST_BODY else f"{body[:LONGEST_BODY]}…"
        if sys.platform == "linux":  # Qt would need a tray, and would let the body be read as markup
            self._shell.jobs.run(lambda _: _notify_linux(title, body), lambda was_taken: was_taken or failed())
        elif QSystemTrayIcon.isSystemTrayAvailable():
            self._tray = self._tray or QSystemTrayIcon(self._shell.window.windowIcon(), self)
            self._tray.show()
            self._tray.showMessage(title, body or " ")
        else:
            failed()

    def _announce(self, alerts: Sequence[Alert]) -> None:
        alerts = sorted(alerts, key=lambda alert: not alert.is_trouble)
        more = f", and {len(alerts) - 1:,} more under Runs > Alerts" * (len(alerts) > 1)
        self._shell.notify(alerts[0].title + more, "warning" if alerts[0].is_trouble else "good")
        QApplication.alert(self._shell.window)
        if len(alerts) > MOST_APART:
            self.show(f"{len(alerts):,} alerts", "\n".join(alert.title for alert in alerts))
        else:
            for alert in alerts:
                self.show(alert.title, alert.detail)


def _notify_linux(title: str, body: str) -> bool:
    from ...core.alerts.desktop import notify_desktop  # its library is installed on Linux only

    return notify_desktop(title, body)


class AlertsDialog(Dialog):
    def __init__(self, shell: Shell, notifier: Notifier) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Alerts")
        self.resize(620, 480)
        self._shell, self._alerts = shell, shell.workspace.alerts
        self._doubted: set[str] = set()
        self.kinds = {kind: QCheckBox(WORDING[kind]) for kind in AlertKind if kind is not AlertKind.CONDITION}
        grid = QGridLayout()
        for at, (kind, box) in enumerate(self.kinds.items()):
            box.setChecked(kind not in self._alerts.settings.muted)
            grid.addWidget(box, *divmod(at, 3))
        self.conditions = QPlainTextEdit("\n".join(self._alerts.settings.conditions), tabChangesFocus=True)
        self.conditions.setPlaceholderText("last(train/approx_kl) > 0.1")
        self.conditions.setAccessibleName("Conditions")
        self.conditions.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self.recent = QListWidget()
        self.recent.setWordWrap(True)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setAccessibleName("Recent alerts")
        self.recent.itemActivated.connect(self._go_to_run)
        self.message = Label(tone="bad", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        buttons.addButton("Show a test", QDialogButtonBox.ButtonRole.ResetRole).clicked.connect(
            lambda: notifier.show("Rollscope", "Alerts will look like this.", self._tell_of_no_service)
        )
        column = QVBoxLayout(self)
        column.setSpacing(SPACE)
        column.addWidget(Label("Notify me when an open run"))
        column.addLayout(grid)
        column.addWidget(Label("or comes to meet one of these filters, one to a line:"))
        column.addWidget(self.conditions)
        column.addWidget(Label("Recent alerts. Double-click one to go to its run."))
        for widget in self.recent, self.message, buttons:
            column.addWidget(widget)
        self._listed = list(reversed(self._alerts.recent))
        self.recent.addItems([f"{time.strftime('%H:%M', time.localtime(at))}  {it.text}" for at, it in self._listed])

    def accept(self) -> None:
        """A name that no run has is most likely a slip, but it may be logged later."""
        runs = self._shell.workspace.runs.values()
        texts = tuple(filter(None, map(str.strip, self.conditions.toPlainText().splitlines())))
        for text in texts:
            condition = None
            try:
                condition = Condition.parsed(text)
                if runs and text not in self._alerts.settings.conditions and text not in self._doubted:
                    condition.check_names(runs)
            except ExpressionError as error:
                self._doubted.add(text)
                self.message.setText(f"{text}: {error.cause}" + "\nPress OK again to keep it." * bool(condition))
                return
        muted = tuple(kind for kind, box in self.kinds.items() if not box.isChecked())
        self._alerts.configure(AlertSettings(muted, texts))
        super().accept()

    def _tell_of_no_service(self) -> None:
        if isValid(self):
            self.message.setText(NO_SERVICE)

    def _go_to_run(self) -> None:
        workspace = self._shell.workspace
        if run := workspace.runs.get(self._listed[self.recent.currentRow()][1].run_id):
            workspace.selection.reveal(run)
            workspace.selection.highlight([run.id], run.id)
            self.accept()

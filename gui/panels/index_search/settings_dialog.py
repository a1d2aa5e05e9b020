"""The settings for new searches."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtWidgets import QDialogButtonBox, QVBoxLayout

from ....core.index_search.config import SETTINGS, SearchConfig
from ...forms.settings_form import SettingsForm
from ...shell.context import Shell
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label

_Button = QDialogButtonBox.StandardButton


class SearchSettingsDialog(Dialog):
    def __init__(self, shell: Shell, changes: Mapping[str, object], then: Callable[[dict[str, Any]], object]) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Settings for new searches")
        self.resize(680, 340)
        self._then = then
        self.form = SettingsForm(shell.theme, main=())
        self.error = Label(tone="bad", wrap=True)
        self.form.edited.connect(lambda: self.error.setText(next(iter(self.form.errors.values()), "")))
        self.form.offer(SETTINGS, rule=SearchConfig.of)
        self.form.enter({name: SETTINGS[name].format(value) for name, value in changes.items()})
        buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel | _Button.RestoreDefaults)
        buttons.button(_Button.RestoreDefaults).setText("Reset")
        buttons.button(_Button.RestoreDefaults).clicked.connect(lambda: self.form.enter({}))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in self.form, self.error, buttons:
            column.addWidget(widget)

    def accept(self) -> None:
        if self.form.errors:
            self.form.reveal(next(iter(self.form.errors)))
        else:
            self._then(self.form.changes)
            super().accept()

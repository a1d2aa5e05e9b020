"""Asks what to group runs by, and shows the groups that would come of it."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QRadioButton, QVBoxLayout

from ....core.analysis.hparams.table import HparamTableBuilder
from ....core.analysis.seeds.grouping import Group, Rule
from ....core.base.errors import InputError
from ....core.base.numbers import counted
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label
from ...widgets.tick_list import TickList

NAMES_IN_PREVIEW = 6


class RuleDialog(Dialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Group runs")
        self.resize(480, 480)
        self._workspace, self._runner = shell.workspace, LatestJobRunner(shell.jobs)
        runs = list(shell.workspace.runs.values())
        rule = self._workspace.grouping.rule
        self.automatic = QRadioButton("By experiment: seeds that share their settings, names and paths")
        self.by_keys = QRadioButton("By these hparams")
        self.by_pattern = QRadioButton("By what a regular expression finds in the name")
        self.keys = TickList("Hparams to group by", rule.keys)
        self.pattern = QLineEdit(rule.pattern, placeholderText=r"Such as ^(\w+)- for the word before the first dash")
        self.pattern.setAccessibleName("Pattern")
        self.preview = Label(wrap=True)
        self.preview.setMinimumHeight(self.fontMetrics().height() * 3)
        self._buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in self.automatic, self.by_keys, self.keys, self.by_pattern, self.pattern, self.preview:
            layout.addWidget(widget)
        layout.addWidget(self._buttons)

        (self.by_keys if rule.keys else self.by_pattern if rule.pattern else self.automatic).setChecked(True)
        self._offer_keys(rule.keys)
        self._finding_keys = shell.jobs.run(
            lambda progress: HparamTableBuilder().build(runs, (), progress),
            lambda hparam_table: self._offer_keys(
                [*rule.keys, *(key for key in hparam_table.hparams if key in hparam_table.differing)]
            ),
        )
        self.keys.itemChanged.connect(self.by_keys.click)
        self.pattern.textEdited.connect(self.by_pattern.click)
        for button in self.automatic, self.by_keys, self.by_pattern:
            button.clicked.connect(self._try_rule)
        self._try_rule()

    def accept(self) -> None:
        self._workspace.grouping.change(rule=self._rule(), wanted=True)
        super().accept()

    def done(self, result: int) -> None:
        self._runner.cancel()
        self._finding_keys.cancel()
        super().done(result)

    def _offer_keys(self, keys: Iterable[str]) -> None:
        self.keys.offer({key: key for key in keys})

    def _rule(self) -> Rule:
        keys = tuple(self.keys.ticked) if self.by_keys.isChecked() else ()
        return Rule(keys, self.pattern.text() * self.by_pattern.isChecked())

    def _try_rule(self) -> None:
        self._runner.cancel()
        try:
            rule = self._rule()
        except InputError as error:
            self._set_message(str(error), usable=False)
        else:
            self._set_message(self.preview.text(), usable=True)
            refuse = partial(self._set_message, usable=False)
            self._workspace.grouper.try_rule(rule, self._runner, self._show_groups, refuse)

    def _show_groups(self, groups: list[Group]) -> None:
        names = [f"{group.name} (n={len(group.run_ids)})" for group in groups[:NAMES_IN_PREVIEW]]
        more = ["…"] * (len(groups) > len(names))
        self._set_message(f"{counted(len(groups), 'group')}: {'; '.join(names + more)}", usable=True)

    def _set_message(self, text: str, usable: bool) -> None:
        self.preview.setText(text)
        self.preview.set_tone("muted" if usable else "bad")
        self._buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(usable)

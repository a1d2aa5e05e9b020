"""The dialog that makes, changes and removes derived curves."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialogButtonBox, QFormLayout, QLineEdit, QListWidget, QVBoxLayout

from ....core.analysis.curves.plots import all_tags
from ....core.analysis.expressions.formulas import DERIVED_PREFIX, Formula
from ....core.analysis.expressions.syntax import ExpressionError
from ....core.base.numbers import counted
from ...shell.context import Shell, Tone
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label
from .expression_field import ExpressionField

HINT = (
    "Tags, numeric hparams, step, + - * / ** and abs, sqrt, exp, log, min, max. Put spaces around a slash that divides,"
    " and an odd tag in `backticks`."
)


class FormulaDialog(Dialog):
    """`then` is given the tag of the curve that was saved."""

    def __init__(self, shell: Shell, then: Callable[[str], object]) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Derived curves")
        self.setMinimumWidth(560)
        self._workspace, self._then = shell.workspace, then
        self._formula: Formula | None = None
        self.list = QListWidget()
        self.list.setAccessibleName("Derived curves")
        self.list.setMaximumHeight(130)
        self.name = QLineEdit(placeholderText="The formula itself")
        self.field = ExpressionField(
            shell.theme, "Formula", "episode/return / episode/length", lambda: all_tags(self._workspace.runs.values())
        )
        self.verdict = Label(wrap=True)
        self.verdict.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        # A default button counts only if it is in the dialog already.
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close, self)
        self.save_button = buttons.addButton("Plot", QDialogButtonBox.ButtonRole.AcceptRole)
        self.save_button.setDefault(True)
        self.remove_button = buttons.addButton("Remove", QDialogButtonBox.ButtonRole.ResetRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.remove_button.clicked.connect(self._remove)
        self.list.currentRowChanged.connect(self._show_chosen)
        self.field.textChanged.connect(self._check)
        self.name.textChanged.connect(self._check)
        form = QFormLayout()
        form.addRow("Formula", self.field)
        form.addRow("Name", self.name)
        layout = QVBoxLayout(self)
        layout.addWidget(self.list)
        layout.addLayout(form)
        layout.addWidget(self.verdict)
        layout.addWidget(buttons)
        self._list_formulas()
        self.field.setFocus()

    def accept(self) -> None:
        if self._formula:
            name = self._name
            kept = {(name if old == self._chosen else old): it for old, it in self._workspace.formulas.items()}
            self._workspace.derive(kept | {name: self._formula})
            self._then(DERIVED_PREFIX + name)
            super().accept()

    @property
    def _name(self) -> str:
        return self.name.text().strip() or self.field.text().strip()

    @property
    def _chosen(self) -> str | None:
        names, row = list(self._workspace.formulas), self.list.currentRow()
        return names[row - 1] if 0 < row <= len(names) else None

    def _list_formulas(self) -> None:
        formulas = self._workspace.formulas
        self.list.clear()
        self.list.addItem("A new curve")
        self.list.addItems([name if name == it.text else f"{name} = {it.text}" for name, it in formulas.items()])
        self.list.setCurrentRow(0)
        self.list.setVisible(bool(formulas))

    def _show_chosen(self) -> None:
        name = self._chosen
        text = self._workspace.formulas[name].text if name else ""
        self.field.setText(text)
        self.name.setText(name if name and name != text else "")
        self.remove_button.setVisible(bool(name))
        self._check()

    def _remove(self) -> None:
        self._workspace.derive({name: it for name, it in self._workspace.formulas.items() if name != self._chosen})
        self._list_formulas()

    def _check(self) -> None:
        self._formula = None
        self.field.point_at(None)
        try:
            tone, verdict = self._judge()
        except ExpressionError as mistake:
            self.field.point_at(mistake)
            tone, verdict = "bad", mistake.cause
        self.verdict.set_tone(tone)
        self.verdict.setText(verdict)
        self.save_button.setEnabled(self._formula is not None)

    def _judge(self) -> tuple[Tone, str]:
        if not self.field.text().strip():
            return "muted", HINT
        runs, names = self._workspace.runs.values(), list(self._workspace.formulas)
        formula = Formula.parsed(self.field.text().rstrip())
        formula.check_names(runs)
        formula.check_order(names[names.index(self._chosen) :] if self._chosen else ())
        if self._name != self._chosen and (self._name in names or DERIVED_PREFIX + self._name in all_tags(runs)):
            return "bad", f"There is already a curve called {DERIVED_PREFIX}{self._name}"
        if not (count := sum(map(formula.applies_to, runs))):
            return "bad", "No one run has all of these, with steps that count the same thing"
        self._formula = formula
        return "muted", f"Applies to {count:,} of {counted(len(runs), 'run')}"

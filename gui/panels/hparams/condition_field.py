"""The filter over hparams. It holds in every panel."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit

from ....core.analysis.curves.plots import all_tags
from ....core.analysis.expressions.conditions import FACTS, Condition
from ....core.analysis.expressions.syntax import ExpressionError
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.labels import Label
from .expression_field import ExpressionField

TYPING_PAUSE_MS = 300


class ConditionField(ExpressionField):
    """While its text has a mistake, the last filter without one stays in force."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.theme, "Filter runs by hparams", 'lr < 1e-3 and algo == "ppo"', self._known_names)
        self.setClearButtonEnabled(True)
        shell.theme.set_icon(
            self.addAction(shell.theme.icon("funnel"), QLineEdit.ActionPosition.LeadingPosition), "funnel"
        )
        self.message = Label(tone="bad", wrap=True)
        self.message.setContentsMargins(SPACE, 0, SPACE, 0)
        self.message.hide()
        self._workspace = shell.workspace
        self._in_force: Condition | None = None
        self._names_found: set[str] = set()
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._apply)
        self.textEdited.connect(lambda: self._pause.start())
        self.returnPressed.connect(self._apply)

    @property
    def is_waiting(self) -> bool:
        return self._pause.isActive()

    def follow_selection(self) -> None:
        if (condition := self._workspace.selection.condition) != self._in_force:
            self._in_force = condition
            self.setText(condition.text if condition else "")
            self._show_error(None)

    def _apply(self) -> None:
        self._pause.stop()
        self._names_found = set()
        try:
            condition = Condition.parsed(self.text()) if self.text().strip() else None
            if condition:
                condition.check_names(self._workspace.runs.values())
        except ExpressionError as mistake:
            self._show_error(mistake)
        else:
            self._show_error(None)
            self._in_force = condition
            self._workspace.selection.require(condition)

    def _show_error(self, mistake: ExpressionError | None) -> None:
        self.point_at(mistake)
        self.message.setText(mistake.cause if mistake else "")
        self.message.setVisible(bool(mistake))

    def _known_names(self) -> set[str]:
        """Gathered once for each burst of typing."""
        runs = self._workspace.runs.values()
        self._names_found = self._names_found or {*FACTS}.union(all_tags(runs), *(run.hparams for run in runs))
        return self._names_found

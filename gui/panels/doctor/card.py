"""One finding: its step, evidence and remedy, and how the remedy did."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QVBoxLayout

from ....core.analysis.diagnosis.findings import Finding
from ....core.analysis.diagnosis.fix_result import FixResult, FixVerdict
from ...shell.context import Tone
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.labels import Label

_TONES: dict[FixVerdict, Tone] = {
    FixVerdict.HELPED: "good",
    FixVerdict.UNCLEAR: "warning",
    FixVerdict.WORSE: "bad",
    FixVerdict.PENDING: "muted",
}
_BUTTONS = {
    "curves": ("Curves", "Show the curves of the evidence, with the cursor at its step"),
    "episodes": ("Episodes", "Show the episodes from that step"),
    "fix": ("Try this fix…", "Fork from before the trouble with the remedy, beside an unchanged control"),
}


class FindingCard(QFrame):
    def __init__(self, finding: Finding, actions: Mapping[str, Callable[[Finding], object]]) -> None:
        super().__init__()
        self.setObjectName("card")
        self.finding = finding
        self.title = Label(kind="title", wrap=True)
        self.evidence, self.remedy, self.result = Label(tone="muted", wrap=True), Label(wrap=True), Label(wrap=True)
        self.buttons: dict[str, QPushButton] = {}
        for name, (text, hint) in _BUTTONS.items():
            self.buttons[name] = button = QPushButton(text)
            button.setToolTip(hint)
            button.setObjectName("small")
            button.clicked.connect(lambda _=False, act=actions[name]: act(self.finding))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, SPACE // 2, 0, 0)
        column.setSpacing(SPACE // 2)
        for widget in self.title, Bar(*self.buttons.values(), None), self.result, self.evidence, self.remedy:
            column.addWidget(widget)
            if isinstance(widget, Label):
                widget.setContentsMargins(SPACE, 0, SPACE, 0)
                widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        column.addSpacing(SPACE // 2)

    def show_finding(self, finding: Finding, can_try: bool, result: FixResult | None) -> None:
        self.finding = finding
        self.title.setText(finding.title + ("" if finding.step is None else f", at {finding.step:,.0f}"))
        self.setAccessibleName(finding.title)
        self.evidence.setText(f"{finding.evidence}.")
        self.remedy.setText(finding.remedy)
        self.result.setVisible(result is not None)
        if result:
            self.result.setText(result.text)
            self.result.set_tone(_TONES[result.verdict])
        self.buttons["curves"].setVisible(bool(finding.tags))
        self.buttons["episodes"].setVisible(finding.step is not None)
        self.buttons["fix"].setVisible(can_try)
        self.buttons["fix"].setEnabled(not (result and result.verdict is FixVerdict.PENDING))

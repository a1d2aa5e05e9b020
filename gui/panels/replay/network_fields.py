"""The rows of a form that show the network found in plain weights, and ask for what the file cannot say."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QLineEdit, QPushButton, QWidget

from ....core.base.files import write_text_whole
from ....core.policies.policy_file import NO_POLICY_FILE, template
from ....core.policies.saved_policy import SavedPolicy
from ...shell.context import Shell
from ...widgets.controls import Choice
from ...widgets.dialogs import ask_for_files, ask_where_to_save
from ...widgets.labels import Label

_TITLES = {"network": "Actor", "activation": "Activation", "outputs": "Outputs"}
_UNANSWERED = "The file does not say. Choose…"


class NetworkFields:
    """`checkpoint` gives the one that a template is written for."""

    def __init__(
        self, shell: Shell, form: QFormLayout, checkpoint: Callable[[], Path], on_change: Callable[[], object]
    ) -> None:
        self._shell, self._form, self._checkpoint, self._on_change = shell, form, checkpoint, on_change
        self.summary = Label(wrap=True)
        self.choices = {key: Choice(title, {}, lambda _, key=key: self._pick(key)) for key, title in _TITLES.items()}  # type: ignore[misc]
        self.answers: dict[str, str] = {}
        """Those given in this form."""
        self.file = QLineEdit(placeholderText="Optional: your own code that loads it")
        self.file.setAccessibleName("Policy file")
        self.file.textEdited.connect(on_change)
        self.choose_button, self.template_button = QPushButton("Choose…"), QPushButton("New…")
        self.template_button.setToolTip("Writes a template for this checkpoint, for you to fill in")
        self.choose_button.clicked.connect(self._choose)
        self.template_button.clicked.connect(self._write_template)
        self._file_row = QWidget()
        row = QHBoxLayout(self._file_row)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.file, 1)
        for button in self.choose_button, self.template_button:
            button.setAutoDefault(False)
            row.addWidget(button)

    def add_rows(self) -> None:
        rows = {"Network": self.summary, **{_TITLES[key]: each for key, each in self.choices.items()}}
        for title, widget in (rows | {"Policy file": self._file_row}).items():
            self._form.addRow(title, widget)
            self._form.setRowVisible(widget, False)
        for choice in self.choices.values():
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    @property
    def policy_file(self) -> str | None:
        """As for `saved_policy`: None until the user has touched it."""
        return (self.file.text().strip() or NO_POLICY_FILE) if self.file.isModified() else None

    def offer_policy_file(self, is_offered: bool) -> None:
        self._form.setRowVisible(self._file_row, is_offered)

    def show(self, policies: Sequence[SavedPolicy]) -> None:
        self.summary.setText("\n".join(dict.fromkeys(each.summary for each in policies if each.summary)))
        self._form.setRowVisible(self.summary, bool(self.summary.text()))
        asked = {question.key: (question, policy) for policy in reversed(policies) for question in policy.questions}
        for key, choice in self.choices.items():
            self._form.setRowVisible(choice, key in asked)
            if key in asked:
                question, policy = asked[key]
                choice.offer({None: _UNANSWERED, **question.choices})
                choice.show_value(policy.answers.get(key))
        if not self.file.isModified():
            self.file.setText(next((str(each.policy_file) for each in policies if each.policy_file), ""))

    def _pick(self, key: str) -> None:
        self.answers[key] = self.choices[key].value or ""
        self._on_change()

    def _choose(self) -> None:
        ask_for_files(self.file.window(), "Policy file", lambda files: self._take(files[0]), "Python (*.py)")

    def _write_template(self) -> None:
        checkpoint = self._checkpoint()

        def write(path: Path) -> None:
            self._take(path, looks=False)
            self._shell.jobs.run(lambda _: write_text_whole(path, template(checkpoint)), lambda _: written(path))

        def written(path: Path) -> None:
            self._shell.notify(f"Wrote {path}. Build your network in it, then play", "good")
            self._on_change()

        ask_where_to_save(self.file.window(), "New policy file", "rollscope_policy", {"py": "Python"}, write)

    def _take(self, file: Path, looks: bool = True) -> None:
        self.file.setText(str(file))
        self.file.setModified(True)
        if looks:
            self._on_change()

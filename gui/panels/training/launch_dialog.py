"""What the dialogs for a new run, a fork and a resume share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtWidgets import QCheckBox, QWidget

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.training.jobs.job import Job
from ...forms.form_dialog import Card, FormDialog, ask_consent, labelled
from ...shell.context import Shell
from ...shell.theme import SPACE

MIRRORS = {"csv": "CSV", "tensorboard": "TensorBoard", "wandb": "W&&B", "mlflow": "MLflow"}


@dataclass
class Choices:
    """What the user last started a run with."""

    env: str = "CartPole-v1"
    algo: str = "ppo"
    texts: dict[str, str] = field(default_factory=dict)
    own_process: bool = False
    mirrors: list[str] = field(default_factory=list)


class LaunchDialog(FormDialog):
    def __init__(self, shell: Shell, choices: Choices, title: str, verb: str) -> None:
        super().__init__(shell, title, verb)
        self.choices = choices
        self.own_process = QCheckBox("In its own process, which outlives the window")
        self.own_process.setChecked(choices.own_process)
        self._wants_process = choices.own_process
        self.own_process.clicked.connect(self._choose_process)
        self.mirrors = {kind: QCheckBox(name) for kind, name in MIRRORS.items()}
        for kind, box in self.mirrors.items():
            box.setChecked(kind in choices.mirrors)

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        """Reads the widgets now, and gives the call that a worker makes."""
        raise NotImplementedError

    def remember(self) -> None:
        self.choices.own_process = self._wants_process
        self.choices.mirrors = self._mirror_kinds()

    def require_process(self, required: bool) -> None:
        self.own_process.setEnabled(not required)
        self.own_process.setChecked(required or self._wants_process)

    def arrange(self, head: QWidget, card: Card | None = None, *, new_folder: bool = True) -> None:
        mirrors = labelled("Also log to")
        for box in self.mirrors.values():
            mirrors.addWidget(box)
            mirrors.addSpacing(SPACE + SPACE // 2)
        lines = [mirrors, labelled("Run", self.own_process)]
        for line in lines:
            line.addStretch()
        self.lay_out(head, lines, card, new_folder)

    def submit(self, out: str | None) -> None:
        make, mirrors = self.job_maker(out), self._mirror_kinds()

        def prepare(_: Progress) -> tuple[Job, list[str]]:
            job = make().mirrored(mirrors)
            return job, job.outside_code()

        self._runner.run(prepare, lambda prepared: self._seek_consent(*prepared), self.refuse)

    def _choose_process(self, wanted: bool) -> None:
        self._wants_process = wanted

    def _mirror_kinds(self) -> list[str]:
        return [kind for kind, box in self.mirrors.items() if box.isChecked()]

    def _seek_consent(self, job: Job, needs: list[str]) -> None:
        if needs:
            self._set_waiting(False)
            ask_consent(self, self.noun, needs, lambda: self._launch(job.trusted()))
        else:
            self._launch(job)

    def _launch(self, job: Job) -> None:
        self._set_waiting(True)
        self._cancel_button.setText("Close")
        self.remember()
        try:
            self.shell.workspace.trainings.start(
                job, own_process=self.own_process.isChecked(), on_start=self._take_result
            )
        except InputError as error:
            self.refuse(str(error))

    def accept(self) -> None:
        """Its curves come first: a new run has nothing yet for the panel that it was started from."""
        self.shell.workspace.curves.show_requested.emit()
        super().accept()

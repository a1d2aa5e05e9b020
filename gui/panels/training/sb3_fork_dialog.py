"""The dialog that forks a Stable-Baselines3 zip."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ....core.runs import Run
from ....core.sb3_fork.job import sb3_fork_job
from ....core.sb3_fork.origin import ForkPlan, Sb3Origin
from ....core.training.jobs.job import Job
from ....core.training.jobs.trust import Consent
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from .launch_dialog import Choices
from .resume_fork_dialogs import ForkForm, steps_setting

_NEVER_CARRIED = "No zip holds its callbacks, the episodes under way or its wrappers: check those under Environment."
_FIELDS = {"--env": "env", "--wrapper": "wrappers", "--normalizer": "normalizer", "--inexact": "inexact"}


class Sb3ForkDialog(ForkForm):
    """Its card follows the form, and says what the fork would take along and what not."""

    def __init__(self, shell: Shell, choices: Choices, parent: Run, origin: Sb3Origin) -> None:
        super().__init__(shell, choices, parent, origin.step, origin.hold)
        self._origin, self._planner = origin, LatestJobRunner(shell.jobs)
        self.require_process(True)
        self._show_facts([])
        self.form.edited.connect(self._plan)
        steps = steps_setting(origin.step, origin.end, stretches=True)
        self.form.offer({"steps": steps, **origin.settings})
        self.form.reveal("learning_rate" if origin.settings["env"].default else "env")

    def done(self, result: int) -> None:
        self._planner.cancel()
        super().done(result)

    def refuse(self, message: str) -> None:
        super().refuse(_with_fields(message))

    def job_maker(self, out: str | None) -> Callable[[], Job]:
        consent = Consent(tuple(self.shell.workspace.plugins.files))
        return partial(sb3_fork_job, self._origin, out, self.form.values["steps"], self._changes(), consent)

    def _changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.form.changes.items() if name != "steps"}

    def _plan(self) -> None:
        self.list_differences("No setting yet.")
        changes, steps = self._changes(), self.form.values["steps"] or self._origin.end
        has_function = self._origin.env_function is not None and not changes.get("env")
        self._planner.run(
            lambda _: self._origin.plan(changes, steps, has_function), self._show_plan, self._show_refusal
        )

    def _show_plan(self, plan: ForkPlan) -> None:
        self._show_facts(plan.carried)
        self.losses.set_tone("warning" if plan.warnings else "muted")
        self.losses.setText("\n\n".join([*plan.warnings, _NEVER_CARRIED]))

    def _show_refusal(self, message: str) -> None:
        self._show_facts([])
        self.losses.set_tone("bad")
        self.losses.setText(f"It cannot start yet: {_with_fields(message)}.")

    def _show_facts(self, carried: list[str]) -> None:
        lines = [f"{self._origin.algorithm} in {self._origin.model.file.name}", *(f"• {each}" for each in carried)]
        self.facts.setText("\n".join(lines).replace("_", "_\N{ZERO WIDTH SPACE}"))  # so that long names wrap


def _with_fields(message: str) -> str:
    """The form has a field for each flag of the command."""
    for flag, field in _FIELDS.items():
        message = message.replace(flag, field)
    return message

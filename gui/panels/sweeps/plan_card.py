"""The trials that the form describes, listed while it is filled in."""

from ....core.base.numbers import counted
from ....core.training.config.settings import as_typed
from ....core.training.sweeps.plan import PlannedTrial, SweepPlan
from ...forms.form_dialog import Card
from ...shell.context import Tone
from ...widgets.labels import ElidedLabel, Label
from ...widgets.table import Table, TableColumn


class PlanCard(Card):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.note = ElidedLabel(kind="title"), Label(wrap=True)
        self.table = Table[PlannedTrial]("Swept values", lambda trial: trial.label)
        self.table.setSelectionMode(Table.SelectionMode.NoSelection)
        policy = self.table.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.table.setSizePolicy(policy)
        for widget in self.title, self.note, self.table:
            self.column.addWidget(widget, widget is self.table)

    def show_plan(self, plan: SweepPlan) -> None:
        points = plan.one_per_setting()
        steps = sum(plan.settings_for(trial)["steps"] for trial in plan.trials)
        shape = f"{counted(len(points), 'setting')} × {counted(len(plan.trials) // len(points), 'seed')}"
        self.set_message(counted(len(plan.trials), "trial"), f"{shape}\n{counted(steps, 'step')} in total")
        self.table.show_rows(points, [_column(key) for key in points[0].values])
        self.table.setVisible(bool(points[0].values))

    def set_message(self, title: str, note: str, tone: Tone = "muted") -> None:
        self.title.setText(title)
        self.note.setText(note)
        self.note.set_tone(tone)
        self.table.hide()


def _column(key: str) -> TableColumn[PlannedTrial]:
    return TableColumn(key, lambda trial: trial.values[key], as_typed)

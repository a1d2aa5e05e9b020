"""Keeps the window's one grouping up to date with its runs."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from ....core.analysis.seeds.grouping import Group, Rule, group_runs
from ....core.ingest.loading import with_distinct_names
from ....core.runs import Run
from ....core.workspace.grouping import Grouping
from ...shell.context import Shell
from ...shell.jobs import Lane

MOST_RUNS_WHILE_LOADING = 100


class Grouper(QObject):
    changed = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell, self._lane = shell, Lane(shell.jobs)
        self._asked: tuple[Any, ...] = ()
        self.grouping = Grouping()
        self.grouping.changed.connect(self._pass_on)
        shell.workspace.runs_changed.connect(self._regroup)
        shell.workspace.loading_changed.connect(self._regroup)

    @classmethod
    def of(cls, shell: Shell) -> "Grouper":
        return shell.findChild(cls) or cls(shell)

    def colour(self, number: int) -> QColor:
        return self._shell.theme.run_colour(number)

    def colour_of(self, group: Group) -> QColor:
        return self.colour(self.grouping.number_of[group.run_ids[0]])

    def try_rule(self, rule: Rule, lane: Lane, then: Callable[[list[Group]], object]) -> None:
        runs = self._runs_for(rule)
        lane.run(lambda _: group_runs(with_distinct_names(runs), rule), then)

    def _runs_for(self, rule: Rule) -> list[Run]:
        """A pattern goes by the names on show. Otherwise a run that the user renames stays in its group."""
        workspace = self._shell.workspace
        return [run if rule.pattern else workspace.as_read(run) for run in workspace.runs.values()]

    def _pass_on(self) -> None:
        self._regroup()
        workspace, lent = self._shell.workspace, self.grouping.number_of if self.grouping.on else {}
        if lent != workspace.colours.lent:
            workspace.colours.lent = lent
            workspace.runs_changed.emit()
        self.changed.emit()

    def _regroup(self) -> None:
        rule, workspace = self.grouping.rule, self._shell.workspace
        # Grouping a large folder again and again would slow down reading it.
        if workspace.loading and len(workspace.runs) > MOST_RUNS_WHILE_LOADING:
            return
        runs = self._runs_for(rule)
        if runs and not workspace.loading and not rule.fits(runs):  # such as one left from other logs
            self._shell.notify(f"Grouped by config, as no run has {rule.pattern or ' or '.join(rule.keys)}")
            self.grouping.change(rule=Rule())
            return
        asked = (
            rule,
            [(run.id, run.name, run.hparams, run.parent, len(run.series), bool(run.checkpoints)) for run in runs],
        )
        if asked != self._asked:
            self._asked = asked
            self.try_rule(rule, self._lane, lambda groups: self.grouping.change(groups=groups))

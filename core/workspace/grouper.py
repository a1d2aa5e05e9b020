"""Keeps the workspace's grouping up to date with its runs."""

from collections.abc import Callable
from functools import partial

from psygnal import Signal

from ..analysis.seeds.grouping import Group, Rule, group_runs, with_methods
from ..base.errors import InputError
from ..base.progress import Progress
from ..runs import Run
from ..runs.distinct_names import with_distinct_names
from .background import LatestTask
from .grouping import Grouping
from .open_runs import OpenRuns

MOST_RUNS_WHILE_LOADING = 100


class Grouper:
    """Regroups `runs` in `task` when they or the rule of `grouping` change, and gives runs their group's colour."""

    rule_dropped = Signal(str)
    """The rule fits no run, and has given way to the default. With a message for the user."""
    caught_up = Signal()
    """`is_behind` has ended."""

    def __init__(self, runs: OpenRuns, grouping: Grouping, task: LatestTask) -> None:
        self._workspace, self._grouping, self._task = runs, grouping, task
        self._asked: tuple[object, ...] = ()
        self.is_behind = False
        """Whether many runs have come that are not grouped yet. Drawing them now would be wasted."""
        self._is_working = False
        grouping.changed.connect(self._follow_grouping)
        runs.runs_changed.connect(self._regroup)
        runs.loading_changed.connect(self._regroup)

    def try_rule(
        self, rule: Rule, task: LatestTask, then: Callable[[list[Group]], object], refused: Callable[[str], object]
    ) -> None:
        """Works out in `task` which groups `rule` would give, and hands them to `then`, or why not to `refused`."""
        runs = self._runs_for(rule)

        def work(progress: Progress) -> list[Group] | str:
            named = with_distinct_names(runs)
            try:
                return with_methods(group_runs(named, rule, progress=progress), named, rule, progress)
            except InputError as error:
                return str(error)

        task.run(work, lambda found: refused(found) if isinstance(found, str) else then(found))

    def _runs_for(self, rule: Rule) -> list[Run]:
        """A pattern goes by the names shown. Otherwise a run that the user renames stays in its group."""
        workspace = self._workspace
        return [run if rule.pattern else workspace.as_read(run) for run in workspace.runs.values()]

    def _follow_grouping(self) -> None:
        self._regroup()
        workspace, group_numbers = self._workspace, self._grouping.number_of if self._grouping.on else {}
        if group_numbers != workspace.colours.group_numbers:
            workspace.colours.group_numbers = group_numbers
            workspace.runs_changed.emit()

    def _regroup(self) -> None:
        rule, workspace = self._grouping.rule, self._workspace
        # Grouping a large folder again and again would slow down reading it.
        if workspace.loading and len(workspace.runs) > MOST_RUNS_WHILE_LOADING:
            self.is_behind = True
            return
        runs = self._runs_for(rule)
        if runs and not workspace.loading and (misfit := _why_unfit(rule, runs)):
            self._drop_rule(rule, misfit)
            return
        asked = (
            rule,
            [(run.id, run.name, run.hparams, run.parent, len(run.series), bool(run.checkpoints)) for run in runs],
            [run.provenance_files for run in runs],
        )
        if asked != self._asked:
            self._asked = asked
            self._is_working = True
            self.is_behind |= len(runs) - len(self._grouping.name_of) > MOST_RUNS_WHILE_LOADING
            self.try_rule(rule, self._task, partial(self._take, asked), partial(self._drop_rule, rule))
        elif not self._is_working:
            self._catch_up()

    def _drop_rule(self, rule: Rule, cause: str) -> None:
        if rule == self._grouping.rule:
            self.rule_dropped.emit(f"Grouped by config, as {cause}")
            self._grouping.change(rule=Rule())

    def _take(self, asked: tuple[object, ...], groups: list[Group]) -> None:
        self._is_working = asked is not self._asked
        self._grouping.change(groups=groups)
        ungrouped = len(self._workspace.runs) - len(self._grouping.name_of)
        if not self._workspace.loading and (ungrouped <= MOST_RUNS_WHILE_LOADING or not self._is_working):
            self._catch_up()

    def _catch_up(self) -> None:
        if self.is_behind:
            self.is_behind = False
            self.caught_up.emit()


def _why_unfit(rule: Rule, runs: list[Run]) -> str:
    """As a rule may be that is left from other logs."""
    try:
        return "" if rule.fits(runs) else f"no run has {rule.pattern or ' or '.join(rule.keys)}"
    except InputError as error:
        return str(error)

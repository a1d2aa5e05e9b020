"""What runs and groups are called wherever they stand side by side: in the list, legends, tooltips and tables."""

from collections.abc import Sequence
from dataclasses import replace

from psygnal import Signal

from ..analysis.seeds.grouping import Group
from ..analysis.seeds.short_names import short_group_names, short_run_names
from ..base.progress import Progress
from ..runs import Run
from ..runs.distinct_names import with_distinct_names
from .background import LatestTask
from .grouping import Grouping
from .open_runs import OpenRuns


class ShortNames:
    """They say what differs among the runs that pass the filters. Ticking a run renames none."""

    changed = Signal()

    def __init__(self, runs: OpenRuns, grouping: Grouping, task: LatestTask) -> None:
        self._workspace, self._grouping, self._task = runs, grouping, task
        self.in_folder: dict[str, str] = {}
        """By run id, within the run's opened folder, and whatever the user has called it."""
        self._of_runs: dict[str, str] = {}
        self._of_groups: dict[str, str] = {}
        self._groups_named: Sequence[Group] | None = None
        self._asked: object = None
        runs.runs_changed.connect(self._rename)
        runs.selection.changed.connect(self._rename)

    def of(self, run: Run) -> str:
        """Distinct. The whole name until the short one is worked out."""
        return self._of_runs.get(run.id, run.name)

    def of_group(self, name: str) -> str:
        """Takes a `Group.name`."""
        if (groups := self._grouping.groups) is not self._groups_named:
            names = [group.name for group in groups if not self._of_runs.keys().isdisjoint(group.run_ids)]
            names = names if names[1:] else [group.name for group in groups]
            self._groups_named, self._of_groups = groups, dict(zip(names, short_group_names(names), strict=True))
        return self._of_groups.get(name, name)

    def _rename(self) -> None:
        workspace = self._workspace
        runs = workspace.selection.matching(workspace.runs.values())
        runs = runs if runs[1:] else list(workspace.runs.values())  # a run by itself differs from nothing
        if (asked := [(run.id, run.name, run.hparams) for run in runs]) == self._asked:
            return
        self._asked, as_read = asked, list(map(workspace.as_read, runs))
        given = [workspace.selection.annotation(run.id).name for run in runs]

        def work(progress: Progress) -> tuple[dict[str, str], dict[str, str]]:
            labels = list(zip(as_read, short_run_names(as_read, progress), given, strict=True))
            distinct = with_distinct_names(replace(run, name=own or label) for run, label, own in labels)
            return {run.id: label for run, label, _ in labels}, {run.id: run.name for run in distinct}

        self._task.run(work, self._take)

    def _take(self, names: tuple[dict[str, str], dict[str, str]]) -> None:
        if names != (self.in_folder, self._of_runs):
            (self.in_folder, self._of_runs), self._groups_named = names, None
            self.changed.emit()

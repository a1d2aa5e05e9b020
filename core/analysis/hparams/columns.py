"""Which hparams and metrics the user wants to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...base.progress import Progress
from ...runs import Run
from ..seeds.config_fingerprint import environment_of
from .common_tails import common_tails
from .metrics import Metric, usual_tag
from .table import MISSING, HparamTable


@dataclass(frozen=True)
class ColumnChoice:
    tag: str | None = None
    """Of the leading metric. Without one, or where no run has it, that is the return."""
    summary: str = "tail"
    more_metrics: tuple[Metric, ...] = ()
    left_out: frozenset[str] = frozenset()
    only_differing: bool = True

    def metrics(self, runs: Sequence[Run]) -> list[Metric]:
        """Those that some run has, the leading one first."""

        def is_logged(tag: str | None) -> bool:
            return any(tag in run.series for run in runs)

        tag = self.tag if is_logged(self.tag) else usual_tag(runs)
        leading = [] if tag is None else [Metric(tag, self.summary)]
        return list(dict.fromkeys([*leading, *(metric for metric in self.more_metrics if is_logged(metric.tag))]))

    def keys(self, hparam_table: HparamTable) -> list[str]:
        """With one config there is nothing to differ from, so all of it shows."""
        everything = not self.only_differing or sum(bool(run.hparams) for run in hparam_table.runs) < 2
        return [
            key
            for key in hparam_table.hparams
            if key not in self.left_out and (everything or key in hparam_table.differing)
        ]


def at_common_step(hparam_table: HparamTable, progress: Progress) -> tuple[HparamTable, str]:
    """With every tail taken at the last step that the runs have in common, and a note on what that changed."""
    environments = list(map(environment_of, progress.over(hparam_table.runs)))
    metrics, notes = dict(hparam_table.metrics), []
    for metric in hparam_table.metrics:
        if metric.summary == "tail":
            tails, note = common_tails(hparam_table.runs, environments, metric, progress)
            metrics[metric] = [MISSING if tail is None else tail for tail in tails]
            notes.append(note)
    return replace(hparam_table, metrics=metrics), " ".join(filter(None, notes))

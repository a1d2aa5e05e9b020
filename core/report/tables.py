"""The tables of a report. Their numbers come from every point."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.curves.axes import UNIT_NAMES
from ..analysis.curves.run_summary import summary_of
from ..analysis.diagnosis.health import health
from ..analysis.hparams.table import MISSING, HparamTableBuilder, value_order, value_text
from ..analysis.seeds.estimates import Estimate
from ..analysis.seeds.grouping import Group
from ..analysis.seeds.study import Study, StudyConfig
from ..base.errors import InputError
from ..base.numbers import number_text
from ..base.progress import Progress
from ..runs import Run
from .privacy import Anonymiser

MOST_HPARAM_COLUMNS = 30
MOST_VALUES = 12
LONGEST_VALUE = 200


@dataclass(frozen=True)
class ReportTable:
    """Columns that are empty in all rows are left out."""

    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def columns(self) -> list[int]:
        return [at for at in range(len(self.titles)) if any(row[at] for row in self.rows)]


def comparison_table(
    runs: Sequence[Run], groups: Sequence[Group], config: StudyConfig | None, progress: Progress
) -> ReportTable:
    """As in the Compare panel."""
    if config is None:
        return ReportTable((), (), "No run logs a return to compare on.")
    try:
        study = Study(runs, config, progress, groups)
    except InputError as error:
        return ReportTable((), (), f"Nothing to compare: {error}.")
    rows = []
    for row in study.rows:
        scores = [*_estimate(it.mean), *_estimate(it.iqm), _number(it.median)] if (it := row.summary) else [""] * 5
        rows.append([row.name, str(row.runs), str(row.seeds), str(row.failed or ""), *scores, row.note])
    titles = "Group", "Runs", "Seeds scored", "Failed", "Mean", "95% CI", "IQM", "95% CI", "Median", "Note"
    return ReportTable(titles, rows, f"{study.heading}. {study.score_note} {study.interval_note}")


def run_tables(
    runs: Sequence[Run], names: Sequence[str], anonymiser: Anonymiser, progress: Progress
) -> dict[str, ReportTable]:
    """The runs, the hparams that differ among them, and those that they share."""
    table = HparamTableBuilder().build(runs, progress=progress)

    def text(key: str, value: object) -> str:
        whole = anonymiser.setting(key, value_text(value))
        return whole if len(whole) <= LONGEST_VALUE else f"{whole[:LONGEST_VALUE]}…"

    differing, shared = [], []
    for key, column in progress.over(table.hparams.items()):
        uses = Counter(column)
        if key not in table.differing:
            shared.append([key, text(key, next(value for value in uses if value is not MISSING))])
            continue
        values = [
            f"{'not set' if it is MISSING else text(key, it)} ({uses[it]})" for it in sorted(uses, key=value_order)
        ]
        more = f" and {len(values) - MOST_VALUES:,} more" * (len(values) > MOST_VALUES)
        differing.append([key, ",\N{EN SPACE}".join(values[:MOST_VALUES]) + more])
    # Those that most runs have tell the most.
    keys = sorted((key for key, _ in differing), key=lambda key: table.hparams[key].count(MISSING))
    note = "A return is the mean of the last tenth of its points."
    if len(keys) > MOST_HPARAM_COLUMNS:
        note += f" Of the {len(keys):,} hparams that differ, these are the {MOST_HPARAM_COLUMNS} that most runs have."
    keys, rows = keys[:MOST_HPARAM_COLUMNS], []
    for at, run in enumerate(progress.over(runs)):
        summary, found = summary_of(run), health(run)
        last = "" if math.isnan(summary.step) else f"{summary.step:,.0f} {UNIT_NAMES[summary.unit]}"
        facts = [names[at], found.state + ", non-finite" * bool(found.non_finite), last, _number(summary.score)]
        rows.append(facts + [text(key, table.hparams[key][at]) for key in keys])
    return {
        "runs": ReportTable(("Run", "Health", "Last step", "Return", *keys), rows, note),
        "differing": ReportTable(("Hparam", "Values, and how many runs have each"), differing),
        "shared": ReportTable(("Hparam", "Value"), shared),
    }


def _number(value: float) -> str:
    return "" if math.isnan(value) else number_text(value, 4)


def _estimate(estimate: Estimate) -> tuple[str, str]:
    return _number(estimate.value), " to ".join(map(_number, estimate.interval or ()))

"""What each page of the panel shows of a study. Worked out off the GUI thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import itemgetter
from typing import Any

from ....core.analysis.figures.charts import Chart
from ....core.analysis.seeds.study import MOST_PAIRED_GROUPS, Study
from ....core.base.numbers import number_text
from ....core.workspace.python_api import (
    aggregate_records,
    distinguishing_keys,
    improvement_records,
    summary_records,
    with_intervals_split,
)
from ...widgets.table import TableColumn, cell_text


class ComparePage(StrEnum):
    SUMMARY = "summary"
    AGGREGATES = "aggregates"
    PROFILES = "profiles"
    IMPROVEMENT = "improvement"


PAGE_TITLES = {
    ComparePage.SUMMARY: "Summary",
    ComparePage.AGGREGATES: "IQM and optimality gap",
    ComparePage.PROFILES: "Performance profiles",
    ComparePage.IMPROVEMENT: "Probability of improvement",
}
_COLUMN_TITLES = {
    "name": "Group",
    "n": "n",
    "iqm": "IQM",
    "auc": "AUC",
    "seeds": "Seeds scored",
    "mean_ci_low": "Mean low",
    "mean_ci_high": "Mean high",
    "ci_low": "95% low",
    "ci_high": "95% high",
    "iqm_ci_low": "IQM low",
    "iqm_ci_high": "IQM high",
    "optimality_gap_ci_low": "Gap low",
    "optimality_gap_ci_high": "Gap high",
}


@dataclass(frozen=True)
class Content:
    heading: str
    """The tag and the step, and how many runs failed."""
    records: Sequence[dict[str, Any]]
    chart: Chart
    note: str
    run_ids: dict[str, list[str]]
    """Of each row and each line, by its name."""

    @property
    def columns(self) -> list[TableColumn[dict[str, Any]]]:
        return [
            TableColumn(_COLUMN_TITLES.get(key, key.replace("_", " ").capitalize()), itemgetter(key), _text)
            for key in distinguishing_keys(self.records)
        ]


def content_of(study: Study, page: ComparePage, curves_chart: Callable[[], Chart]) -> Content:
    groups = {name: [each for members in ran.values() for each in members] for name, ran in study.methods.items()}
    if page is ComparePage.SUMMARY:
        records, chart = summary_records(study), curves_chart()
        groups |= study.groups
    elif page is ComparePage.IMPROVEMENT:
        records, chart = improvement_records(study, MOST_PAIRED_GROUPS), study.improvement_chart()
    else:
        records = aggregate_records(study)
        chart = study.profiles_chart() if page is ComparePage.PROFILES else study.aggregates_chart()
    run_ids = {name: [member.run.id for member in members] for name, members in groups.items()}
    note = " ".join(filter(None, [study.score_note, study.interval_note * (page is ComparePage.SUMMARY), chart.note]))
    return Content(study.heading, with_intervals_split(records), chart, note, run_ids)


def _text(value: object) -> str:
    return number_text(value, 4) if isinstance(value, float) else cell_text(value)

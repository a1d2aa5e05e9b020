"""Groups of runs compared on one curve: the numbers and charts behind the command, the Python API and the panel."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import combinations

import numpy as np

from ...base.errors import InputError
from ...base.numbers import counted
from ...base.progress import Progress
from ...runs import Floats, Run
from ...runs.tags import is_evaluation, return_tag
from ..curves.axes import XAxis
from ..curves.builder import CurveBuilder
from ..curves.plots import EPISODE_RETURN, Plot, all_tags
from ..curves.smoothing import Smoothing
from ..figures.charts import Chart, ChartEntry, ChartForm, Pane, curves_note, steps_label
from . import benchmark
from .bands import Aggregate, Band, aggregate
from .common_step import steps_text
from .estimates import FEWEST_SEEDS, Centre, Estimate, Interval, estimate, seeds_caveat
from .grouping import Group, Rule, group_runs
from .members import GroupMember, Scoring, members_of, remarks, seed_scores
from .normalising import Normalising, describe_normalising, normalised
from .scores import Summary, summarise

MOST_PAIRED_GROUPS = 6
PROFILE_POINTS = 200
ENOUGH_IN_A_STRATUM = 10
"""With fewer seeds in an environment, a stratified bootstrap interval is too narrow, and comes with a warning."""


@dataclass(frozen=True)
class StudyConfig:
    plot: Plot
    rule: Rule = Rule()  # noqa: RUF009
    last: int | None = None
    threshold: float | None = None
    normalising: Normalising = "range"
    seed: int = 0
    interval: Interval = Interval.T
    at: float | None = None

    def __post_init__(self) -> None:
        if self.last is not None and self.last < 1:
            raise InputError(f"a score needs at least the last 1 point, not {self.last}")
        if self.seed < 0:
            raise InputError(f"the seed cannot be negative, as {self.seed} is")
        if self.at is not None and not math.isfinite(self.at):
            raise InputError(f"the step to compare at must be a finite number, not {self.at}")


@dataclass(frozen=True)
class GroupRow:
    """A group in the table."""

    name: str
    runs: int
    seeds: int
    """Those behind the statistics: the runs that have a score, with reruns counted once."""
    failed: int
    step: float | None
    """None where its runs are compared at several."""
    summary: Summary | None
    reached: int
    steps_to_threshold: float | None
    """The median over all runs. None unless more than half got there."""
    note: str


def usual_plot(runs: Sequence[Run]) -> Plot | None:
    """The return, under whatever name each run logs it."""
    tags = Counter(tag for run in runs if (tag := return_tag(run)))
    if sum(not is_evaluation(tag) for tag in tags) > 1:
        return EPISODE_RETURN
    return Plot.of_tag(tags.most_common(1)[0][0]) if tags else None


def suggestion(wanted: str, known: Iterable[str]) -> str:
    names = sorted(known)
    offered = get_close_matches(wanted, names, 5, 0.5) or names[:8]
    return f"; try {', '.join(offered)}" if offered else ""


class Study:
    """Everything is worked out when first asked for. `groups` may be given where the runs have been grouped already."""

    def __init__(
        self,
        runs: Sequence[Run],
        study_config: StudyConfig,
        progress: Progress | None = None,
        groups: Sequence[Group] = (),
    ) -> None:
        self.study_config, self._runs, self._progress = study_config, runs, progress or Progress()
        self._groups = groups or group_runs(runs, study_config.rule, progress=self._progress)
        scoring = Scoring(study_config.last, study_config.threshold, study_config.at)
        self.members = members_of(runs, self._groups, study_config.plot, scoring, self._progress)
        if not any(member.curve for member in self.members.values()):
            tag = study_config.plot.title
            raise InputError(f"no run has a finite value of {tag}{suggestion(tag, all_tags(runs) - {tag})}")
        self.left_out = [run for run in runs if run.id not in self.members]
        self.environments = sorted({member.environment for member in self.members.values() if member.curve})
        self._scored = [member for member in self.members.values() if member.score]

    @cached_property
    def tags(self) -> list[str]:
        """Those compared on, the commonest first. Several where the runs call their return by different names."""
        uses = Counter(member.curve.series.tag for member in self.members.values() if member.curve)
        return [tag for tag, _ in uses.most_common()]

    @cached_property
    def steps(self) -> dict[str, float]:
        """At which the runs of each environment are compared."""
        return dict(sorted((each.environment, each.step) for each in self.members.values() if each.curve))

    @property
    def heading(self) -> str:
        failed = sum(member.failed for member in self.members.values())
        failures = f"; {failed:,} of {counted(len(self.members), 'run')} failed" * bool(failed)
        again = len(self.members) - len({member.seed for member in self.members.values()})
        reruns = f"; {counted(again, 'rerun')} of a seed" * bool(again)
        return f"Compared on {' and '.join(self.tags)} at {steps_text(self.steps)}{failures}{reruns}"

    @cached_property
    def groups(self) -> dict[str, list[GroupMember]]:
        return self._members_of(self._groups)

    @cached_property
    def methods(self) -> dict[str, dict[str, list[GroupMember]]]:
        """The groups that reach across environments, and their runs in each."""
        groups = self._method_members
        methods: dict[str, dict[str, list[GroupMember]]] = {name: defaultdict(list) for name in groups}
        for name, members in groups.items():
            for member in members:
                if member.curve:
                    methods[name][member.environment].append(member)
        return {name: dict(by_environment) for name, by_environment in methods.items() if by_environment}

    @cached_property
    def rows(self) -> list[GroupRow]:
        return [self._row(group, self.groups[group.name]) for group in self._groups if group.name in self.groups]

    @property
    def score_note(self) -> str:
        last = self.study_config.last
        points = f"its last {counted(last, 'point')}" if last else "the last tenth of its points"
        cut = any(member.span.last > member.step for member in self._scored) and self.study_config.at is None
        common = ", where the shortest of the scored runs ends" * cut
        missing = f" Left out for lack of the curve: {counted(len(self.left_out), 'run')}." if self.left_out else ""
        return f"A run's score is its mean over {points} up to that step{common}.{missing}"

    @property
    def interval_note(self) -> str:
        if not any(row.seeds >= FEWEST_SEEDS for row in self.rows):
            return ""
        is_t = self.study_config.interval is Interval.T
        how = "Student's for the mean and Yuen's for the IQM" if is_t else "by the percentile bootstrap"
        return f"The table's 95% intervals are {how}."

    @cached_property
    def strata(self) -> dict[str, dict[str, Floats]]:
        """Normalised scores by group and environment, of those groups and environments that leave no holes."""
        finals = {
            name: {place: found for place, members in ran.items() if len(found := _finals(members))}
            for name, ran in self.methods.items()
        }
        if not (scores := {name: by_environment for name, by_environment in finals.items() if by_environment}):
            raise InputError(f"no run has a score at {steps_text(self.steps)}")
        names, environments = benchmark.largest_full_table(scores)
        everyones = {
            environment: _finals(member for member in self._scored if member.environment == environment)
            for environment in environments
        }
        how = self.study_config.normalising
        return {
            name: {each: normalised(scores[name][each], everyones[each], each, how) for each in environments}
            for name in names
        }

    def strata_note(self, by_t: bool = False) -> str:
        counts = [len(scores) for by_environment in self.strata.values() for scores in by_environment.values()]
        environments = next(iter(self.strata.values()))
        left_out = [name for name in self.methods if name not in self.strata]
        left_out += [name or "runs that name no environment" for name in self.environments if name not in environments]
        more = f" and {len(left_out) - 8} more" * (len(left_out) > 8)
        unscored = len(self.members) - len(self._scored)
        parts = [
            f"Over {counted(len(environments), 'environment')}",
            ("95% t intervals" if by_t else "95% stratified bootstrap intervals") * (max(counts) >= FEWEST_SEEDS),
            seeds_caveat(min(counts), Interval.T if by_t else Interval.BOOTSTRAP).capitalize()
            * (min(counts) < ENOUGH_IN_A_STRATUM),
            f"Without the {counted(unscored, 'run')} that had no score" * bool(unscored),
            f"Left out, as not all groups ran everywhere: {', '.join(left_out[:8])}{more}" * bool(left_out),
        ]
        return ". ".join(filter(None, parts)) + "."

    @property
    def aggregates_note(self) -> str:
        return f"{describe_normalising(self.study_config.normalising)}. {self.strata_note(self._aggregates_by_t)}"

    @cached_property
    def aggregates(self) -> dict[str, tuple[Estimate, Estimate]]:
        """The IQM and the optimality gap."""
        found, seed = {}, self.study_config.seed
        for name in self._progress.over(self.strata):
            strata = self._strata_of(name)
            if self._aggregates_by_t:
                found[name] = estimate(strata[0], Centre.IQM), estimate(np.maximum(1 - strata[0], 0), Centre.MEAN)
            else:
                found[name] = benchmark.interquartile_mean(strata, seed), benchmark.optimality_gap(strata, seed)
        return found

    def failed_count(self, name: str) -> int:
        return sum(member.failed for member in self._method_members[name])

    def run_count(self, name: str) -> int:
        return sum(map(len, self._strata_of(name)))

    def improvements(self, most_groups: int | None = None) -> dict[tuple[str, str], Estimate]:
        """For each pair, with the higher IQM first."""
        ranked = sorted(self.strata, key=lambda name: -self.aggregates[name][0].value)[:most_groups]
        seed = self.study_config.seed
        return {
            (first, second): benchmark.probability_of_improvement(self._strata_of(first), self._strata_of(second), seed)
            for first, second in self._progress.over(list(combinations(ranked, 2)))
        }

    def curves_chart(self, centre: Centre, band: Band, smoothing: Smoothing) -> Chart:
        """A pane for each environment."""

        def entry(name: str, members: Sequence[GroupMember]) -> ChartEntry:
            series = {each: each.curve.series for each in members if each.curve}
            lines = [CurveBuilder(XAxis.STEP, smoothing).curve(each.run, one).smooth for each, one in series.items()]
            seeds = [each.seed for each in series]
            return ChartEntry(name, aggregate(lines, centre, band, seeds=seeds, progress=self._progress))

        panes = tuple(
            Pane(place, tuple(entry(name, ran[place]) for name, ran in self.methods.items() if place in ran))
            for place in self.environments
        )
        note = curves_note([entry for pane in panes for entry in pane.entries], centre, band, smoothing)
        x_label = steps_label(member.curve for member in self.members.values() if member.curve)
        return Chart(self.study_config.plot.title, ChartForm.LINES, panes, x_label, self.study_config.plot.title, note)

    def aggregates_chart(self) -> Chart:
        rows = [
            [ChartEntry.of_estimate(name, estimate, self.run_count(name)) for estimate in estimates]
            for name, estimates in self.aggregates.items()
        ]
        panes = tuple(map(Pane, ("IQM", "Optimality gap"), zip(*rows, strict=True)))
        return Chart("IQM and optimality gap", ChartForm.INTERVALS, panes, self._score_label, note=self.aggregates_note)

    def profiles_chart(self) -> Chart:
        steps = np.unique(np.concatenate([scores for name in self.strata for scores in self._strata_of(name)]))
        if len(steps) > PROFILE_POINTS:
            steps = np.linspace(steps[0], steps[-1], PROFILE_POINTS)
        margin = np.ptp(steps) * 0.04 or 0.5
        x = np.concatenate([[steps[0] - margin], steps, [steps[-1] + margin]])
        entries = []
        for name in self._progress.over(self.strata):
            profile = benchmark.performance_profile(self._strata_of(name), x, self.study_config.seed)
            entries.append(ChartEntry(name, Aggregate(x, *profile, np.full(len(x), self.run_count(name)))))
        labels = f"{self._score_label} τ", "Share of runs above τ"
        return Chart("Performance profiles", ChartForm.STAIRS, (Pane("", tuple(entries)),), *labels, self._scaled_note)

    def improvement_chart(self) -> Chart:
        if len(self.strata) < 2:
            raise InputError("the probability of improvement needs two groups that ran in the same environments")
        entries = tuple(
            ChartEntry.of_estimate(" > ".join(pair), estimate, sum(map(self.run_count, pair)))
            for pair, estimate in self.improvements(MOST_PAIRED_GROUPS).items()
        )
        cut = f" Only the {MOST_PAIRED_GROUPS} groups with the highest IQM." * (len(self.strata) > MOST_PAIRED_GROUPS)
        name, note = "Probability of improvement", self.strata_note() + cut
        return Chart(name, ChartForm.INTERVALS, (Pane("", entries),), name, note=note, x_range=(0, 1), rule_at=0.5)

    @property
    def _score_label(self) -> str:
        return "Score" if self.study_config.normalising == "none" else "Normalised score"

    @property
    def _scaled_note(self) -> str:
        return f"{describe_normalising(self.study_config.normalising)}. {self.strata_note()}"

    @property
    def _aggregates_by_t(self) -> bool:
        """In one environment there is nothing to stratify."""
        return self.study_config.interval is Interval.T and len(next(iter(self.strata.values()))) == 1

    @cached_property
    def _method_members(self) -> dict[str, list[GroupMember]]:
        if len(self.environments) == 1:
            return self.groups
        return self._members_of(
            group_runs(self._runs, self.study_config.rule, across_environments=True, progress=self._progress)
        )

    def _row(self, group: Group, members: Sequence[GroupMember]) -> GroupRow:
        study_config, scores = self.study_config, seed_scores(members)
        steps = {member.step for member in members if member.curve}
        to_threshold = np.array([member.steps_to_threshold for member in members])
        typical = float(np.median(to_threshold))
        lacking = sum(run.id in group.run_ids for run in self.left_out)
        notes = [
            *remarks(members, study_config.last or 1),
            f"{counted(lacking, 'more run')} without the curve" * bool(lacking),
            f"pools {group.experiments} experiments" * (group.experiments > len({m.environment for m in members})),
            seeds_caveat(len(scores), study_config.interval) * bool(scores),
        ]
        return GroupRow(
            group.name,
            len(members),
            len(scores),
            sum(member.failed for member in members),
            steps.pop() if len(steps) == 1 else None,
            summarise(scores, study_config.interval, study_config.seed) if scores else None,
            int(np.isfinite(to_threshold).sum()),
            typical if math.isfinite(typical) else None,
            "; ".join(filter(None, notes)),
        )

    def _strata_of(self, name: str) -> list[Floats]:
        return list(self.strata[name].values())

    def _members_of(self, groups: Iterable[Group]) -> dict[str, list[GroupMember]]:
        found = {group.name: [self.members[each] for each in group.run_ids if each in self.members] for group in groups}
        return {name: members for name, members in found.items() if members}


def _finals(members: Iterable[GroupMember]) -> Floats:
    return np.array([score.final for score in seed_scores(members)])

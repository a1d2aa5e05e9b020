"""Groups of runs compared on one curve: the numbers and charts behind the command, the Python API and the panel."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import combinations

import numpy as np

from ..base.errors import InputError
from ..base.numbers import counted
from ..base.progress import Progress
from ..runs import Floats, Run
from ..runs.tags import EPISODE_RETURN_TAGS, return_tag
from . import benchmark
from .axes import XAxis
from .bands import Aggregate, Band, aggregate
from .charts import Chart, Entry, Form, Pane, curves_note, steps_label
from .curves import Curve, CurveBuilder, as_logged
from .estimates import FEWEST_SEEDS, Centre, Estimate, seeds_caveat
from .grouping import Group, Rule, group_runs
from .identity import environment_of
from .normalising import Normalising, describe_normalising, normalised
from .plots import EPISODE_RETURN, Plot, all_tags
from .scores import Score, Summary, score_of, summarise
from .smoothing import Smoothing

MOST_PAIRED_GROUPS = 6
PROFILE_POINTS = 200


@dataclass(frozen=True)
class Question:
    plot: Plot
    rule: Rule = Rule()  # noqa: RUF009
    last: int | None = None
    threshold: float | None = None
    normalising: Normalising = "range"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.last is not None and self.last < 1:
            raise InputError(f"a score needs at least the last 1 point, not {self.last}")
        if self.seed < 0:
            raise InputError(f"the seed cannot be negative, as {self.seed} is")


@dataclass(frozen=True)
class Member:
    run: Run
    environment: str
    curve: Curve
    score: Score


def usual_plot(runs: Sequence[Run]) -> Plot | None:
    """The return, under whatever name each run logs it."""
    tags = [tag for run in runs if (tag := return_tag(run))]
    if len(set(tags) & set(EPISODE_RETURN_TAGS)) > 1:
        return EPISODE_RETURN
    return Plot.of_tag(max(dict.fromkeys(tags), key=tags.count)) if tags else None


def suggestion(wanted: str, known: Iterable[str]) -> str:
    names = sorted(known)
    offered = get_close_matches(wanted, names, 5, 0.5) or names[:8]
    return f"; try {', '.join(offered)}" if offered else ""


class Study:
    """Everything is worked out when first asked for. `groups` may be given where the runs have been grouped already."""

    def __init__(
        self, runs: Sequence[Run], question: Question, progress: Progress | None = None, groups: Sequence[Group] = ()
    ) -> None:
        self.question, self._runs, self._groups = question, runs, groups
        self.members: dict[str, Member] = {}
        for run in (progress or Progress()).over(runs):
            for series in question.plot.series_of(run)[:1]:
                curve = as_logged(run, series)
                if len(curve.raw):
                    score = score_of(curve, question.last, question.threshold)
                    self.members[run.id] = Member(run, environment_of(run), curve, score)
        if not self.members:
            tag = question.plot.title
            raise InputError(f"no run has a finite value of {tag}{suggestion(tag, all_tags(runs) - {tag})}")
        self.left_out = [run for run in runs if run.id not in self.members]
        self.environments = sorted({member.environment for member in self.members.values()})

    @cached_property
    def groups(self) -> dict[str, list[Member]]:
        return self._members_of(self._groups or group_runs(self._runs, self.question.rule))

    @cached_property
    def methods(self) -> dict[str, dict[str, list[Member]]]:
        """The groups that reach across environments, and their runs in each."""
        groups = self.groups
        if len(self.environments) > 1:
            groups = self._members_of(group_runs(self._runs, self.question.rule, across_environments=True))
        methods: dict[str, dict[str, list[Member]]] = {name: defaultdict(list) for name in groups}
        for name, members in groups.items():
            for member in members:
                methods[name][member.environment].append(member)
        return {name: dict(by_environment) for name, by_environment in methods.items()}

    @cached_property
    def summaries(self) -> list[Summary]:
        last = self.question.last or 1
        return [
            summarise(name, [member.score for member in members], _caveats(members, last), self.question.seed)
            for name, members in self.groups.items()
        ]

    @property
    def score_note(self) -> str:
        last = self.question.last
        points = f"its last {counted(last, 'point')}" if last else "the last tenth of its points"
        missing = f" Left out for lack of it: {counted(len(self.left_out), 'run')}." if self.left_out else ""
        return f"A run's score is the mean of {self.question.plot.title} over {points}.{missing}"

    @cached_property
    def strata(self) -> dict[str, dict[str, Floats]]:
        """Normalised scores by group and environment, of those groups and environments that leave no holes."""
        scores = {
            name: {environment: _finals(members) for environment, members in by_environment.items()}
            for name, by_environment in self.methods.items()
        }
        names, environments = benchmark.common_ground(scores)
        everyones = {
            environment: _finals(member for member in self.members.values() if member.environment == environment)
            for environment in environments
        }
        how = self.question.normalising
        return {
            name: {each: normalised(scores[name][each], everyones[each], each, how) for each in environments}
            for name in names
        }

    @property
    def strata_note(self) -> str:
        counts = [len(scores) for by_environment in self.strata.values() for scores in by_environment.values()]
        environments = next(iter(self.strata.values()))
        left_out = [name for name in self.methods if name not in self.strata]
        left_out += [name or "runs that name no environment" for name in self.environments if name not in environments]
        more = f" and {len(left_out) - 8} more" * (len(left_out) > 8)
        parts = [
            f"Over {counted(len(environments), 'environment')}",
            "95% stratified bootstrap intervals" * (max(counts) >= FEWEST_SEEDS),
            seeds_caveat(min(counts)).capitalize(),
            f"Left out, as not all groups ran everywhere: {', '.join(left_out[:8])}{more}" * bool(left_out),
        ]
        return ". ".join(filter(None, parts)) + "."

    @cached_property
    def aggregates(self) -> dict[str, tuple[Estimate, Estimate]]:
        """The IQM and the optimality gap."""
        seed = self.question.seed
        return {
            name: (benchmark.interquartile_mean(strata, seed), benchmark.optimality_gap(strata, seed))
            for name in self.strata
            if (strata := self._strata_of(name))
        }

    def run_count(self, name: str) -> int:
        return sum(map(len, self._strata_of(name)))

    def improvements(self, most_groups: int | None = None) -> dict[tuple[str, str], Estimate]:
        """For each pair, with the higher IQM first."""
        ranked = sorted(self.strata, key=lambda name: -self.aggregates[name][0].value)[:most_groups]
        seed = self.question.seed
        return {
            (first, second): benchmark.probability_of_improvement(self._strata_of(first), self._strata_of(second), seed)
            for first, second in combinations(ranked, 2)
        }

    def curves_chart(self, centre: Centre, band: Band, smoothing: Smoothing) -> Chart:
        """A pane for each environment."""

        def entry(name: str, members: Sequence[Member]) -> Entry:
            curves = (CurveBuilder(XAxis.STEP, smoothing).curve(each.run, each.curve.series) for each in members)
            return Entry(name, aggregate([curve.smooth for curve in curves], centre, band))

        panes = tuple(
            Pane(place, tuple(entry(name, ran[place]) for name, ran in self.methods.items() if place in ran))
            for place in self.environments
        )
        note = curves_note([entry for pane in panes for entry in pane.entries], centre, band, smoothing)
        x_label = steps_label(member.curve for member in self.members.values())
        return Chart(self.question.plot.title, Form.LINES, panes, x_label, self.question.plot.title, note)

    def aggregates_chart(self) -> Chart:
        rows = [
            [Entry.of_estimate(name, estimate, self.run_count(name)) for estimate in estimates]
            for name, estimates in self.aggregates.items()
        ]
        panes = tuple(map(Pane, ("IQM", "Optimality gap"), zip(*rows, strict=True)))
        return Chart("IQM and optimality gap", Form.INTERVALS, panes, self._score_label, note=self._scaled_note)

    def profiles_chart(self) -> Chart:
        steps = np.unique(np.concatenate([scores for name in self.strata for scores in self._strata_of(name)]))
        if len(steps) > PROFILE_POINTS:
            steps = np.linspace(steps[0], steps[-1], PROFILE_POINTS)
        margin = np.ptp(steps) * 0.04 or 0.5
        x = np.concatenate([[steps[0] - margin], steps, [steps[-1] + margin]])
        entries = []
        for name in self.strata:
            profile = benchmark.performance_profile(self._strata_of(name), x, self.question.seed)
            entries.append(Entry(name, Aggregate(x, *profile, np.full(len(x), self.run_count(name)))))
        labels = f"{self._score_label} τ", "Share of runs above τ"
        return Chart("Performance profiles", Form.STAIRS, (Pane("", tuple(entries)),), *labels, self._scaled_note)

    def improvement_chart(self) -> Chart:
        if len(self.strata) < 2:
            raise InputError("the probability of improvement needs two groups that ran in the same environments")
        entries = tuple(
            Entry.of_estimate(" > ".join(pair), estimate, sum(map(self.run_count, pair)))
            for pair, estimate in self.improvements(MOST_PAIRED_GROUPS).items()
        )
        cut = f" Only the {MOST_PAIRED_GROUPS} groups with the highest IQM." * (len(self.strata) > MOST_PAIRED_GROUPS)
        name, note = "Probability of improvement", self.strata_note + cut
        return Chart(name, Form.INTERVALS, (Pane("", entries),), name, note=note, x_range=(0, 1), rule_at=0.5)

    @property
    def _score_label(self) -> str:
        return "Score" if self.question.normalising == "none" else "Normalised score"

    @property
    def _scaled_note(self) -> str:
        return f"{describe_normalising(self.question.normalising)}. {self.strata_note}"

    def _strata_of(self, name: str) -> list[Floats]:
        return list(self.strata[name].values())

    def _members_of(self, groups: Iterable[Group]) -> dict[str, list[Member]]:
        found = {group.name: [self.members[each] for each in group.run_ids if each in self.members] for group in groups}
        return {name: members for name, members in found.items() if members}


def _finals(members: Iterable[Member]) -> Floats:
    return np.array([member.score.final for member in members])


def _caveats(members: Sequence[Member], last: int) -> str:
    curves = [member.curve for member in members]
    ends = np.array([curve.raw.x[-1] for curve in curves])
    short = int((ends < ends.max() * 0.9).sum())
    sparse = sum(len(curve.raw) < last for curve in curves)
    diverged = sum(curve.non_finite_x.max(initial=-np.inf) > curve.raw.x[-1] for curve in curves)
    environments = len({member.environment for member in members})
    parts = [
        seeds_caveat(len(members)),
        f"pools {environments} environments" * (environments > 1),
        "mixes units of steps" * (len({curve.unit for curve in curves} - {None}) > 1),
        f"{counted(short, 'run')} shorter than the rest" * bool(short),
        f"{counted(sparse, 'run')} with fewer than {last:,} points" * bool(sparse),
        f"{counted(diverged, 'run')} ending in NaN or infinity, scored before that" * bool(diverged),
    ]
    return "; ".join(filter(None, parts))

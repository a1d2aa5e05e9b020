"""Which plots there are for some runs, and in what order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from weakref import WeakKeyDictionary

from ...base.matching import matcher
from ...runs import Run, Series
from ...runs.agents import is_agents_return
from ...runs.meanings import recognised
from ...runs.stacks import COUNTER_PREFIX
from ...runs.system import SYSTEM_PREFIX
from ...runs.tags import (
    EPISODE_RETURN_TAGS,
    is_evaluation,
    is_return_like,
    is_spread_or_share,
    natural_key,
    return_rank,
    return_tag,
)
from ...runs.terms import terms_among
from ..seeds.config_fingerprint import environment_of

PINNED, RETURNS, UNGROUPED = "Pinned", "Returns", "Other"
AGENT_RETURNS, SYSTEM = "Returns by agent", "System"
MOST_RETURN_PLOTS = 5
"""RLlib alone has a dozen return-like tags. The rest lead their own groups."""

_environments: WeakKeyDictionary[Run, str] = WeakKeyDictionary()


class Split(StrEnum):
    """Which plots are drawn once for each environment."""

    RETURNS = "returns"
    """And all others while runs are drawn as groups, where a method has one colour in every environment."""
    ALL = "all"
    NONE = "none"


@dataclass(frozen=True)
class Plot:
    title: str
    tags: tuple[str, ...]
    first_only: bool = False
    """Whether the tags are names for the training return, so that each run shows only its own."""
    environment: str | None = None
    """If it has only the runs of one. Empty for the runs that name none."""

    @classmethod
    def of_tag(cls, tag: str) -> "Plot":
        return cls(tag, (tag,))

    @property
    def subject(self) -> str:
        """Its title without the environment."""
        return self.title if self.environment is None else self.title.removeprefix(_prefix(self.environment))

    def in_environment(self, environment: str) -> "Plot":
        return replace(self, title=_prefix(environment) + self.subject, environment=environment)

    def series_of(self, run: Run) -> list[Series]:
        if self.environment is not None and _environment(run) != self.environment:
            return []
        if self.first_only:
            tag = return_tag(run)
            return [run.series[tag]] if tag and not is_evaluation(tag) else []
        return [run.series[tag] for tag in self.tags if tag in run.series]


EPISODE_RETURN = Plot("Episode return", EPISODE_RETURN_TAGS, first_only=True)


@dataclass(frozen=True)
class Section:
    title: str
    plots: tuple[Plot, ...]
    key: str
    """Differs from the title where a tag prefix could be mistaken for a section of ours."""
    begins_closed: bool = False


def all_tags(runs: Iterable[Run]) -> frozenset[str]:
    return frozenset().union(*(run.series for run in runs))


def curve_sections(tags: frozenset[str], query: str = "", pinned: Sequence[Plot] = ()) -> list[Section]:
    """Pinned plots, then return-like ones other than terms and spreads, then a section for each tag prefix."""
    matches = matcher(query)
    wanted = sorted(filter(matches, tags), key=lambda tag: (not is_return_like(tag), natural_key(tag)))
    by_agent = dict.fromkeys(tag for tag in wanted if is_agents_return(tag.partition("/")[2]))
    wanted = [tag for tag in wanted if tag not in by_agent]
    usual = [tag for tag in EPISODE_RETURN_TAGS if tag in tags]
    joined = [EPISODE_RETURN] if len(usual) > 1 and any(map(matches, [EPISODE_RETURN.title, *usual])) else []
    elsewhere = terms_among(tags).union(usual if joined else ())
    # A stack may call its return anything: d3rlpy's is "environment".
    known = {tag for stack in recognised(tags) for tag in (*stack.plain_returns, *stack.evaluation_returns)}

    def doubts(tag: str) -> tuple[int, ...]:
        return (
            tag not in usual,
            not (tag in known or return_rank(tag)),
            not is_evaluation(tag),
            tag.count("/"),
            len(tag),
        )

    returns = (tag for tag in wanted if tag in known or (is_return_like(tag) and not is_spread_or_share(tag)))
    telling = sorted((tag for tag in returns if tag not in elsewhere), key=doubts)
    leading = telling[: MOST_RETURN_PLOTS + 1 - len(joined)]

    groups: dict[str, list[Plot]] = {}
    for tag in wanted:
        if tag not in leading:
            groups.setdefault(tag.rpartition("/")[0].partition("/")[0], []).append(Plot.of_tag(tag))
    # Unless they were searched for, or are all that there is.
    system = groups.pop(SYSTEM_PREFIX[:-1], []) if not query and (len(groups) > 1 or leading or joined) else []
    pins = [plot for plot in pinned if not tags.isdisjoint(plot.tags) and any(map(matches, [plot.title, *plot.tags]))]
    sections = [
        Section(PINNED, tuple(pins), PINNED),
        Section(RETURNS, (*joined, *map(Plot.of_tag, leading)), RETURNS),
        Section(AGENT_RETURNS, tuple(map(Plot.of_tag, by_agent)), AGENT_RETURNS),
        *(
            Section(prefix or UNGROUPED, tuple(groups[prefix]), f"{prefix}/")
            for prefix in sorted(groups, key=lambda prefix: (not prefix, natural_key(prefix)))
        ),
        Section(SYSTEM, tuple(system), SYSTEM, begins_closed=True),
    ]
    return [section for section in sections if section.plots]


def tags_by_environment(runs: Iterable[Run]) -> dict[str, frozenset[str]]:
    """In order of name. Last, under the empty name, come those of runs that name no environment."""
    members: dict[str, list[Run]] = {}
    for run in runs:
        members.setdefault(_environment(run), []).append(run)
    return {name: all_tags(members[name]) for name in sorted(members, key=lambda name: (not name, natural_key(name)))}


def split_sections(
    sections: Sequence[Section], tags: Mapping[str, frozenset[str]], split: Split, grouped: bool = False
) -> Sequence[Section]:
    """Divides plots that would hold several environments, given the `tags` of each. Pinned plots stay as pinned."""
    if split is Split.NONE or sum(map(bool, tags)) < 2:
        return sections

    def parts(plot: Plot, section: Section) -> list[Plot]:
        is_return = section.key == RETURNS or (is_return_like(plot.title) and not is_spread_or_share(plot.title))
        names = [name for name, own in tags.items() if not own.isdisjoint(plot.tags)]
        divides = section.key != PINNED and (is_return or grouped or split is Split.ALL) and sum(map(bool, names)) > 1
        return list(map(plot.in_environment, names)) if divides else [plot]

    return [replace(each, plots=tuple(part for plot in each.plots for part in parts(plot, each))) for each in sections]


def first_plot_of(tag: str, run: Run, tags: frozenset[str]) -> Plot:
    """The topmost plot with that curve of `run`, among those for `tags`."""
    plots = (plot for section in curve_sections(tags) for plot in section.plots)
    return next((plot for plot in plots if any(each.tag == tag for each in plot.series_of(run))), Plot.of_tag(tag))


def counter_tags(runs: Sequence[Run]) -> list[str]:
    """A factory monitor file holds nothing but counters, under their bare names."""
    tags = {tag for tag in all_tags(runs) if tag.startswith(COUNTER_PREFIX)}
    return sorted(tags | all_tags(run for run in runs if run.formats[:1] == ("factory",)), key=natural_key)


def _environment(run: Run) -> str:
    if (known := _environments.get(run)) is None:
        known = _environments[run] = environment_of(run)
    return known


def _prefix(environment: str) -> str:
    return f"{environment or 'Unknown environment'} · "

"""Which runs are repetitions of one experiment, and what to call each group."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...base.errors import InputError
from ...base.progress import Progress
from ...runs import Run
from ...runs.tags import natural_key
from .config_fingerprint import ENVIRONMENT_KEYS, environment_of, fingerprint_of, setting_text, without_environment
from .experiments import Experiment, experiments_of
from .run_names import shared_folders, stems_of

MOST_KEYS_IN_A_NAME = 3
LONGEST_SEARCH_S = 0.05
UNSET = "unset"
_PREFERRED_KEYS = ("algo", "algorithm", *ENVIRONMENT_KEYS)


@dataclass(frozen=True)
class Rule:
    """By these hparams, or by what a regular expression finds in the name. With neither, by config less the seed."""

    keys: tuple[str, ...] = ()
    pattern: str = ""

    def __post_init__(self) -> None:
        if self.keys and self.pattern:
            raise InputError("group by hparams or by a pattern, not by both")
        try:
            re.compile(self.pattern)
        except (re.error, OverflowError) as error:
            raise InputError(f"the pattern {self.pattern} is not a regular expression: {error}") from error

    def found_in(self, name: str) -> str | None:
        """What the pattern's groups match, or else all of it."""
        import regex  # Unlike `re`, it can give up. A search holds the GIL, and so the window.

        try:
            match = regex.search(self.pattern, name, timeout=LONGEST_SEARCH_S)
        except TimeoutError as error:
            cause = "repeats within repeats can take for ever, so simplify it"
            raise InputError(f"the pattern {self.pattern} takes too long on {name}: {cause}") from error
        return match and (", ".join(filter(None, match.groups())) or match[0])

    def fits(self, runs: Sequence[Run]) -> bool:
        """Whether it has anything to go by."""
        if self.keys:
            return any(key in run.hparams for run in runs for key in self.keys)
        return not self.pattern or any(self.found_in(run.name) is not None for run in runs)


@dataclass(frozen=True)
class Group:
    name: str
    run_ids: tuple[str, ...]
    reruns: tuple[tuple[str, ...], ...] = ()
    """The runs of each seed that ran more than once. Together they count as one."""
    experiments: int = 1
    """More only where a rule pools them."""
    method: str = ""
    """Shared by the groups that differ only in their environment. See `with_methods`."""

    def seed_of(self, run_id: str) -> str:
        """The same for reruns of one seed, and else the run's id."""
        return next((same[0] for same in self.reruns if run_id in same), run_id)


@dataclass(frozen=True)
class _Naming:
    config: Mapping[str, str]
    stems: set[str]
    is_fork: bool

    @property
    def stem(self) -> str:
        """Empty unless all its runs have the same name but for the seed, and for folders that tell namesakes apart."""
        longest = max(self.stems, key=len)
        return longest if all(f"/{longest}".endswith(f"/{stem}") for stem in self.stems) else ""


def group_runs(
    runs: Sequence[Run], rule: Rule, across_environments: bool = False, progress: Progress | None = None
) -> list[Group]:
    """Sorted by name. Across environments, automatic groups also take runs that differ in their environment."""
    progress = progress or Progress()
    experiments = experiments_of(runs, across_environments, progress)
    if rule.keys or rule.pattern:
        groups = _by_rule(runs, rule, experiments)
    else:
        names = _names(_namings(runs, experiments, across_environments), progress)
        groups = [
            Group(name, tuple(seed.run.id for seed in each.seeds), tuple(each.reruns))
            for name, each in zip(names, experiments, strict=True)
        ]
    return sorted(groups, key=lambda group: natural_key(group.name))


def with_methods(groups: Sequence[Group], runs: Sequence[Run], rule: Rule, progress: Progress) -> list[Group]:
    """Each gets the name under which it is compared across environments, where there are several."""
    if rule != Rule() or len(set(map(environment_of, runs))) < 2:
        return list(groups)
    methods = {run_id: each.name for each in group_runs(runs, rule, True, progress) for run_id in each.run_ids}
    return [replace(group, method=methods[group.run_ids[0]]) for group in groups]


def _by_rule(runs: Sequence[Run], rule: Rule, experiments: Sequence[Experiment]) -> list[Group]:
    name_of = {run.id: _name_by_rule(run, rule) for run in runs}
    members, pooled = defaultdict(list), Counter[str]()
    reruns: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for run_id, name in name_of.items():
        members[name].append(run_id)
    for experiment in experiments:
        pooled.update({name_of[seed.run.id] for seed in experiment.seeds})
        for same in experiment.reruns:
            for name, count in Counter(map(name_of.__getitem__, same)).items():
                reruns[name] += [tuple(each for each in same if name_of[each] == name)] * (count > 1)
    return [Group(name, tuple(run_ids), tuple(reruns[name]), pooled[name]) for name, run_ids in members.items()]


def _name_by_rule(run: Run, rule: Rule) -> str:
    """A run that the pattern misses stands alone."""
    if rule.keys:
        return ", ".join(f"{key}={setting_text(run.hparams.get(key, UNSET), digits=12)}" for key in rule.keys)
    return rule.found_in(run.name) or run.name


def _namings(runs: Sequence[Run], experiments: Sequence[Experiment], across_environments: bool) -> list[_Naming]:
    stems = stems_of([run.name for run in runs], [fingerprint_of(run).seed for run in runs])
    stem_of = {run.id: stem or run.path.parent.name for run, stem in zip(runs, stems, strict=True)}
    for seed in (seed for each in experiments for seed in each.seeds) if across_environments else ():
        stem_of[seed.run.id] = without_environment(stem_of[seed.run.id], seed.environment) or stem_of[seed.run.id]
    return [
        _Naming(
            {**each.seeds[0].settings, **each.marks},
            {stem_of[seed.run.id] for seed in each.seeds},
            each.seeds[0].fork is not None,
        )
        for each in experiments
    ]


def _names(experiments: Sequence[_Naming], progress: Progress) -> list[str]:
    """The folder name less the seed, and where that does not tell groups apart, the settings that do."""
    namesakes = defaultdict(list)
    for experiment in experiments:
        namesakes[experiment.stem].append(experiment.config)
    namesakes[""] = [experiment.config for experiment in experiments]
    keys = {
        stem: distinguishing_keys(namesakes[stem], progress) for stem in {experiment.stem for experiment in experiments}
    }
    shared = shared_folders([stem for experiment in experiments for stem in experiment.stems])
    names, uses = [], Counter[str]()
    for experiment in experiments:
        config = experiment.config
        settings = ", ".join(f"{key}={_short(config[key])}" for key in keys[experiment.stem] if key in config)
        plainly = " ".join(config[key] for key in _PREFERRED_KEYS if key in config) or min(experiment.stems)
        name = (f"{experiment.stem} {settings}".strip() or plainly).removeprefix(shared)
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({'fork ' * experiment.is_fork}{uses[name]})")
    return names


def distinguishing_keys(configs: Sequence[Mapping[str, str]], progress: Progress) -> list[str]:
    """A few keys that tell the configs apart, those that tell most first."""
    if len(configs) < 2:
        return []
    columns = {key: [config.get(key) for config in configs] for key in set().union(*configs)}
    differing = sorted((key for key in columns if len(set(columns[key])) > 1), key=lambda key: (len(key), key))
    chosen = [key for key in _PREFERRED_KEYS if key in differing][:2]

    def told_apart(*more: str) -> int:
        progress.check()
        return len(set(zip(*(columns[key] for key in (*chosen, *more)), strict=True)))

    while differing and len(chosen) < MOST_KEYS_IN_A_NAME and told_apart() < len(configs):
        best = max(differing, key=told_apart)
        if told_apart(best) == told_apart():
            break
        chosen.append(best)
    return chosen


def _short(text: str) -> str:
    if re.fullmatch(r"-?\d\.\d{8,}(e-\d+)?", text):
        return f"{float(text):.4g}"
    return text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}"

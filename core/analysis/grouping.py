"""Which runs are repetitions of one experiment, and what to call each group."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ..base.errors import InputError
from ..base.gate import paint_gate
from ..runs import Run
from ..runs.tags import natural_key
from .identity import (
    ENVIRONMENT_KEYS,
    environment_of,
    essentials,
    is_about_environment,
    names_less_seed,
    setting_text,
    without_environment,
)

MOST_KEYS_IN_A_NAME = 3
UNSET = "unset"
_TELLING_KEYS = ("algo", "algorithm", *ENVIRONMENT_KEYS)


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

    def fits(self, runs: Sequence[Run]) -> bool:
        """Whether it has anything to go by."""
        if self.keys:
            return any(key in run.hparams for run in runs for key in self.keys)
        return any(re.search(self.pattern, run.name) for run in runs)


@dataclass(frozen=True)
class Group:
    name: str
    run_ids: tuple[str, ...]


@dataclass
class _Experiment:
    config: Mapping[str, str]
    run_ids: list[str]
    stems: set[str]
    is_fork: bool

    @property
    def stem(self) -> str:
        """Empty unless all its runs have the same name but for the seed."""
        return next(iter(self.stems)) if len(self.stems) == 1 else ""


def group_runs(runs: Sequence[Run], rule: Rule, across_environments: bool = False) -> list[Group]:
    """Sorted by name. Across environments, automatic groups also take runs that differ in their environment."""
    if rule.keys or rule.pattern:
        members = defaultdict(list)
        for run in runs:
            members[_name_by_rule(run, rule)].append(run.id)
        groups = [Group(name, tuple(run_ids)) for name, run_ids in members.items()]
    else:
        experiments = _experiments(runs, across_environments)
        groups = [Group(name, tuple(each.run_ids)) for name, each in zip(_names(experiments), experiments, strict=True)]
    return sorted(groups, key=lambda group: natural_key(group.name))


def _name_by_rule(run: Run, rule: Rule) -> str:
    """A run that the pattern misses stands alone."""
    if rule.keys:
        return ", ".join(f"{key}={setting_text(run.hparams.get(key, UNSET))}" for key in rule.keys)
    match = re.search(rule.pattern, run.name)
    return (match and (", ".join(filter(None, match.groups())) or match[0])) or run.name


def _experiments(runs: Sequence[Run], across_environments: bool) -> list[_Experiment]:
    found: dict[Hashable, _Experiment] = {}
    for run, stem in zip(runs, names_less_seed(runs), strict=True):
        paint_gate.wait()
        config = essentials(run)
        environment = environment_of(run)
        if across_environments:
            config = {key: text for key, text in config.items() if not is_about_environment(key)}
            environment, stem = "", without_environment(stem, environment) or stem
        # A fork shares its past with its parent, so it is no further seed of it.
        fork = run.parent if run.parent and run.parent.step is not None else None
        # A monitor file names the environment and nothing else, which is no config to go by.
        key = frozenset(config.items()), environment, stem * all(map(is_about_environment, config)), fork
        experiment = found.setdefault(key, _Experiment(config, [], set(), fork is not None))
        experiment.run_ids.append(run.id)
        experiment.stems.add(stem)
    return list(found.values())


def _names(experiments: Sequence[_Experiment]) -> list[str]:
    """The folder name less the seed, and where that does not tell groups apart, the settings that do."""
    namesakes = defaultdict(list)
    for experiment in experiments:
        namesakes[experiment.stem].append(experiment.config)
    namesakes[""] = [experiment.config for experiment in experiments]
    keys = {stem: _telling_keys(namesakes[stem]) for stem in {experiment.stem for experiment in experiments}}
    shared = _shared_folders([stem for experiment in experiments for stem in experiment.stems])
    names, uses = [], Counter[str]()
    for experiment in experiments:
        config = experiment.config
        settings = ", ".join(f"{key}={_short(config[key])}" for key in keys[experiment.stem] if key in config)
        plainly = " ".join(config[key] for key in _TELLING_KEYS if key in config) or min(experiment.stems)
        name = (f"{experiment.stem} {settings}".strip() or plainly).removeprefix(shared)
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} ({'fork ' * experiment.is_fork}{uses[name]})")
    return names


def _shared_folders(stems: Sequence[str]) -> str:
    """Such as "logs/", which says nothing where every name begins with it."""
    levels = zip(*(stem.split("/")[:-1] for stem in stems), strict=False)
    return "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _telling_keys(configs: Sequence[Mapping[str, str]]) -> list[str]:
    """A few keys that tell the configs apart, those that tell most first."""
    if len(configs) < 2:
        return []
    columns = {key: [config.get(key) for config in configs] for key in set().union(*configs)}
    differing = sorted((key for key in columns if len(set(columns[key])) > 1), key=lambda key: (len(key), key))
    chosen = [key for key in _TELLING_KEYS if key in differing][:2]

    def told_apart(*more: str) -> int:
        paint_gate.wait()
        return len(set(zip(*(columns[key] for key in (*chosen, *more)), strict=True)))

    while differing and len(chosen) < MOST_KEYS_IN_A_NAME and told_apart() < len(configs):
        best = max(differing, key=told_apart)
        if told_apart(best) == told_apart():
            break
        chosen.append(best)
    return chosen


def _short(text: str) -> str:
    return f"{float(text):.4g}" if re.fullmatch(r"-?\d\.\d{8,}(e-\d+)?", text) else text[:40]

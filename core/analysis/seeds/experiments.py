"""Which runs are seeds of one experiment.

Runs with the same settings are split further by their names, paths, code and times, on this evidence:

1. A name, a path or a version of the code that several seeds share.
2. A time, a job's id or a name's beginning that several seeds share, if the same seeds come again under another.
   Seeds that merely started in the same second stay with the rest.
3. Any name, path or version at all, where most runs have the same seed, and so cannot be seeds of one another.

Runs that still have one seed between them are reruns.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...base.progress import Progress
from ...runs import Run
from ...runs.system import training_series
from ...runs.tags import natural_key
from .code_versions import code_columns
from .config_fingerprint import environment_of, fingerprint_of, is_about_environment, without_environment
from .run_names import less_launch, less_own_numbers, less_seed, shared_folders, stamps_in, stems_of

FOLDER = "folder"
"""The key under which a run's place counts among its labels."""
CODE = "code"
_LOGGED_SETTINGS = ("train/learning_rate", "train/clip_range")
"""Of Stable-Baselines3."""
_WORD_END = re.compile(r"(?<=[^-_/, ])(?:[-_/, ]|$)")
_FILE_SUFFIX = re.compile(r"\.[a-z]\w*$")
_DAY = re.compile(r"20\d\d[-_]?\d\d[-_]?\d\d")
_MOST_WORDS = 24

Column = tuple[str, Sequence[str]]
"""A key, and a text for each run."""


@dataclass(frozen=True, eq=False)
class Seed:
    """A run, with what it is grouped by."""

    run: Run
    value: str | None
    environment: str
    settings: Mapping[str, str]
    labels: Mapping[str, str]
    stem: str
    """Of its place, the same for its fellows."""

    @property
    def has_config(self) -> bool:
        """A monitor file names the environment and nothing else, which is no config to go by."""
        return len(self.labels) > 1 or not all(map(is_about_environment, self.settings))

    @property
    def fork(self) -> Hashable:
        """A fork shares its past with its parent, so it is no further seed of it."""
        parent = self.run.parent
        return parent if parent and parent.step is not None else None


@dataclass
class Experiment:
    seeds: list[Seed]
    marks: Mapping[str, str] = field(default_factory=dict)
    """The names, paths, code and times that set it apart from others with its settings."""

    @property
    def reruns(self) -> list[tuple[str, ...]]:
        """The ids of runs that have one seed between them."""
        run_ids = defaultdict(list)
        for seed in self.seeds:
            if seed.value is not None:
                run_ids[seed.environment, seed.value].append(seed.run.id)
        return [tuple(same) for same in run_ids.values() if len(same) > 1]


def experiments_of(runs: Sequence[Run], across_environments: bool, progress: Progress) -> list[Experiment]:
    cohorts = defaultdict(list)
    for seed in _seeds_of(runs, across_environments, progress):
        environment = "" if across_environments else seed.environment
        place = None if seed.has_config else seed.stem
        cohorts[frozenset(seed.settings.items()), environment, place, seed.fork].append(seed)
    found = [experiment for cohort in cohorts.values() for experiment in _split(Experiment(cohort), progress)]
    _adopt_unsaved(found, across_environments, progress)
    return [experiment for experiment in found if experiment.seeds]


def _seeds_of(runs: Sequence[Run], across_environments: bool, progress: Progress) -> Iterator[Seed]:
    places = _less_shared_folders([_place_of(run) for run in runs])
    stems = stems_of(places, [fingerprint_of(run).seed for run in runs])
    for run, place, stem in zip(runs, places, stems, strict=True):
        progress.check()
        fingerprint, environment = fingerprint_of(run), environment_of(run)
        settings = fingerprint.settings
        labels = {key: text.replace("\\", "/") for key, text in fingerprint.labels.items()} | {FOLDER: place}
        if across_environments:
            settings = {key: text for key, text in settings.items() if not is_about_environment(key)}
            labels = {key: without_environment(text, environment) for key, text in labels.items()}
            stem = without_environment(stem, environment)
        yield Seed(run, fingerprint.seed, environment, settings, labels, stem)


def _place_of(run: Run) -> str:
    """Its path, whichever folder was opened. A tracker's run has a name of its own in place of its folder's."""
    name = run.name.removesuffix(f" ({run.id[:8]})").rpartition("/")[2]
    return f"{run.path.parent.as_posix()}/{name}"


def _less_shared_folders(paths: Sequence[str]) -> list[str]:
    shared = shared_folders(paths)
    return [path.removeprefix(shared) for path in paths]


def _split(experiment: Experiment, progress: Progress) -> list[Experiment]:
    done, waiting = [], [experiment]
    while waiting:
        progress.check()
        whole = waiting.pop()
        if not (column := _marking_column(whole.seeds, progress)):
            done.append(whole)
            continue
        parts = defaultdict(list)
        for seed, text in zip(whole.seeds, _less_shared_folders(column[1]), strict=True):
            parts[text].append(seed)
        waiting += [Experiment(part, {**whole.marks, column[0]: text}) for text, part in reversed(parts.items())]
    return done


def _marking_column(seeds: Sequence[Seed], progress: Progress) -> Column | None:
    """What tells these runs to be of several experiments, if anything does."""
    if len(seeds) < 2:
        return None
    for tag in () if seeds[0].has_config else _LOGGED_SETTINGS:
        logged = [f"{seed.run.series[tag].values[0]:.2g}" if seed.run.series.get(tag) else "" for seed in seeds]
        if len(set(logged) - {""}) > 1:
            return tag, logged
    keys = sorted({key for seed in seeds for key in seed.labels}, key=lambda key: (key == FOLDER, len(key), key))
    labels = [(key, [seed.labels.get(key, "") for seed in seeds]) for key in keys]
    labels = [(key, texts) for key, texts in labels if _varies(seeds, texts)]
    for key, texts in labels if seeds[0].has_config else ():
        for form in _names(key, texts, seeds):
            if _varies(seeds, form) and _shared(seeds, form):
                return key, form
    versions = [texts for texts in code_columns([seed.run for seed in seeds], progress) if _varies(seeds, texts)]
    for texts in versions:
        if _shared(seeds, texts):
            return CODE, texts
    if not _repeats(seeds):
        return None
    for key, launches in _launches(labels, seeds, progress):
        if batches := _batches(seeds, launches):
            return key, batches
    if Counter(seed.value for seed in seeds).most_common(1)[0][1] > len(seeds) / 2:
        for key, texts in labels:
            is_own = key == FOLDER or all(seed.run.path.name in text for seed, text in zip(seeds, texts, strict=True))
            plain = [text if _FILE_SUFFIX.search(text) else less_launch(text) for text in texts]
            names = stems_of(plain, [seed.value for seed in seeds]) if is_own else list(map(less_seed, plain))
            if _varies(seeds, names):
                return key, names
        if versions:
            return CODE, versions[0]
    return None


def _names(key: str, texts: Sequence[str], seeds: Sequence[Seed]) -> Iterator[Sequence[str]]:
    """A label as written, then less what belongs to one launch, then the folders that lead to it."""
    if key != FOLDER and not any(_identifies_launch(text, seed.run) for seed, text in zip(seeds, texts, strict=True)):
        yield texts
    values = [seed.value for seed in seeds]
    stems = less_own_numbers(stems_of(list(map(less_launch, texts)), values), values)
    yield stems
    paths = [stem.split("/") for stem in stems]
    for depth in range(1, max(map(len, paths))):
        yield ["/".join(path[: min(depth, len(path) - 1)]) for path in paths]


def _identifies_launch(text: str, run: Run) -> bool:
    """A day, or a time in a path or file name, is part of a dataset's name, unless the run's own path has it too."""
    own_path, is_file = f"{run.path}/{run.name}".replace("\\", "/"), "/" in text or _FILE_SUFFIX.search(text)
    return any(stamp in own_path or not (is_file or _DAY.fullmatch(stamp)) for stamp in stamps_in(text))


def _launches(labels: Sequence[Column], seeds: Sequence[Seed], progress: Progress) -> Iterator[Column]:
    stamps = [fingerprint_of(seed.run).stamps for seed in seeds]
    for key in sorted(set().union(*stamps)):
        yield key, [each.get(key, "") for each in stamps]
    for key, texts in labels:
        yield key, [" ".join(stamps_in(text)) for text in texts]
        for names in list(map(less_seed, texts)), [less_seed(less_launch(text)) for text in texts]:
            ends = [[match.start() for match in _WORD_END.finditer(name)] or [0] for name in names]
            for words in reversed(range(min(max(map(len, ends)), _MOST_WORDS))):
                progress.check()
                yield key, [name[: each[min(words, len(each) - 1)]] for name, each in zip(names, ends, strict=True)]


def _batches(seeds: Sequence[Seed], texts: Sequence[str]) -> list[str] | None:
    """Takes the texts in order, and begins a batch where a seed comes again. Each run gets its batch's first text."""
    if len(shared := _shared(seeds, texts)) < 2:
        return None
    members = defaultdict(set)
    for seed, text in zip(seeds, texts, strict=True):
        members[text].add((seed.environment, seed.value or seed.run.id))
    batches: list[list[str]] = []
    seen: set[tuple[str, str]] = set()
    for text in sorted(members, key=natural_key):
        if not batches or not seen.isdisjoint(members[text]):
            batches.append([])
            seen = set()
        batches[-1].append(text)
        seen |= members[text]
    first_of: dict[str, str] = {}
    first = next(batch[0] for batch in batches if not shared.isdisjoint(batch))
    for batch in batches:
        first = first if shared.isdisjoint(batch) else batch[0]  # a lone seed that came again is a rerun
        first_of |= dict.fromkeys(batch, first)
    names = [first_of[text] for text in texts]
    return names if _repeats(seeds, names) * 2 < _repeats(seeds) else None


def _varies(seeds: Sequence[Seed], texts: Sequence[str]) -> bool:
    """Within an environment: across them, a dataset or a folder may just follow the environment."""
    environments = [seed.environment for seed in seeds]
    return len(set(zip(environments, texts, strict=True))) > len(set(environments))


def _shared(seeds: Sequence[Seed], texts: Sequence[str]) -> set[str]:
    """Those that several seeds have."""
    distinct = {(seed.environment, text, seed.value or seed.run.id) for seed, text in zip(seeds, texts, strict=True)}
    return {text for (_, text), count in Counter(each[:2] for each in distinct).items() if count > 1}


def _repeats(seeds: Sequence[Seed], texts: Sequence[str] = ()) -> int:
    """How many runs have the seed of an earlier one with the same text."""
    pairs = zip(seeds, texts or [""] * len(seeds), strict=True)
    known = [(seed.environment, seed.value, text) for seed, text in pairs if seed.value is not None]
    return len(known) - len(set(known))


def _adopt_unsaved(experiments: Sequence[Experiment], across_environments: bool, progress: Progress) -> None:
    """Moves each run that ended before it saved its config to the experiment beside it, if only one can be meant.

    Stable-Baselines3 writes its settings only into a model's zip. RL Zoo writes some more at the start.
    """
    beside: dict[Hashable, dict[int, tuple[Experiment, Seed]]] = defaultdict(dict)
    beside_zips: dict[Hashable, dict[int, tuple[Experiment, Seed]]] = defaultdict(dict)
    uses = Counter(name for each in experiments for seed in each.seeds for name in set(seed.stem.split("/")))

    def place_of(seed: Seed) -> Hashable:
        """A name that no other run has is a generated one, as W&B's are. Without a config, it is all there is."""
        return tuple("*" if seed.has_config and uses[name] == 1 else name for name in seed.stem.split("/")), seed.fork

    for experiment in experiments:
        for seed in experiment.seeds:
            for index in [beside] * seed.has_config + [beside_zips] * (seed.has_config and _has_zip(seed.run)):
                index[place_of(seed)].setdefault(id(experiment), (experiment, seed))
    for experiment in experiments:
        for seed in [seed for seed in experiment.seeds if not (seed.has_config and _has_zip(seed.run))]:
            progress.check()
            others = (beside_zips if seed.has_config else beside)[place_of(seed)].values()
            hosts = [host for host, other in others if _may_be_part_of(seed, other, across_environments)]
            if len(hosts) > 1 and seed.value is not None:
                hosts = [host for host in hosts if seed.value not in (other.value for other in host.seeds)]
            if len(hosts) == 1 and hosts[0] is not experiment:
                experiment.seeds.remove(seed)
                hosts[0].seeds.append(seed)


def _may_be_part_of(seed: Seed, other: Seed, across_environments: bool) -> bool:
    """Whether nothing that it did write contradicts the other."""
    ours, theirs = training_series(seed.run), other.run.series
    return (
        seed.settings.items() <= other.settings.items()
        and (seed.stem == other.stem or seed.settings != other.settings)
        and (across_environments or seed.environment in ("", other.environment))
        and ours.keys() <= theirs.keys()
        and all(
            math.isclose(ours[tag].values[0], theirs[tag].values[0], rel_tol=0.01)
            for tag in _LOGGED_SETTINGS
            if tag in ours
        )
    )


def _has_zip(run: Run) -> bool:
    return any(checkpoint.library == "sb3" for checkpoint in run.checkpoints)

"""Names for runs that are opened together, of which no two are the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from .run import Run

MOST_ROOT_PARTS = 4


def with_distinct_names(runs: Iterable[Run]) -> list[Run]:
    """Runs that share a name get as much of their opened paths before it as tells them apart, or else their ids."""
    named = list(runs)
    namesakes = defaultdict(list)
    for place, run in enumerate(named):
        namesakes[run.name].append(place)
    for places in namesakes.values():
        if len(places) > 1:
            choices = ([_with_root(named[place], depth) for place in places] for depth in range(MOST_ROOT_PARTS + 1))
            for place, name in zip(places, max(choices, key=lambda names: len(set(names))), strict=True):
                named[place] = replace(named[place], name=name)
    uses = Counter(run.name for run in named)
    return [replace(run, name=f"{run.name} ({run.id[:8]})") if uses[run.name] > 1 else run for run in named]


def _with_root(run: Run, depth: int) -> str:
    parts = (run.path.parent if run.root.is_relative_to(run.path) else run.root).parts[1:]
    return "/".join([*parts[max(len(parts) - depth, 0) :], run.name])

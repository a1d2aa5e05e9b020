"""What a sweep is to train, worked out trial by trial. Nothing here touches the disk."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from random import Random
from typing import Any

from ...base.errors import InputError
from ...formats.rollscope.documents import plain
from ..algorithms.registry import select_algorithm, settings_of
from ..config.algorithm_config import AlgorithmConfig
from ..config.presets import make_config
from ..config.settings import as_typed
from ..config.task_kinds import find_kind
from ..jobs.recipes import whole_number
from .space import ValueRange, listed_values, read_range

MOST_TRIALS = 10_000
LONGEST_LABEL = 80
DRAWS_PER_SAMPLE = 20
"""Draws that repeat an earlier one are thrown back, and a small space runs out of new ones."""


@dataclass(frozen=True)
class PlannedTrial:
    name: str
    """Of its run folder, within the sweep's."""
    values: dict[str, Any]
    seed: int

    @cached_property
    def label(self) -> str:
        return "  ".join(f"{key}={as_typed(value)}" for key, value in self.values.items())


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    env: str
    algo: str
    settings: dict[str, Any]
    """All of them, so that a sweep goes on unchanged under a release with other presets."""
    trials: list[PlannedTrial]
    plugins: list[str] = field(default_factory=list)

    def settings_for(self, trial: PlannedTrial) -> dict[str, Any]:
        return self.settings | trial.values | {"seed": trial.seed}

    def one_per_setting(self) -> list[PlannedTrial]:
        return list({trial.label: trial for trial in self.trials}.values())

    def extends(self, earlier: "SweepPlan") -> bool:
        """Whether it has every trial of the other, and perhaps more."""
        own = {trial.name: self.settings_for(trial) for trial in self.trials}
        same_trials = all(own.get(trial.name) == earlier.settings_for(trial) for trial in earlier.trials)
        return (self.env, self.algo) == (earlier.env, earlier.algo) and same_trials


def make_plan(
    env: str,
    algo: str,
    settings: Mapping[str, object] | None = None,
    *,
    grid: Mapping[str, object] | None = None,
    random: Mapping[str, object] | None = None,
    samples: int = 10,
    seeds: int = 1,
    plugins: list[str] | None = None,
) -> SweepPlan:
    """Every point of the grid, times each random sample, times seeds that count up from the setting `seed`."""
    if not isinstance(env, str) or not env:
        raise InputError(f"a sweep needs the id of an environment, such as CartPole-v1, not {env!r}")
    plugins = select_algorithm(algo, plugins or [])
    base = make_config(algo, env, settings, find_kind(env, algo, settings or {}, plugins))
    grid, random = dict(grid or {}), dict(random or {})
    if twice := grid.keys() & random.keys():
        raise InputError(f"{min(twice)} cannot be both in the grid and drawn at random")
    if "seed" in random:
        raise InputError("seeds are not drawn at random: give their number, or list them in the grid")
    seeds, samples = whole_number("seeds", seeds, 1), whole_number("samples", samples, 1) if random else 1
    axes = {key: _distinct([_checked(base, key, each) for each in listed_values(key, grid[key])]) for key in grid}
    if "seed" in axes and seeds > 1:
        raise InputError("give either the number of seeds or a list of them in the grid, not both")
    if (count := math.prod(map(len, axes.values())) * samples * seeds) > MOST_TRIALS:
        raise InputError(f"that would be {count:,} trials, and a sweep takes at most {MOST_TRIALS:,}")
    seed_values = axes.pop("seed", range(base.seed, base.seed + seeds))
    _checked(base, "seed", seed_values[-1])
    draws = _draws(base, random, samples)
    points = [dict(zip(axes, values, strict=True)) | drawn for values in product(*axes.values()) for drawn in draws]
    # Seed by seed, so that every setting has a curve early.
    named = _by_stem(points)
    trials = [PlannedTrial(f"{stem}seed{seed}", point, seed) for seed in seed_values for stem, point in named]
    return SweepPlan(env=env, algo=algo, settings=base.to_dict(), trials=trials, plugins=plugins)


def _checked(base: AlgorithmConfig, key: str, value: object) -> Any:
    """The value as the run will hold it."""
    if setting := settings_of(base.algo).get(key):
        return plain(setting.parse(value))
    name, _, entry = key.partition(".")
    return getattr(base.changed({key: value}), name)[entry]


def _draws(base: AlgorithmConfig, given: Mapping[str, object], samples: int) -> list[dict[str, Any]]:
    ranges = {key: read_range(key, text) for key, text in given.items()}
    for key, each in ranges.items():
        for value in each.values:
            _checked(base, key, value)
    kinds = {key: settings_of(base.algo)[key.partition(".")[0]].kind for key in ranges}
    whole = {key: isinstance(ranges[key], ValueRange) and kinds[key] in ("int", "sizes") for key in ranges}
    generator, drawn = Random(base.seed), {}
    for _ in range(samples * DRAWS_PER_SAMPLE):
        point = {key: _checked(base, key, each.draw(generator, whole[key])) for key, each in ranges.items()}
        drawn[json.dumps(point)] = point
        if len(drawn) == samples:
            break
    return list(drawn.values())


def _distinct(values: list[Any]) -> list[Any]:
    return list({json.dumps(value): value for value in values}.values())


def _by_stem(points: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """Names that any file system takes. Where shortening or letter case would make two alike, all are numbered."""

    def stem(point: dict[str, Any]) -> str:
        texts = {key: re.sub(r"[^A-Za-z0-9.+-]+", "-", as_typed(value).strip("[]")) for key, value in point.items()}
        label = ",".join(f"{key}={text}" for key, text in texts.items())
        return re.sub(r"[^\w.,=+-]", "-", label, flags=re.ASCII)[:LONGEST_LABEL] + "_" * bool(label)

    stems = list(map(stem, points))
    if len({each.lower() for each in stems}) < len(stems):
        stems = [f"{number}_{each}" for number, each in enumerate(stems, 1)]
    return list(zip(stems, points, strict=True))

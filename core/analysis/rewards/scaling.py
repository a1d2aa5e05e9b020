"""Putting logged terms on the return's scale. A factor comes from the run's config, never from a fit."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Any

import numpy as np

from ...base.numbers import number_text
from ...runs import Floats
from ...runs.stack import ValueScale

EXACT = 1e-4
"""A remainder under this share of all terms is rounding."""
MOST_WEIGHTS_IN_EVERY_ORDER = 6

_WEIGHTED = "Multiplied by reward_weights"
_COST = re.compile(r"cost|penalt", re.IGNORECASE)
_NEAR_SUM, _NEAR_GROSS = 0.25, 0.05

Terms = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Scaled:
    terms: Terms
    notes: tuple[str, ...] = ()
    """What was done to the logged values."""
    is_per_episode: bool = False
    """Whether that is known, whatever the numbers say."""

    def changed(self, factors: Mapping[str, float], note: str) -> "Scaled":
        terms = {name: values * factors.get(name, 1) for name, values in self.terms.items()}
        return replace(self, terms=terms, notes=(*self.notes, note))

    def error(self, total: Floats) -> float:
        """The usual remainder, as a share of all terms' sizes."""
        return _typical(total - self._sum(), np.nansum(np.abs(list(self.terms.values())), axis=0))

    def fits(self, total: Floats) -> bool:
        """Whether terms and total are on one scale."""
        if self.is_per_episode:
            return bool(np.isfinite(total).any())
        size = np.maximum(np.abs(total), np.abs(self._sum()))
        return _typical(total - self._sum(), size) <= _NEAR_SUM or self.error(total) <= _NEAR_GROSS

    def _sum(self) -> Floats:
        return np.asarray(np.nansum(list(self.terms.values()), axis=0))


def scaled_terms(
    logged: Scaled, scale: ValueScale | None, hparams: Mapping[str, object], totals: Mapping[str, Floats]
) -> tuple[Scaled, str | None]:
    """The terms as they enter the return, and the tag among `totals` that they are on a scale with, if any."""
    if scale is ValueScale.PER_SECOND and (seconds := _number(hparams, "episode_length_s")):
        note = f"Logged per second, and multiplied by episode_length_s = {number_text(seconds)}."
        logged = replace(logged.changed(dict.fromkeys(logged.terms, seconds), note), is_per_episode=True)
    elif scale is ValueScale.PER_SECOND:
        return replace(logged, notes=("Per second, as logged: the run has no episode_length_s.",)), None
    # A stack's terms have their signs. A script may log a cost as a positive number.
    signed = [logged] if scale else list(_signings(logged))
    readings = [each for reading in signed for each in (reading, *_weighings(reading, hparams, totals))]
    fitting = [(each, tag) for each in readings for tag, total in totals.items() if each.fits(total)]
    if not fitting:
        return _noting_unused_weights(readings[0], hparams), None
    best, tag = min(fitting, key=lambda pair: max(pair[0].error(totals[pair[1]]), EXACT))
    best = _without_outsider(best, totals[tag])
    return best if best.error(totals[tag]) <= EXACT else _noting_unused_weights(best, hparams), tag


def _signings(logged: Scaled) -> Iterator[Scaled]:
    terms = logged.terms.items()
    if costs := [name for name, values in terms if _COST.search(name) and (values > 0).any() > (values < 0).any()]:
        yield logged.changed(
            dict.fromkeys(costs, -1), f"Logged as positive, and drawn as penalties: {', '.join(costs)}."
        )
    yield logged


def _weighings(logged: Scaled, hparams: Mapping[str, object], totals: Mapping[str, Floats]) -> Iterator[Scaled]:
    """What the config offers. The return decides whether it applies."""
    if step_s := _number(hparams, "ctrl_dt"):  # MuJoCo Playground
        yield logged.changed(dict.fromkeys(logged.terms, step_s), f"Multiplied by ctrl_dt = {number_text(step_s)}.")
    if len(weights := _weights(hparams)) == len(logged.terms):
        # The log does not say in which order the reward functions were given.
        orders: Iterable[tuple[float, ...]] = permutations(weights)
        if len(weights) > MOST_WEIGHTS_IN_EVERY_ORDER:
            orders = filter(None, (_exact_order(logged, weights, total) for total in totals.values()))
        for order in dict.fromkeys(orders):
            factors = dict(zip(logged.terms, order, strict=True))
            listed = ", ".join(f"{name} {number_text(weight)}" for name, weight in factors.items())
            yield logged.changed(factors, f"{_WEIGHTED}: {listed}.")


def _weights(hparams: Mapping[str, Any]) -> list[float]:
    """TRL's."""
    weights = _setting(hparams, "reward_weights")
    with suppress(ValueError, TypeError):
        return [float(weight) for weight in (json.loads(weights) if isinstance(weights, str) else weights)]
    return []


def _exact_order(logged: Scaled, weights: Sequence[float], total: Floats) -> tuple[float, ...] | None:
    """The order in which they give the total, if one is found. A fit only says where to begin swapping."""
    known = np.isfinite(total)
    terms = np.nan_to_num(np.transpose(list(logged.terms.values()))[known], posinf=0, neginf=0)
    order = np.sort(weights)[np.linalg.lstsq(terms, total[known], rcond=None)[0].argsort().argsort()]

    def gap() -> float:
        return float(np.abs(terms @ order - total[known]).sum())

    for pair in map(list, [*combinations(range(len(order)), 2)] * 2):
        before, order[pair] = gap(), order[pair[::-1]]
        if not gap() < before:
            order[pair] = order[pair[::-1]]
    return tuple(order.tolist()) if gap() <= EXACT * np.abs(terms * order).sum() else None


def _noting_unused_weights(scaled: Scaled, hparams: Mapping[str, Any]) -> Scaled:
    if set(_weights(hparams)) <= {1} or any(note.startswith(_WEIGHTED) for note in scaled.notes):
        return scaled
    note = "reward_weights are not applied, as the return does not show which term has which."
    return replace(scaled, notes=(*scaled.notes, note))


def _without_outsider(scaled: Scaled, total: Floats) -> Scaled:
    """An environment may report a term under two names, or a cost that is no part of its reward."""
    if scaled.error(total) > EXACT and len(scaled.terms) > 1:
        for name in reversed(list(scaled.terms)):
            rest = replace(scaled, terms={other: values for other, values in scaled.terms.items() if other != name})
            if rest.error(total) <= EXACT:
                return replace(rest, notes=(*rest.notes, f"{name} is left out, as the return does not include it."))
    return scaled


def _typical(difference: Floats, size: Floats) -> float:
    """Over all of training, so that a term that is seldom earned counts too."""
    known = np.isfinite(difference) & np.isfinite(size)
    gap, whole = float(np.abs(difference[known]).sum()), float(size[known].sum())
    return gap / whole if whole else 0.0 if known.any() and not gap else math.inf


def _setting(hparams: Mapping[str, object], name: str) -> Any:
    keys = [key for key in hparams if key.rpartition(".")[2] == name]
    return hparams[min(keys, key=len)] if keys else None


def _number(hparams: Mapping[str, object], name: str) -> float | None:
    with suppress(ValueError, TypeError):
        return number if 0 < (number := float(_setting(hparams, name))) < math.inf else None
    return None

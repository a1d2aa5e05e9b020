"""What a run's tags mean, by the entries of `stacks.py`."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from .run import Run
from .series import Series
from .stack import Family, Quantity, Stack, ValueScale
from .stacks import ANY_RUN, STACKS

T = TypeVar("T")

_SIGN_TAGS = frozenset(
    tag for stack in STACKS for sign in stack.signs for tag in ((sign,) if isinstance(sign, str) else sign)
)


class FamilyTags(NamedTuple):
    """The members of a family that one run has."""

    tags: dict[str, str]
    """By the term's or the cause's name."""
    scale: ValueScale


def recognised(tags: Collection[str], formats: Collection[str] = ()) -> list[Stack]:
    """There may be several, as where Rollscope's callback records a Stable-Baselines3 training."""
    return list(_recognised(_SIGN_TAGS.intersection(tags), tuple(formats)))


@lru_cache(maxsize=256)
def _recognised(tags: frozenset[str], formats: tuple[str, ...]) -> tuple[Stack, ...]:
    return tuple(
        stack
        for stack in STACKS
        if any(sign in tags if isinstance(sign, str) else tags.issuperset(sign) for sign in stack.signs)
        or any(name in formats for name in stack.formats)
    )


def stacks_of(run: Run) -> list[Stack]:
    return recognised(run.series, run.formats)


def in_stack_unit(series: Series, stack: Stack) -> Series:
    """With its own unit, where its steps count something else than the stack's other curves."""
    unit = _look_up(stack.step_units, series.tag)
    return series.in_unit(unit) if unit else series


def quantities_of(run: Run) -> dict[str, Quantity]:
    """By tag, for the tags whose meaning is known."""
    stacks = reversed(stacks_of(run))
    return {tag: quantity for stack in stacks for tag in run.series if (quantity := _look_up(stack.quantities, tag))}


def setting(run: Run, patterns: Iterable[str]) -> int | None:
    """The first hparam with such a key that is a count, or true."""
    for pattern in patterns:
        for key in filter(_regex(pattern).fullmatch, run.hparams) if "*" in pattern else (pattern,):
            value = run.hparams.get(key)
            if isinstance(value, int | float) and 1 <= value < 2**50 and value == int(value):
                return int(value)
    return None


def reward_terms(run: Run) -> FamilyTags | None:
    return _first_family(run, (family for stack in (*stacks_of(run), ANY_RUN) for family in stack.reward_terms))


def terminations(run: Run) -> FamilyTags | None:
    return _first_family(run, (family for stack in (*stacks_of(run), ANY_RUN) for family in stack.terminations))


def _first_family(run: Run, families: Iterable[Family]) -> FamilyTags | None:
    for family in families:
        matches = filter(None, map(_regex(family.pattern).fullmatch, run.series))
        tags = {match[1]: match[0] for match in matches if not any(_fits(match[0], it) for it in family.excluded)}
        if tags:
            return FamilyTags(tags, family.scale)
    return None


def _look_up(by_pattern: Mapping[str, T], tag: str) -> T | None:
    return next((value for pattern, value in by_pattern.items() if _fits(tag, pattern)), None)


def _fits(tag: str, pattern: str) -> bool:
    return _regex(pattern).fullmatch(tag) is not None


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, pattern.split("*"))), re.DOTALL)

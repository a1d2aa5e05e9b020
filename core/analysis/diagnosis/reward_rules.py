"""The doctor's rules for a reward that pays for the wrong thing. They are leads: no log says what was wanted."""

import re
from collections.abc import Iterator

import numpy as np

from ...base.errors import InputError
from ...base.numbers import rough_text
from ...runs.tags import is_spread_or_share
from ...runs.terms import term_tags
from ..rewards.breakdown import reward_breakdown
from .blocks import bounded, scatter, windows
from .findings import Fault, Symptom
from .trends import RunTrends, Trend

FEWEST_BLOCKS = 8
LOST_SHARE = 0.5
"""Of its best, by success or by the term that gives way."""
FALL_DEVIATIONS = 4.0
LEADING_SHARE = 0.65
SHARE_GAINED = 0.2
TERM_GROWTH = 1.2
_SUCCESS = re.compile(r"success|(?<![a-z])(win_rate|battle_won)", re.IGNORECASE)
_NO_RATE = re.compile(r"line_search|reward|step|time|length|unsuccess|[/_](max|min|count)$", re.IGNORECASE)
_SURVIVAL = re.compile(r"alive|surviv|healthy", re.IGNORECASE)


def success_falls(trends: RunTrends) -> Iterator[Symptom]:
    if not (returns := trends.returns):
        return
    for tag in filter(_SUCCESS.search, trends.run.series):
        is_rate = not (_NO_RATE.search(tag) or is_spread_or_share(tag.replace("ratio", "").replace("frac", "")))
        success = Trend.of(trends.run, tag) if is_rate else None
        if not success or success.unit != returns.unit or len(success.blocks) < FEWEST_BLOCKS:
            continue
        peak = int(success.level.argmax())
        best, step = float(success.level[peak]), float(success.blocks.steps[peak])
        if best - success.late <= max(LOST_SHARE * best, FALL_DEVIATIONS * success.noise, 0.1):
            continue
        before = returns.level_at(step)
        if returns.late >= before - max(0.05 * abs(before), 2 * returns.noise):
            at = peak + int(np.argmax(success.level[peak:] < best - 0.25 * (best - success.late)))
            evidence = (
                f"{tag} fell from {rough_text(best, 2)} to {rough_text(success.late, 2)}, while the return went from "
                f"{rough_text(before)} to {rough_text(returns.late)}"
            )
            yield success.symptom(Fault.SUCCESS_FALLS, success.blocks.steps[at], evidence, returns)


def reward_term_takeover(trends: RunTrends) -> Iterator[Symptom]:
    """The task's term also takes over in a sound run, but then no other reward is given up for it."""
    if not (found := term_tags(trends.run)):
        return
    try:
        breakdown = reward_breakdown(trends.run, bins=30)
    except InputError:
        return
    names, table = list(breakdown.terms), np.array(list(breakdown.terms.values()))
    known = np.isfinite(table).all(axis=0)
    if len(names) < 2 or known.sum() < FEWEST_BLOCKS:
        return
    steps, means = breakdown.steps[known], bounded(table[:, known])
    terms = np.array([np.median(windows(row, 3), axis=1) for row in means])
    shares = abs(terms) / np.maximum(abs(terms).sum(axis=0), 1e-300)
    last = slice(-max(len(steps) // 6, 1), None)
    late, late_shares = terms[:, last].mean(axis=1), shares[:, last].mean(axis=1)
    leader = int(late_shares.argmax())
    for other, name in enumerate(names):
        peak = int(terms[other].argmax())
        best, before = terms[other, peak], terms[leader, peak]
        # A task that is done sooner earns less for staying alive.
        gave_way = other != leader and not _SURVIVAL.search(name) and best > 0 and shares[other, peak] >= SHARE_GAINED
        has_fallen = best - late[other] > max(LOST_SHARE * best, FALL_DEVIATIONS * scatter(means[other]))
        leads = late_shares[leader] >= max(LEADING_SHARE, shares[leader, peak] + SHARE_GAINED)
        if gave_way and has_fallen and leads and abs(late[leader]) >= TERM_GROWTH * abs(before):
            at = peak + int(np.argmax(terms[other, peak:] < best - 0.25 * (best - late[other])))
            evidence = (
                f"{names[leader]} grew from {shares[leader, peak]:.0%} to {late_shares[leader]:.0%} of the reward, "
                f"while {name} fell from {rough_text(best)} to {rough_text(late[other])}"
            )
            tags = found.tags[names[leader]], found.tags[name]
            yield Symptom(Fault.REWARD_TERM_TAKEOVER, float(steps[at]), breakdown.step_unit, evidence, tags)

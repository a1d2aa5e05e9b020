"""Which episode a point of a curve is."""

import numpy as np
from numpy.typing import NDArray

from ..analysis.curves.axes import axis_steps
from ..runs import Floats, Ints, KeptEpisode, Run
from ..runs.stack import EpisodeTags
from ..runs.stacks import STACKS
from .table import LENGTH, RETURN, STEP, Episodes

PER_EPISODE_TAGS = tuple(stack.episodes for stack in STACKS if stack.episodes)


def has_point_per_episode(tag: str) -> bool:
    return _tags_with(tag) is not None


def row_of_point(run: Run, episodes: Episodes, tag: str, position: int) -> int | None:
    """The row of the episode that `run.series[tag]` has at this position. None where that cannot be told for sure."""
    series, tags = run.series[tag], _tags_with(tag)
    if tags is None:
        return None
    own = {tags.return_tag: episodes.columns[RETURN], tags.length_tag: episodes.columns[LENGTH]}
    column = own.get(tag, episodes.counters.get(tag.removeprefix(tags.prefix)))
    if column is None:
        return None
    steps, superseded, value = axis_steps(run, series), series.superseded, series.values[position]
    # Several may end at one step, even with one value. Both logs then have them in the same order.
    twins = np.flatnonzero(steps[:position] == steps[position])
    twins = twins[(superseded[twins] == superseded[position]) & same_numbers(series.values[twins], value)]
    rows = np.flatnonzero((episodes.columns[STEP] == steps[position]) & (episodes.superseded == superseded[position]))
    rows = rows[same_numbers(column[rows], value) & (rows < episodes.logged)]
    return int(rows[len(twins)]) if len(twins) < len(rows) else None


def value_on_curve(kept: KeptEpisode, tag: str) -> float | None:
    """Its point's value, if `tag` has the return or the length of each episode."""
    tags = _tags_with(tag)
    return {tags.return_tag: kept.episode_return, tags.length_tag: kept.length}.get(tag) if tags else None


def same_numbers(first: Floats, second: Floats | float) -> NDArray[np.bool_]:
    """As far as a log can say, which adds up in float32 or rounds to six places."""
    return np.isclose(first, second, rtol=1e-5, atol=1e-5, equal_nan=True)


def paired(keys: Floats, others: Floats) -> Ints:
    """For each row of `keys`, the position of its equal in `others`, or -1. Rows that repeat pair up in order."""
    both = np.concatenate([keys, others])
    codes = np.zeros(len(both), np.int64)
    for column in both.T:
        distinct, inverse = np.unique(column, return_inverse=True)
        codes = codes * len(distinct) + inverse
    own, theirs = codes[: len(keys)], codes[len(keys) :]
    own_order, order = np.argsort(own, kind="stable"), np.argsort(theirs, kind="stable")
    own, theirs = own[own_order], theirs[order]
    at = theirs.searchsorted(own) + np.arange(len(own)) - own.searchsorted(own)
    found = at < theirs.searchsorted(own, "right")
    positions = np.full(len(keys), -1, np.int64)
    positions[own_order[found]] = order[at[found]]
    return positions


def _tags_with(tag: str) -> EpisodeTags | None:
    named = (tags for tags in PER_EPISODE_TAGS if tag in (tags.return_tag, tags.length_tag))
    return next(named, None) or next(
        (tags for tags in PER_EPISODE_TAGS if tags.prefix and tag.startswith(tags.prefix)), None
    )

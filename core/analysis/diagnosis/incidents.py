"""Collapses, spikes, first NaNs and stalls on a run's return. benchmarks/false_alarms.py measures the thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ...base.numbers import rough_text
from ...runs import Floats, Run
from ...runs.system import training_series
from ...runs.tags import is_evaluation, return_rank, return_tag
from ..curves.axes import axis_steps, step_axis_unit
from ..curves.builder import Curve, as_logged
from .blocks import Blocks, bounded, scatter, windows

MOST_BLOCKS = 100
FINER_BLOCKS = 300, 900, 2_700, 8_100
"""A dip that spanned many blocks while the run was young is lost within one of them once the run is long."""
FEWEST_BLOCKS = 8
MOST_SPARSE_POINTS = 2_000
COLLAPSE_SHARE = 0.45
"""Of all that the run had gained."""
COLLAPSE_DEVIATIONS = 5.0
SPIKE_NEIGHBOURS = 30
SPIKE_SPREADS = 3.0
MOST_SPIKES = 5
"""More than this are the run's nature, as with a rare reward."""
STALL_SHARE = 0.55
"""Of the run's length."""
FEWEST_STALL_BLOCKS = 30


class IncidentKind(StrEnum):
    COLLAPSE = "Collapse"
    SPIKE = "Spike"
    NAN = "First NaN"
    STALL = "Stall"


@dataclass(frozen=True)
class Incident:
    kind: IncidentKind
    start: float
    end: float
    """For a collapse, where the fall reaches its bottom. Steps are in the curve's unit."""
    text: str


def is_watched(run: Run, tag: str) -> bool:
    """The run's main return, and that of its evaluations."""
    return bool(run.series.get(tag)) and bool((is_evaluation(tag) and return_rank(tag)) or tag == return_tag(run))


def find_incidents(run: Run, tag: str) -> list[Incident]:
    curve = as_logged(run, run.series[tag])
    found = [*incidents_in(curve.steps, curve.raw.y), *_first_nan(run, curve)]
    return sorted(found, key=lambda incident: incident.start)


def incidents_in(steps: Floats, values: Floats) -> list[Incident]:
    """Of finite values in order of step."""
    if len(values) < FEWEST_BLOCKS:
        return []
    values = bounded(values)
    blocks = Blocks.of(steps, values, MOST_BLOCKS)
    if len(blocks) < FEWEST_BLOCKS:
        return []
    level = _running_median(blocks, 5 if len(blocks) >= 60 else 3 if len(blocks) >= 25 else 1)
    collapses = list(_collapses(blocks, level, _noise(blocks), steps, values))
    spikes = [spike for spike in _spikes(blocks, level, steps, values) if not _overlaps(spike, collapses)]
    for finer, width in _finer_views(blocks, steps, values):
        # The wider median cuts off lucky peaks, from which any return to normal would be a fall.
        detail = np.minimum(_running_median(finer, width), _running_median(finer, 2 * width + 3))
        # A long dip is itself most of the wandering that the median sees.
        noise = max(_noise(finer, quantile=0.25), _jitter(finer))
        dips = _collapses(finer, detail, noise, steps, values)
        collapses += [dip for dip in dips if not _overlaps(dip, collapses + spikes)]
    collapses += [dip for dip in _isolated_dips(steps, values) if not _overlaps(dip, collapses + spikes)]
    stalls = [] if collapses else _stall(blocks, level, float(steps[-1]))
    return [*collapses, *(spikes if len(spikes) <= MOST_SPIKES else []), *stalls]


def _running_median(blocks: Blocks, width: int) -> Floats:
    return np.median(windows(blocks.means, width), axis=1)


def _overlaps(incident: Incident, others: list[Incident]) -> bool:
    return any(other.start <= incident.end and incident.start <= other.end for other in others)


def _finer_views(blocks: Blocks, steps: Floats, values: Floats) -> Iterator[tuple[Blocks, int]]:
    """Ever shorter blocks, with the width of the median over them. A short curve ends with its bare points."""
    for most in FINER_BLOCKS:
        if len(blocks) == len(values):
            break
        blocks = Blocks.of(steps, values, most)
        yield blocks, 5
    if len(blocks) == len(values):
        yield blocks, 3
    if len(values) <= MOST_BLOCKS:
        yield blocks, 1


def _jitter(blocks: Blocks) -> float:
    """Unlike `_noise`, this counts rare jumps, as of games now and then lost. A dip's own two edges are left out."""
    jumps = np.sort(np.diff(blocks.means) ** 2)[:-2]
    return float(np.sqrt(jumps.mean() / 2))


def _noise(blocks: Blocks, quantile: float = 0.5) -> float:
    """A logged running mean wanders more than its neighbouring points differ."""
    return max(scatter(blocks.means, len(blocks) // parts or 1, quantile) for parts in (MOST_BLOCKS, 20, 10))


def _collapses(blocks: Blocks, level: Floats, noise: float, steps: Floats, values: Floats) -> Iterator[Incident]:
    """A fall from the best level so far that gives up much of the gain and is far beyond the curve's own noise."""
    noise *= 1 + 6 / len(blocks)  # few blocks tell it poorly
    peak, at, lowest_yet = 0, 1, np.minimum.accumulate(level)
    least_fall = 0.25 * np.ptp(level)
    if (np.maximum.accumulate(level) - level).max() < least_fall:
        return
    while at < len(level):
        if level[at] >= level[peak]:
            peak = at
        top, fall = level[peak], level[peak] - level[at]
        # A return that loses nearly all its size needs less evidence: its noise was that of the good times.
        deviations = COLLAPSE_DEVIATIONS * (0.6 if 0 < level[at] < 0.2 * top else 1)
        if fall > max(COLLAPSE_SHARE * (top - lowest_yet[at]), deviations * noise, 0.02 * abs(top)):
            back_up = np.flatnonzero(level[at:] > top - fall / 2)
            over = at + int(back_up[0]) if len(back_up) else len(level)
            low = level[at:over].min()
            start = peak + int(np.flatnonzero(level[peak:at] >= top - 0.2 * (top - low))[-1])
            end = at + int(np.argmax(level[at:over] <= low + 0.1 * (top - low)))
            before, after = values[blocks.points(start - 4, start)], values[blocks.points(end, min(end + 4, over - 1))]
            if _differ(before, after) and top - low >= least_fall:
                yield _collapse(top, low, steps[blocks.edges[start + 1] - 1], blocks.steps[end])
                peak = at = over
        at += 1


def _isolated_dips(steps: Floats, values: Floats) -> Iterator[Incident]:
    """Falls straight from a peak, as of an evaluation, that only the calm after them shows to be no noise."""
    if len(values) > MOST_SPARSE_POINTS:
        return
    best, lowest = np.maximum.accumulate(values), np.minimum.accumulate(values)
    least_fall = np.maximum(COLLAPSE_SHARE * (best - lowest), 0.25 * np.ptp(values))
    near_best = values >= best - 0.2 * least_fall
    for at in np.flatnonzero(near_best[:-1] & (values[1:] < (best - least_fall)[1:])):
        top, low = values[at], values[at + 1]
        back = at + 1 + int(np.argmax(values[at + 1 :] >= top - 0.2 * (top - low)))
        calm = values[back:]
        is_calm = len(calm) >= max(FEWEST_BLOCKS, len(values) / 2) and np.ptp(calm) < (top - low) / 3
        # Where games are won or lost, a loss is no dip: that very value is common.
        if back > at + 1 and is_calm and low not in values[:at]:
            yield _collapse(top, low, steps[at], steps[at + 1])


def _collapse(top: float, low: float, start: float, end: float) -> Incident:
    text = f"fell from about {rough_text(top)} to {rough_text(low)} between steps {start:,.0f} and {end:,.0f}"
    return Incident(IncidentKind.COLLAPSE, float(start), float(end), text)


def _differ(before: Floats, after: Floats) -> bool:
    """Noise often grows with the return, so the points on either side have a say too."""
    error = np.sqrt(before.var() / len(before) + after.var() / len(after))
    return bool(before.mean() - after.mean() > 4 * error)


def _spikes(blocks: Blocks, level: Floats, steps: Floats, values: Floats) -> Iterator[Incident]:
    """A point or two, further from all their neighbours than those are from each other."""
    places, reach = blocks.extremes(values), np.arange(-SPIKE_NEIGHBOURS, SPIKE_NEIGHBOURS)
    near = places[:, None] + reach[abs(reach) > 2]
    exists, neighbours = (near >= 0) & (near < len(values)), values.take(near, mode="clip")
    low, high = neighbours.min(1, where=exists, initial=np.inf), neighbours.max(1, where=exists, initial=-np.inf)
    beyond = np.maximum(values[places] - high, low - values[places])
    least = np.maximum(np.maximum(SPIKE_SPREADS * (high - low), 1e-6 * abs(high)), 0.6 * np.ptp(level))
    surrounded = (places >= 5) & (places < len(values) - 5) & (exists.sum(1) >= 15)
    done = -1
    for row in np.flatnonzero(surrounded & (beyond > least)):
        # Where games are won or lost, a lone loss is no spike: that very value is common.
        if (at := places[row]) > done and _is_rare(values, at):
            done, step, usual = at + 2, float(steps[at]), np.median(neighbours[row, exists[row]])
            text = f"{rough_text(values[at])} at step {step:,.0f}, among values of about {rough_text(usual)}"
            yield Incident(IncidentKind.SPIKE, step, step, text)


def _is_rare(values: Floats, at: int) -> bool:
    sample = values[:: len(values) // 10_000 + 1]
    return bool(np.count_nonzero(sample == values[at]) <= max(2, 0.1 * len(sample)))


def _stall(blocks: Blocks, level: Floats, last_step: float) -> list[Incident]:
    """The longest span that stays within a narrow band and shows no trend, if that is most of the run."""
    if len(blocks) < FEWEST_STALL_BLOCKS:
        return []
    calm, noise, whole = windows(level, 5).mean(axis=1), _noise(blocks), np.ptp(level)
    band, ends = max(0.06 * whole, 2.5 * noise), np.append(blocks.steps[1:], last_step)
    firsts = np.arange(len(calm))
    onwards = calm[np.maximum.outer(firsts, firsts)]  # row i stands still up to block i
    spreads = np.maximum.accumulate(onwards, axis=1) - np.minimum.accumulate(onwards, axis=1)
    lasts = (spreads <= band).sum(axis=1) - 1
    length, first, last = max(zip(ends[lasts] - blocks.steps, firsts, lasts, strict=True))
    if length < STALL_SHARE * (last_step - blocks.steps[0]) or last - first < FEWEST_BLOCKS:
        return []
    # A slow learner also stays within the band for long. Its halves differ, or the run goes on rising around it.
    early, late = np.array_split(level[first : last + 1], 2)
    error = 2 * noise / (last - first) ** 0.5
    if late.mean() - early.mean() > max(0.03 * whole, 1.5 * error) or (noise > 0.15 * whole and len(blocks) < 60):
        return []
    start, end = float(blocks.steps[first]), float(ends[last])
    text = f"no gain from step {start:,.0f} to {end:,.0f}, at about {rough_text(late.mean())}"
    settled = last == len(calm) - 1 and late.mean() - calm[0] > band
    return [Incident(IncidentKind.STALL, start, end, text + ". It may simply have converged" * bool(settled))]


def _first_nan(run: Run, curve: Curve) -> list[Incident]:
    """Of the return, or of a series that ends that way. Many loggers write NaN for "nothing to report yet"."""
    found = []
    for series in training_series(run).values():
        own = series.tag == curve.series.tag
        if not len(series) or not (own or not np.isfinite(series.values[-1])):
            continue
        current = series.current_positions()
        finite = np.isfinite(series.values[current])
        onsets = np.flatnonzero(finite[:-1] & ~finite[1:]) + 1
        # A series that comes and goes, such as a rare evaluation, has gaps and no fault.
        broke = 0 < len(onsets) <= 2 if own else len(onsets) == 1 and finite.sum() > 1 and not finite[-1]
        if broke and step_axis_unit(run, series) == curve.unit:
            first = current[onsets[0]]
            step, value = float(axis_steps(run, series)[first]), series.values[first]
            found.append(Incident(IncidentKind.NAN, step, step, f"{series.tag} became {value} at step {step:,.0f}"))
    return sorted(found, key=lambda incident: incident.start)[:1]

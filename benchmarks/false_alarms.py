"""Measures how often a mark or a change point is raised where nothing happened, and how often what did is found.

    python benchmarks/false_alarms.py [--runs 100]

Healthy runs are made up, so that the truth is known: they learn, early or late, under five kinds of noise and at four
lengths. The same runs then get a planted collapse, spike or stall. Change points are sought in series that only drift.
"""

import argparse
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from rollscope.core.analysis.diagnosis.change_points import StepSelection, what_moved_first
from rollscope.core.analysis.diagnosis.incidents import IncidentKind, incidents_in
from rollscope.core.runs import Run, Series

LENGTHS = 40, 200, 2_000, 20_000
OTHER_SERIES = 20


def wandering(rng, count, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=count + 500))[500:]


NOISES = {
    "even": lambda rng, level: level + rng.normal(0, rng.uniform(0.02, 0.15), len(level)),
    "growing with the return": lambda rng, level: (level + 0.05) * rng.gamma(16, 1 / 16, len(level)),
    "heavy-tailed": lambda rng, level: level + 0.05 * rng.standard_t(4, len(level)),
    "running mean": lambda rng, level: level + 0.05 * wandering(rng, len(level), 1 - min(30 / len(level), 0.5)),
    "won or lost": lambda rng, level: (rng.random(len(level)) < 0.05 + 0.85 * level).astype(float),
}


def learning(rng, count, fast=False):
    """From about 0 towards 1, and still gaining half way through."""
    time = np.linspace(0, 1, count)
    if fast:
        return 1 - np.exp(-12 * time)
    if rng.random() < 0.5:
        return 1 - np.exp(-rng.uniform(1.5, 4) * time)
    return 1 / (1 + np.exp(-rng.uniform(6, 14) * (time - rng.uniform(0.35, 0.55))))


def kinds(values, near=None):
    found = incidents_in(np.linspace(0, 1e6, len(values)), values)
    return {each.kind for each in found if near is None or each.start - 1e5 <= near * 1e6 <= each.end + 1e5}


def measure_marks(runs):
    print(f"{'noise':24} {'points':>7}  false collapse, spike, stall    found collapse, spike, stall")
    totals = Counter()
    for (name, noisy), count in product(NOISES.items(), LENGTHS):
        rng, tally = np.random.default_rng(count), Counter()
        for _ in range(runs):
            tally.update(("false", kind) for kind in kinds(noisy(rng, learning(rng, count))))
            when = rng.uniform(0.6, 0.85)
            fallen = learning(rng, count) * np.interp(np.linspace(0, 1, count), [when, when + 0.04], [1, 0.15])
            spiked = noisy(rng, learning(rng, count))
            spiked[int(when * count)] -= 5
            planted = fallen, spiked, learning(rng, count, fast=True)
            for kind, values in zip(
                (IncidentKind.COLLAPSE, IncidentKind.SPIKE, IncidentKind.STALL), planted, strict=True
            ):
                tally["found", kind] += kind in kinds(
                    values if kind is IncidentKind.SPIKE else noisy(rng, values), when
                )
        totals += tally
        print(f"{name:24} {count:7,}", shares(tally, runs))
    print(f"{'all':32}", shares(totals, runs * len(NOISES) * len(LENGTHS)))


def measure_recovered_dips(runs):
    """A dip early in a run, which then goes on for ten times as long."""
    for count in LENGTHS[1:]:
        rng, time, live, kept = np.random.default_rng(count), np.linspace(0, 1, count), 0, 0
        for noisy, _ in product(NOISES.values(), range(runs)):
            when = rng.uniform(0.07, 0.1)
            dip = np.interp(time, when + np.array([0, 0.002, 0.014, 0.016]), [1, 0.3, 0.3, 1])
            values = noisy(rng, (1 - np.exp(-60 * time)) * dip)
            if IncidentKind.COLLAPSE in kinds(values[time < when + 0.014]):
                live += 1
                kept += IncidentKind.COLLAPSE in kinds(values, when)
        print(f"{count:7,} points: of {live} dips flagged while they lasted, {kept / live:.0%} still are at the end")


def shares(tally, runs):
    cells = product(("false", "found"), (IncidentKind.COLLAPSE, IncidentKind.SPIKE, IncidentKind.STALL))
    return " ".join(f"{tally[cell] / runs:9.1%}" for cell in cells)


def measure_leads(runs):
    for count in LENGTHS:
        rng, time = np.random.default_rng(count), np.linspace(0, 1, count)
        false = first = 0
        for _ in range(runs):
            curves = {}
            for number in range(OTHER_SERIES + 2):
                memory = rng.choice([0, 1 - min(60 / count, 0.5)])
                curves[f"other{number}"] = rng.normal() * learning(rng, count) + 0.05 * wandering(rng, count, memory)
            curves["cause"] = curves.pop("other0") + 1.0 * (time > 0.63)
            curves["effect"] = curves.pop("other1") + 5.0 * (time > 0.72)
            series = {tag: Series.of(tag, time * 1e6, values) for tag, values in curves.items()}
            run = Run("run", "run", Path(), Path(), series=series)
            tags = [point.tag for point in what_moved_first(run, StepSelection("run", "", 6e5, 8e5, None)).points]
            false += sum(tag.startswith("other") for tag in tags)
            first += tags[:1] == ["cause"]
        print(
            f"{count:7,} points: {false / runs / OTHER_SERIES:.1%} of drifting series are listed as change points; "
            f"the planted cause is first in {first / runs:.0%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100, help="for each kind of noise and length")
    runs = parser.parse_args().runs
    measure_marks(runs)
    measure_recovered_dips(runs)
    measure_leads(runs)

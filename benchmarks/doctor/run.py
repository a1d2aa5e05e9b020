"""Measures the doctor on real trainings, sound and sabotaged, and how often its remedy beats an unchanged control.

    python benchmarks/doctor/run.py FOLDER [--set tuning] [--seed SEED] [--only PATTERN] [--fixes SEED...]

The thresholds were chosen on the set "tuning". The set "held-out" has other environments, but its own seed has since
been looked at: measure a change with a --seed that nobody has. Runs that FOLDER already holds are not trained again.
"""

import argparse
import re
import time
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from cases import SETS, SOUND
from sabotage import make
from training import train

import rollscope as rs
from rollscope.core.analysis.diagnosis.fix_result import judge_fix

A_DAY_S = 86_400


def findings_of(case, folder):
    """As on the next day, so that a run which crashed has gone silent."""
    if not folder.exists():
        train(case, folder)
    (run,) = rs.load(folder, cache=False)
    return rs.diagnose(run, time.time() + A_DAY_S)


def tried(case, finding, folder):
    if folder.exists():
        return judge_fix(finding, *(rs.load(folder / name, cache=False)[0] for name in ("fix", "control")))
    env = partial(make, task=case.task, **case.env) if case.library == "sb3" else None
    with warnings.catch_warnings(action="ignore"):
        return rs.try_fix(finding, folder, env=env, trust=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--fixes", type=int, nargs="*", default=[], metavar="SEED", help="try the remedies of these")
    parser.add_argument("--seed", type=int, help="in place of the set's own")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the cases in whose names this is found")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    tallies = defaultdict(Counter)
    cases = (case if arguments.seed is None else replace(case, seed=arguments.seed) for case in SETS[arguments.set])
    for case in {case.name: case for case in cases if re.search(arguments.only, case.name)}.values():
        findings = findings_of(case, arguments.folder / arguments.set / case.name)
        names = [str(finding.name) for finding in findings]
        is_right = not names if case.fault == SOUND else names[:1] == [case.fault]
        counted = ["runs", *["right"] * is_right, *["named at all"] * (case.fault in names)]
        if not is_right:
            print(f"{case.name}: {', '.join(names) or 'nothing found'}", flush=True)
        if case.fault != SOUND and case.seed in arguments.fixes and findings and findings[0].changes:
            result = tried(case, findings[0], arguments.folder / f"{arguments.set}-fixes" / case.name)
            print(f"{case.name}: {result.text}", flush=True)
            counted += ["tried", str(result.verdict), *["fault gone"] * result.fault_is_gone]
        for row in case.fault, f"{'sound' if case.fault == SOUND else 'broken'}, {case.library}":
            tallies[row].update(counted)
    columns = "runs", "right", "named at all", "tried", "helped", "unclear", "worse", "fault gone"
    print(f"{'':22}", *(f"{column:>12}" for column in columns))
    for row in sorted(tallies, key=lambda row: ("," in row, row)):
        print(f"{row:22}", *(f"{tallies[row][column]:12}" for column in columns))


if __name__ == "__main__":
    main()

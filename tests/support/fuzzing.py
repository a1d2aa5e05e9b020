"""Feeds a parser seeded cases, under caps on memory and time. Run as a module, it prints what came of them as JSON.

A case depends only on its parser and its number, so `FOLDER PARSER FIRST COUNT` repeats any of them.
"""

import json
import logging
import os
import random
import resource
import shutil
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from support.fuzz_targets import TARGETS

MEMORY_CAP_BYTES = 500 << 20
CASE_CAP_S = 5
"""Of processor time, so that waiting on a loaded machine does not count."""
CURRENT_CASE = "current case"
"""A file that tells which case ended the process, should one."""


class Hang(BaseException):
    pass


class Surprises(logging.Handler):
    """The library shows any exception of a reader as a problem. It logs those that no reader meant to raise."""

    def __init__(self):
        super().__init__()
        self.errors = []

    def emit(self, record):
        self.errors += record.exc_info[1:2] if record.exc_info else []


def hang(*_):
    raise Hang


def run_case(target, chance, folder, surprises):
    """Native code that never returns meets the system's limit on processor time instead."""
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10 * CASE_CAP_S, resource.RLIM_INFINITY))
    signal.setitimer(signal.ITIMER_PROF, CASE_CAP_S)
    try:
        return target(chance, folder)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        if errors := surprises.errors:
            surprises.errors = []
            raise errors[0]


def fuzz(root, name, numbers, surprises):
    target, folder, outcomes, faults, slowest = TARGETS[name](root / "seeds"), root / "case", Counter(), {}, 0
    with (root / CURRENT_CASE).open("wb", buffering=0) as current:
        for number in numbers:
            os.pwrite(current.fileno(), f"{name} {number}".ljust(40).encode(), 0)
            shutil.rmtree(folder, ignore_errors=True)
            began = time.process_time()
            try:
                outcomes[run_case(target, random.Random(f"{name} {number}"), folder, surprises)] += 1
            except (Exception, Hang) as error:
                last = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
                faults.setdefault(kind, f"case {number}: {traceback.format_exc()[-1500:]}")
                outcomes["fault"] += 1
            slowest = max(slowest, time.process_time() - began)
    return {"outcomes": outcomes, "faults": faults, "slowest_s": round(slowest, 2)}


def main(folder, *plan):
    surprises, log = Surprises(), logging.getLogger("rollscope")
    log.addHandler(surprises)
    log.setLevel(logging.INFO)
    warnings.simplefilter("error", RuntimeWarning)
    signal.signal(signal.SIGPROF, hang)
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + MEMORY_CAP_BYTES,) * 2)
    ranges = {
        name: range(int(first), int(first) + int(count)) for name, first, count in zip(*[iter(plan)] * 3, strict=True)
    }
    print(json.dumps({name: fuzz(Path(folder), name, numbers, surprises) for name, numbers in ranges.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""3,000 runs in seed groups: what the window costs beside `inspect`, and its longest pause."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from logs.events import write_runs
from logs.points import make_finished
from measuring import Row, in_turns, ratios
from opening import against, compile_modules
from windows import inspected, visit

GROUPS, SEEDS, STEPS = 300, 10, 200


def write_sweep(folder, groups):
    write_runs(folder, groups * SEEDS, STEPS)
    for number in range(groups * SEEDS):
        group, seed = divmod(number, SEEDS)
        config = {"env_id": "Hopper-v4", "lr": (group // 10 + 1) / 1e4, "batch_size": 2 ** (group % 10), "seed": seed}
        (folder / f"run{number}/config.json").write_text(json.dumps(config))
    make_finished(folder)


@contextmanager
def sharing_one_core():
    """With a busy process. Where a process cannot be tied to a core, that one merely runs too."""
    if cores := hasattr(os, "sched_getaffinity") and os.sched_getaffinity(0):
        os.sched_setaffinity(0, [min(cores)])
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            yield
        finally:
            busy.kill()
            if cores:
                os.sched_setaffinity(0, cores)


def compared(folder, repeats, where):
    visits, inspections = in_turns(repeats, lambda: visit(folder), lambda: inspected(folder))
    assert {(each.runs, each.groups) for each in visits} == {(GROUPS * SEEDS, GROUPS)}
    work = f"{GROUPS * SEEDS:,} runs in seed groups{where}"
    times = [each.cpu_s for each in visits], [cpu_s for _, cpu_s in inspections]
    yield Row(f"{work}: the window's CPU time, beside inspect's", ratios(*times), at_most=3, detail=against(*times))
    detail = f"the GUI thread's own work in one pause: at most {max(each.pause_cpu_s for each in visits) * 1000:.0f} ms"
    yield Row(f"{work}: the longest pause", [each.pause_s * 1000 for each in visits], "ms", at_most=100, detail=detail)


def measure(scratch, repeats):
    compile_modules()
    write_sweep(scratch / "logs", GROUPS)
    yield from compared(scratch / "logs", repeats, "")
    with sharing_one_core():
        yield from compared(scratch / "logs", repeats, ", on a core shared with a busy process")

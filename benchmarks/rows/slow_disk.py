"""Twenty small runs on a disk where each call takes 10 ms, as on sshfs or distant NFS."""

import builtins
import io
import os
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial

from logs.points import make_finished
from measuring import Row, in_turns, ratios
from opening import against, compile_modules
from windows import inspected, visit

RUNS, LAG_S = 20, 0.01
TRAINING = "CartPole-v1 --steps 3072 --set n_epochs=1 --set checkpoint_every=512 --set eval_every=0"


def slow_down(folder):
    """Delays what Python asks of files under it, in this process."""

    def delayed(call):
        def late(path=".", *arguments, **options):
            if str(path).startswith(str(folder)):
                time.sleep(LAG_S)
            return call(path, *arguments, **options)

        return late

    for name in "stat", "lstat", "scandir", "listdir", "open":
        setattr(os, name, delayed(getattr(os, name)))
    io.open = builtins.open = delayed(io.open)


def copied(run, folder, fresh):
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(RUNS):
        shutil.copytree(run, folder / f"run{number}", copy_function=shutil.copy)
    if not fresh:
        make_finished(folder)
    return folder


def measure(scratch, repeats):
    compile_modules()
    run, logs = scratch / "run", scratch / "logs"
    command = [sys.executable, "-P", "-m", "rollscope.main", "train", *TRAINING.split(), "--out", run]
    subprocess.run(command, check=True, capture_output=True)
    slowly = partial(slow_down, logs)
    for age, fresh in ("finished", False), ("fresh", True):
        copy = partial(copied, run, logs, fresh)
        inspections, visits = in_turns(
            repeats, lambda copy=copy: inspected(copy(), slowly)[0], lambda copy=copy: visit(copy(), prepare=slowly)
        )
        assert {each.runs for each in visits} == {RUNS}
        work, times = f"{RUNS} {age} runs at 10 ms a call", ([each.wall_s for each in visits], inspections)
        detail = f"as long as {statistics.median(inspections) / LAG_S:.0f} calls in a row"
        yield Row(f"{work}: inspect", inspections, "s", at_most=3, detail=detail)
        yield Row(f"{work}: the window, beside inspect", ratios(*times), at_most=1.5, detail=against(*times))

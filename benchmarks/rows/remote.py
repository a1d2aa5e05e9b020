"""A folder of 100 runs over ssh, with 50 ms of round trip, beside rsync. It needs sshd and rsync."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from logs.events import FILE_NAME, scalar_records, write_runs
from logs.points import TAGS, noisy_curves
from measuring import Row, in_turns, ratios, seconds
from windows import allow_no_display, run_events

from rollscope.core.base.progress import Progress
from rollscope.core.remote.address import parse_address, store_folder
from rollscope.core.remote.connections import close_connections
from rollscope.core.remote.mirror import Mirror
from rollscope.core.workspace.workspace import Workspace
from rollscope.gui.app import settle, start_application
from rollscope.gui.window.window import Window

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.ssh_host import SshHost

RUNS, STEPS, ROUND_TRIP_S = 100, 500, 0.05
BUFFER_BYTES = 5 << 20
NEW_POINTS = 8
ADDRESS = parse_address("cluster:runs")


def copy_with_rsync(host, target):
    shutil.rmtree(target, ignore_errors=True)
    command = ["rsync", "-a", "--exclude", "*.pkl", "-e", host.command, f"cluster:{host.home}/runs/", target]
    return seconds(lambda: subprocess.run(command, check=True, stderr=subprocess.DEVNULL))


def open_cold(until_all):
    """From no connection and no mirror, until that many runs have curves in the workspace."""
    close_connections()
    shutil.rmtree(store_folder(), ignore_errors=True)
    workspace, start = Workspace(), time.perf_counter()
    workspace.open([ADDRESS.local])
    while sum(bool(run.series) for run in workspace.runs.values()) < until_all:
        time.sleep(0.005)
        workspace.catch_up()
    taken = time.perf_counter() - start
    workspace.stop()
    return taken


def delays_of_new_points(host, count):
    allow_no_display()
    start_application()
    window, delays = Window([ADDRESS.local], remember=False), []
    window.show()
    settle(window)
    runs = window.shell.workspace.runs
    for number in range(count):
        run_events(random.random())
        steps, name = np.array([STEPS + 1]), f"run{number}"
        run_id = next(run.id for run in runs.values() if run.name == name)
        with (host.home / "runs" / name / FILE_NAME).open("ab") as file:
            file.write(scalar_records(steps, noisy_curves(number, TAGS, 1)))
        start = time.perf_counter()
        while len(window.shell.workspace.runs[run_id].series[TAGS[0]].values) == STEPS or window.busy:
            run_events(0.01)
        delays.append(time.perf_counter() - start)
    window.close()
    return delays


def round_trips_when_idle(host, repeats):
    mirror = Mirror(ADDRESS)
    mirror.connection.connect(Progress())
    time.sleep(2)  # what has only just changed is checked once more
    for poll in range(-2, repeats):
        turns, sent = host.turns, host.bytes_down
        mirror.sync(Progress())
        if poll >= 0:
            yield host.turns - turns, host.bytes_down - sent


def measure(scratch, repeats):
    host = SshHost(scratch / "host", ROUND_TRIP_S, is_noisy=False)  # rsync cannot bear a login script that prints
    os.environ["ROLLSCOPE_SSH"] = host.command
    write_runs(host.home / "runs", RUNS, STEPS)
    size = sum(file.stat().st_size for file in (host.home / "runs").glob(f"*/{FILE_NAME}"))
    for folder in (host.home / "runs").iterdir():
        with (folder / "replay_buffer.pkl").open("wb") as file:
            file.truncate(BUFFER_BYTES)
    try:
        open_cold(1)  # imports
        sides = lambda: copy_with_rsync(host, scratch / "copy"), lambda: open_cold(1), lambda: open_cold(RUNS)
        rsync, *ours = in_turns(repeats, *sides)
        for work, taken in zip(("The first curves", "The curves of all"), ours, strict=True):
            times = f"{statistics.median(taken):.2f} s against {statistics.median(rsync):.2f} s"
            yield Row(
                f"{work} of {RUNS} remote runs, beside rsync of their logs",
                ratios(taken, rsync),
                at_most=1.5,
                detail=f"{times}, for {size / 1e6:.0f} MB",
            )
        delays = delays_of_new_points(host, NEW_POINTS)
        yield Row("A new remote point is on screen after", delays, "s", at_most=3)
        turns, sizes = zip(*round_trips_when_idle(host, repeats), strict=True)
        yield Row(f"An idle poll of {RUNS} runs", turns, "round trips", at_most=3, detail=f"{max(sizes):,} bytes")
    finally:
        close_connections()
        host.close()

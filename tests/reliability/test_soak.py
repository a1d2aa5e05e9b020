import gc
import os
import shutil
import threading
import time
from itertools import count
from pathlib import Path

import pytest
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication
from shiboken6 import Shiboken

from rollscope.gui.plotting.grid import PlotGrid
from support.activities import ENDLESS, make_current, train
from support.sample_logs import LiveLogs
from support.scripted_app import ScriptedApp, agree_to_quit, note, pause, until, until_idle

pytestmark = pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="measures through /proc")

SLACK = {"memory": 16 << 20, "threads": 0, "open files": 0, "Qt objects": 10, "Qt wrappers": 10}
QUICK_SLACK = SLACK | {"memory": 32 << 20}
"""After two rounds the allocator has not settled."""
A_CARD, MOST_NEW_CARDS = {"Qt objects": 153, "Qt wrappers": 109}, 3
"""What a plot's card holds, and how many more a grid may come to keep."""
BYTES_A_POINT, BYTES_AN_EPISODE = 100, 4000
"""What a kept point may cost, with its smoothed copy and its room to grow."""
MORE_KINDS = {
    "answers": ["episodes", "replay", "side_by_side"],
    "robot": ["episodes", "replay"],
    "team": ["counters", "replay"],
    "diverged": ["doctor"],
}
"""Runs that the full length also looks at, and in which panels."""


def measure(window):
    """The pool of jobs gains threads up to its limit, and a grid keeps as many cards as it ever showed at once."""
    cards = sum(len(grid.cards) + len(grid._spare) for grid in window.findChildren(PlotGrid))
    pool = sum(thread.name.startswith("rollscope-job") for thread in threading.enumerate())
    runs = window.shell.workspace.runs.values()
    points = sum(len(series.steps) for run in runs for series in run.series.values())
    episodes = sum(len(run.videos) for run in runs)
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return {
        "resident": resident,
        "points": points,
        "episodes": episodes,
        "memory": resident - points * BYTES_A_POINT - episodes * BYTES_AN_EPISODE,
        "threads": len(list(Path("/proc/self/task").iterdir())) - pool,
        "open files": len(list(Path("/proc/self/fd").iterdir())),
        "Qt objects": sum(1 + len(top.findChildren(QObject)) for top in QApplication.topLevelWidgets()),
        "Qt wrappers": sum(isinstance(each, QObject) for each in Shiboken.getAllValidWrappers()),
        "cards": cards,
    }


def rises(samples, slack=SLACK):
    """From the lowest of the middle third to the lowest of the last: caches fill at first; a leak lifts the floor."""
    third = len(samples) // 3
    middle, last = samples[-2 * third : -third], samples[-third:]
    rise = {name: min(each[name] for each in last) - min(each[name] for each in middle) for name in samples[0]}
    new_cards = min(max(rise["cards"], 0), MOST_NEW_CARDS)
    return {name: rise[name] for name in SLACK if rise[name] > slack[name] + new_cards * A_CARD.get(name, 0)}


def show(window, name):
    panel = window.panels[name]
    yield lambda: window.shell.show_panel(name)
    yield from until(lambda: not panel.busy, f"the panel {name}")
    patience = time.monotonic() + 1
    yield from until(lambda: not window.busy or time.monotonic() > patience, "a pause")


def look_at_new_folders(window, scratch, folder, training):
    """They have a new path each time, so that whatever is kept by run or by file adds up."""
    shell, workspace = window.shell, window.shell.workspace
    trainings, replay = window.panels["training"].trainings, window.panels["replay"]
    shutil.copytree(scratch / "logs", folder)
    shell.open_paths([folder])
    if training:
        train(window, folder / "short", steps=64, every=32)
        yield from until(lambda: folder / "short" not in trainings.started_folders, "a short run")
    yield from until(lambda: not workspace.busy, "the new folder")
    for name, panels in (
        ("media", ["media"]),
        ("own", sorted(window.panels) if training else ["episodes", "checkpoints"]),
        *(MORE_KINDS.items() if training else ()),
        ("clips", ["curves", "replay"]),
    ):
        yield from make_current(window, folder / name, with_videos=name not in MORE_KINDS)
        for panel in panels:
            yield from show(window, panel)
    screen = replay.screen_view
    yield from until(lambda: screen.episode and screen.video.file.parent == folder / "clips", "the clip")
    replay.playhead.seek(0)
    shell.commands.run("replay.play")
    yield from until(lambda: replay.playhead.frame > 10, "the replay")
    workspace.close(root for root in workspace.roots if root.is_relative_to(folder))
    yield from until(lambda: not any(run.path.is_relative_to(folder) for run in workspace.runs.values()), "closing")
    shutil.rmtree(folder)


def soak(window, scratch, rounds, seconds=0, training=False, leaking=False):
    shell, live, samples, leaked = window.shell, LiveLogs(scratch / "live"), [], []
    live.write()
    shell.open_paths([scratch / "live"])
    if training:
        train(window, scratch / "endless", steps=ENDLESS, every=4096)
    began = time.monotonic()
    for number in count():
        if number >= rounds and time.monotonic() - began >= seconds:
            break
        for step, call in enumerate(look_at_new_folders(window, scratch, scratch / f"round {number}", training)):
            if step % 10 == 0:
                live.write()
            yield call
        for name in "training", "curves":
            yield from show(window, name)
        if leaking:
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            leaked += [b"x" * (48 << 20), os.open(os.devnull, os.O_RDONLY), *(QObject(window) for _ in range(20))]
        if not seconds:  # too short for the window's own full collections, and for a passing peak to be outvoted
            yield from until_idle(window)
            gc.collect()
        probes = []
        for _ in range(3):
            probes.append(measure(window))
            yield from pause(0.03)
        samples.append({name: min(probe[name] for probe in probes) for name in probes[0]})
        note(f"{time.monotonic() - began:.0f} s {samples[-1]}")
    yield samples
    yield window.close
    yield from agree_to_quit(window)


@pytest.mark.slow
def test_memory_threads_files_and_qt_objects_level_off(scratch, long):
    samples = ScriptedApp(
        soak, scratch, **{"rounds": 30, "seconds": 20 * 60, "training": True} if long else {"rounds": 3}
    ).result()
    print(f"\n{len(samples)} rounds", *samples[:: max(len(samples) // 6, 1)], samples[-1], sep="\n")
    assert samples[-1]["points"] > samples[0]["points"]
    assert not rises(samples, SLACK if long else QUICK_SLACK)


def test_the_soak_notices_leaks(scratch, long):
    if not long:
        pytest.skip("part of make soak")
    assert rises(ScriptedApp(soak, scratch, rounds=3, leaking=True).result()).keys() == SLACK.keys()

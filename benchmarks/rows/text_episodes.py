"""100,000 answers of a language model in the window: listing them, searching them, and the longest pause meanwhile."""

import gc
import random
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from measuring import Row
from PySide6.QtCore import QTimer
from windows import TICK_MS, allow_no_display, run_events

import rollscope as rs
from rollscope.gui.app import settle, start_application

STEPS, PROMPTS, GROUP, WORDS = 250, 50, 8, 300
PATTERNS = r"wait, actually", r"(\w+\s?)+!$"
"""The second never ends in an engine that backtracks."""


def write_run(folder):
    chance = random.Random(0)
    words = ["wait, actually", *("".join(chance.choices("etaoinshrdlu", k=5)) for _ in range(3000))]
    with rs.get_logger("tensorboard", folder, "run") as logger:
        for step in range(STEPS):
            answers = (" ".join(chance.choices(words, k=WORDS)) for _ in range(PROMPTS * GROUP))
            rows = [
                {"prompt": f"Problem {at // GROUP}", "completion": answer, "reward": chance.randrange(2)}
                for at, answer in enumerate(answers)
            ]
            logger.log_text_episodes("rollouts", rows, step)
            logger.log_scalar("reward", np.mean([row["reward"] for row in rows]), step)


def use_window(folder):
    """The seconds to list, to search for each pattern, and of the longest pause, by the clock and by its work."""
    from rollscope.gui.window.window import Window

    start_application()
    window = Window(remember=False)
    window.resize(1560, 940)
    window.show()
    settle(window)
    window.shell.show_panel("episodes")
    settle(window)
    gc.freeze()
    panel, ticks, timer = window.panels["episodes"], [], QTimer(interval=TICK_MS)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()
    window.shell.workspace.open([folder])
    times = [time.perf_counter()]
    for pattern in "", *PATTERNS:
        panel.search.field.setText(pattern)
        panel.search.apply()
        while not (panel.listing and panel.listing.request.search.pattern == pattern and len(panel.listing.episodes)):
            run_events(0.025)
        times.append(time.perf_counter())
    assert len(panel.listing.episodes) == STEPS * PROMPTS * GROUP
    timer.stop()
    window.close()
    return *np.diff(times), *np.diff(ticks, axis=0).max(axis=0)


def measure(scratch, repeats):
    allow_no_display()
    write_run(scratch / "logs")
    visits = []
    for _ in range(repeats):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            visits.append(fresh.submit(use_window, scratch / "logs").result())
    listing, *searches, pauses, own = zip(*visits, strict=True)
    yield Row(f"List {STEPS * PROMPTS * GROUP:,} answers of {WORDS} words", listing, "s")
    for pattern, seconds in zip(PATTERNS, searches, strict=True):
        yield Row(f"Search them for {pattern}", seconds, "s")
    detail = f"of which the window's own work is at most {max(own):.2f} s"
    yield Row("Longest pause of the window meanwhile", pauses, "s", at_most=0.25, detail=detail)

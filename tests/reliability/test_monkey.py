import os
import shutil
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from random import Random

import pytest
from PySide6.QtWidgets import QApplication

from rollscope.core.base.home import data_folder
from support import activities
from support.monkey import Monkey
from support.sample_logs import FileChanger
from support.scripted_app import ScriptedApp, agree_to_quit, until, until_idle

MOST_ACTIONS_TO_GET_AROUND = 1000
FIRST_SEED = int(os.environ.get("MONKEY_SEED", 0))


def stop_training(window):
    sweeps, trainings = window.panels["sweeps"].sweeps, window.panels["training"].trainings
    for folder in sweeps.queues:
        sweeps.stop(folder)
    for folder in trainings.started_folders:
        trainings.stop(trainings.by_folder[folder])
    return not sweeps.queues and not trainings.started_folders


def run_wild(window, scratch, original, seed, actions, with_processes):
    random = Random(seed)
    file_changer = FileChanger(random, Path(original), [scratch / "logs", data_folder("runs"), scratch / "saved"])
    monkey = Monkey(window, random, file_changer, scratch / "logs", scratch / "saved", with_processes)
    window.resize(1280, 720)
    for number in range(max(actions, MOST_ACTIONS_TO_GET_AROUND)):
        if number >= actions and monkey.has_been_around:
            break
        if number % 100 == 0:
            activities.keep_forms_small(window, steps=640)
            stop_training(window)
        yield monkey.next_action()
        patience = time.monotonic() + random.choice([0, 0.1, 1])
        yield from until(lambda: not window.busy or time.monotonic() > patience, "a pause")  # noqa: B023
    yield {
        "actions": monkey.actions,
        "commands": {command.id: monkey.commands_run[command.id] for command in window.shell.commands},
        "panels": {name: monkey.panels_used[name] for name in window.panels},
        "dialogs": monkey.dialogs_used,
    }
    while top := QApplication.activePopupWidget() or QApplication.activeModalWidget():
        yield top.close
    yield from until(lambda: stop_training(window), "training to stop")
    yield from until_idle(window)
    for activity in activities.rolling_out, activities.training, activities.exporting, activities.loading:
        yield from activity(window, scratch, Path(original))
    yield window.close
    yield from agree_to_quit(window)


@pytest.mark.slow
def test_no_random_action_breaks_the_window(scratch, sample_logs, long):
    """At full length two windows share all files, and each pair takes up the settings and damage of the one before."""
    launches, at_once, actions = (10, 2, 1000) if long else (1, 1, 150)
    launch = partial(ScriptedApp, run_wild, scratch, original=str(sample_logs), actions=actions, with_processes=long)
    reached, failures = defaultdict(Counter), []
    for first in range(FIRST_SEED, FIRST_SEED + launches, at_once):
        for app_run in [launch(seed=seed) for seed in range(first, first + at_once)]:
            try:
                for kind, counts in app_run.result().items():
                    reached[kind].update(counts)
            except AssertionError as failure:
                failures.append(str(failure))
        shutil.rmtree(scratch / activities.WORK, ignore_errors=True)
    missed = [name for name, count in reached["commands"].items() if not count]
    print("", *reached.values(), f"Commands never run: {missed}", sep="\n")
    assert not failures, "\n\n".join(failures)
    assert all(reached["panels"].values()), reached["panels"]
    assert len(missed) < (0.05 if long else 0.5) * len(reached["commands"]), missed

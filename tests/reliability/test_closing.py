import os
import signal
from functools import partial
from pathlib import Path
from random import Random

import pytest

import rollscope
from rollscope.core.runs import Status
from support import activities
from support.scripted_app import ScriptedApp, agree_to_quit, pause, until


def close_during(window, scratch, sample_logs, activity, way, delay_s):
    """With no delay, at once after asking for it; else that long after it has got under way."""
    is_under_way = yield from getattr(activities, activity)(window, scratch, Path(sample_logs))
    if delay_s:
        yield from until(is_under_way, activity)
        yield from pause(delay_s)
    yield {"activity": activity}
    yield {
        "button": window.close,
        "command": window.shell.commands.action("quit.quit").trigger,
        "signal": partial(os.kill, os.getpid(), signal.SIGTERM),
    }[way]
    yield from agree_to_quit(window)


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("activity", ["loading", "training", "exporting", "rolling_out", "searching", "sweeping"])
def test_closing_in_the_middle_of_long_work_exits_cleanly(scratch, sample_logs, long, activity, at_once):
    if not long:
        pytest.skip("part of make soak; the quick monkey closes amid several of these at once")
    random = Random(f"{activity} {at_once}")
    way, delay_s = random.choice(["button", "command", "signal"]), 0 if at_once else random.uniform(0.01, 0.3)
    ScriptedApp(
        close_during, scratch, sample_logs=str(sample_logs), activity=activity, way=way, delay_s=delay_s
    ).result()
    assert not list(scratch.rglob(".draft-*"))
    if activity != "loading":
        assert all(run.status is not Status.RUNNING for run in rollscope.load(scratch, cache=False))

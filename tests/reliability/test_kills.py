"""SIGKILL at random moments of every kind of writing. What was finished before it opens, and the writer goes on."""

import json
import sys

import pytest

from support.subprocesses import printed_by_module

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and uses the kernel's timers")

KILLS = {
    # Quick, and long.
    "ppo": (3, 30),
    "dqn": (0, 24),
    "sac": (0, 24),
    "team": (0, 24),
    "env processes": (0, 8),
    "trainable": (6, 45),
    "fork": (0, 18),
    "search": (0, 24),
    "sweep": (0, 16),
    "rollscope logger": (0, 24),
    "tensorboard logger": (0, 15),
    "csv logger": (0, 30),
    "text episodes": (3, 30),
    "import": (3, 60),
    "mirror": (3, 60),
    "cache": (3, 45),
    "settings": (9, 45),
}


@pytest.mark.slow
def test_what_was_finished_before_a_kill_opens(tmp_path, long):
    plan = {name: counts[long] for name, counts in KILLS.items() if counts[long]}
    tallies = printed_by_module("support.kills", tmp_path, json.dumps(plan))
    faults = [tally.pop("fault") for tally in tallies.values() if "fault" in tally]
    print("", *(f"{name}: {tally}" for name, tally in tallies.items()), sep="\n")
    assert not faults, "\n".join(faults)
    assert {name: tally["kills"] for name, tally in tallies.items()} == plan
    # A draft that stays proves that the kill came while a file was being written.
    assert sum(tally.get("left a draft", 0) for tally in tallies.values()) >= sum(plan.values()) / 10

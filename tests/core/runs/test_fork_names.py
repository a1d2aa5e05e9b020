import re
from pathlib import Path

import pytest

from rollscope.core.runs.fork_names import folder_label, fork_name, shown_name


@pytest.mark.parametrize(
    ("changes", "origin", "name"),
    [
        ({"lr": 0.001}, 40_000, "lr=1e-3 from 40k"),
        ({"lr": "0.00025", "gamma": 0.99}, 1_499_136, "lr=2.5e-4, gamma=0.99 from 1.5M"),
        ({"agent.algorithm.learning_rate": "0.005"}, 720, "lr=5e-3 from 720"),
        ({}, 512, "continued from 512"),
        ({"seed": "007", "anneal": False}, 999_999, "seed=007, anneal=false from 1M"),
        ({"env_kwargs": {"g": 3.7}}, 2048, "env_kwargs.g=3.7 from 2.05k"),
        ({"env": "ALE/Pong-v5", "note": "x" * 99}, "final.pt", "env=ALE.Pong-v5, note from final.pt"),
        (dict.fromkeys("abcd", 1), 0, "a=1, b=1, 2 more from 0"),
    ],
)
def test_a_fork_is_named_by_what_it_changed(changes, origin, name):
    assert fork_name(changes, origin) == name


@pytest.mark.parametrize("key", ["lr", "../..", "-rf *", 'a"b\\c:\n', "学习率", "k" * 400])
def test_its_folder_needs_no_quoting_and_names_it_until_renamed(key):
    name = fork_name({key: "$(x)"}, 40_000)
    assert re.fullmatch(r"[A-Za-z0-9][\w.-]{0,59}", label := folder_label(name), re.ASCII)
    assert shown_name(name, Path(f"{label}_20260101-120000_2")) == name
    assert shown_name(name, Path("mine")) is None

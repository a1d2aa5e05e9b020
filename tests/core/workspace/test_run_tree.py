from pathlib import Path

import pytest

from rollscope.core.runs import Run
from rollscope.core.workspace.run_tree import outline_by_group


@pytest.mark.parametrize(
    ("group", "name", "label"),
    [
        ("Hopper sac lr=1e-3", "Hopper sac lr=1e-3 s3", "s3"),
        ("Hopper sac lr=1e-3", "Hopper sac s3", "s3"),
        ("ppo", "ppo/seed1", "seed1"),
        ("ppo", "ppo", "ppo"),
    ],
)
def test_a_run_under_its_group_does_not_repeat_the_group(group, name, label):
    run = Run("id", name, Path("/logs/run"), Path("/logs"))
    (top,) = outline_by_group([run], {run.id: name}, {run.id: (group, group)})
    assert top.children[0].label == label

import sys

import pytest

import rollscope as rs
from rollscope.core.training.progress_file import read_progress
from support.sweeps import ENDLESS, record_of, running, wait_for_states
from support.trainables import wait_until


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it renames no folder with an open file")
def test_a_sweep_follows_its_renamed_folder(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    with running(old, record_of(ENDLESS, seeds=2, parallel=1)) as queue:
        wait_until(lambda: read_progress(old / "seed0"))
        old.rename(new)
        wait_until(lambda: queue.view.folder == new)
        queue.stop_trials(["seed0"])
        wait_for_states(queue, "stopped", "running")
    assert not old.exists()
    assert [run.status for run in rs.load(new)] == ["stopped", "stopped"]

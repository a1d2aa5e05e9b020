import pytest

import rollscope as rs
from rollscope.core.training.execution.launcher import Launcher
from rollscope.core.training.jobs.job import train_job
from rollscope.core.training.progress_file import read_progress
from support.trainables import wait_until

SMALL = {"eval_every": 0, "checkpoint_every": 0}


@pytest.mark.slow
def test_a_further_run_gets_a_process_which_saves_and_ends_with_the_window(tmp_path):
    launcher = Launcher()
    try:
        launches = [launcher.start(train_job("CartPole-v1", "ppo", SMALL, tmp_path / x, steps=10**9)) for x in "ab"]
        assert [launch.can_be_killed for launch in launches] == [False, True]
        assert launcher.ending_with_window() == launches
        launches[0].stop()
        launches[0].wait()
        launches.append(launcher.start(train_job("Nowhere-v0", out=tmp_path / "c")))
        assert not launches[2].can_be_killed  # The thread is free again.
        wait_until(lambda: (progress := read_progress(tmp_path / "b")) and progress.step)
    finally:
        launcher.close()
    (run,) = rs.load(tmp_path / "b")
    assert (launches[1].failure, run.status) == (None, "stopped")
    assert run.checkpoints[-1].step == read_progress(run.path).step

import inspect
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.training import loop
from rollscope.core.training.control import continue_run, pause_run, stop_run
from rollscope.core.training.execution.executor_config import ExecutorConfig
from rollscope.core.training.jobs.job import resume_job, trainable_job
from rollscope.core.training.progress_file import read_progress
from support.trainables import Walker, curves, status_of, wait_until


@pytest.fixture(params=["thread", "process"])
def executor(request):
    executor = ExecutorConfig(request.param).make_executor()
    yield executor
    executor.stop_all()
    executor.join()


def endless(folder):
    return trainable_job(Walker, {"sleep_s": 0.002}, {"timesteps_total": 10**9}, folder)


@pytest.mark.slow
def test_pause_continue_stop_and_resume(tmp_path, executor):
    folder = tmp_path / "run"
    launch = executor.start(endless(folder))
    wait_until(lambda: read_progress(folder))
    assert read_progress(folder).total == 10**9
    assert read_progress(folder).seconds_left > 0
    with pytest.raises(rs.InputError, match="another trainer is writing"):
        rs.resume(folder)

    pause_run(folder)
    wait_until(lambda: status_of(folder) == "paused")
    (paused,) = rs.load(folder)
    time.sleep(0.1)
    assert (paused.status, curves(paused)) == ("paused", curves(rs.load(folder)[0]))
    continue_run(folder)
    wait_until(lambda: read_progress(folder).step > paused.series["loss"].steps[-1])
    pause_run(folder)
    stop_run(folder)
    launch.wait()

    (stopped,) = rs.load(folder)
    assert (launch.failure, stopped.status) == (None, "stopped")
    (checkpoint,) = stopped.checkpoints
    assert checkpoint.step == stopped.series["loss"].steps[-1]
    with pytest.raises(rs.InputError, match="not being trained"):
        stop_run(folder)

    executor.start(resume_job(folder, checkpoint.step + 30, trust=True)).wait()
    (whole,) = rs.run(Walker, stop={"timesteps_total": checkpoint.step + 30}, storage_path=tmp_path)
    assert curves(rs.load(folder)[0]) == curves(whole)


def test_a_crash_fails_that_run_alone(tmp_path, executor):
    healthy = executor.start(endless(tmp_path / "healthy"))
    crashing = executor.start(trainable_job(Walker, {"crash_at": 2}, out=tmp_path / "crashing"))
    crashing.wait()
    assert (crashing.failure.message, crashing.failure.refused) == ("KeyError: 'fell off'", False)
    assert "in step" in crashing.failure.details
    wait_until(lambda: read_progress(healthy.job.folder))
    assert executor.active() == [healthy]
    healthy.stop()
    healthy.wait()
    assert (healthy.failure, status_of(healthy.job.folder)) == (None, "stopped")
    assert checkpoint_folders(healthy.job.folder)


def test_of_two_jobs_for_one_folder_one_is_refused(tmp_path):
    both_set_up = threading.Barrier(2)

    class Racer(Walker):
        def setup(self, config):
            super().setup(config)
            both_set_up.wait()

    executor = ExecutorConfig("thread").make_executor()
    launches = [executor.start(trainable_job(Racer, stop={"training_iteration": 3}, out=tmp_path)) for _ in range(2)]
    executor.join()
    assert [launch.failure.refused for launch in launches if launch.failure] == [True]
    assert len(rs.load(tmp_path)[0].series["loss"]) == 3


def test_a_heartbeat_gets_a_run_out_of_an_endless_step(tmp_path, monkeypatch):
    class Stuck(Walker):
        def step(self):
            while self.count == 2:
                in_the_step.set()
                self.heartbeat()
            return super().step()

    in_the_step = threading.Event()
    monkeypatch.setattr(loop, "STOP_GRACE_S", 0.01)
    launch = ExecutorConfig("thread").make_executor().start(trainable_job(Stuck, out=tmp_path, checkpoint_frequency=2))
    in_the_step.wait()
    launch.stop()
    launch.wait()
    (run,) = rs.load(tmp_path)
    assert (launch.failure, run.status, [each.step for each in run.checkpoints]) == (None, "stopped", [20])


@pytest.mark.slow
def test_a_process_outlives_its_starter_which_needs_no_torch(tmp_path):
    script = """
import sys
sys.path.append(sys.argv[2])
from rollscope.core.training import control
from rollscope.core.training.execution import launcher, status
from rollscope.core.training.jobs import command_line, job as jobs
from support.trainables import Walker
jobs.train_job("CartPole-v1", "ppo", {"lr": "1e-3"})
launcher.Launcher().start(jobs.trainable_job(Walker, {"sleep_s": 0.01}, {"time_total_s": 200}, sys.argv[1]))
assert not {"torch", "gymnasium", "pandas", "PySide6"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path, Path(__file__).parents[3]], check=True)
    wait_until(lambda: read_progress(tmp_path))
    assert status_of(tmp_path) == "running"
    stop_run(tmp_path)
    wait_until(lambda: status_of(tmp_path) == "stopped")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on file size to set")
def test_a_log_that_runs_out_of_room_fails_the_run_and_leaves_valid_checkpoints(tmp_path):
    class Cramped(Walker):
        def setup(self, config):
            import resource

            super().setup(config)
            resource.setrlimit(resource.RLIMIT_FSIZE, (40_001, 40_001))

    stop = {"training_iteration": 300}
    with pytest.raises(RuntimeError, match="the disk is full"):
        rs.run(Cramped, stop=stop, storage_path=tmp_path / "cramped", checkpoint_frequency=50, executor="process")
    (failed,) = rs.load(tmp_path / "cramped")
    assert (failed.status, failed.checkpoints[-1].file.name) == ("failed", failed.error.split()[-1])
    (restored,) = rs.run(Walker, stop=stop, storage_path=tmp_path, restore=failed.checkpoints[-1])
    (whole,) = rs.run(Walker, stop=stop, storage_path=tmp_path)
    assert curves(restored) == curves(whole, after=failed.checkpoints[-1].step)


def test_a_process_that_dies_is_reported_and_its_run_is_interrupted(tmp_path):
    class Vanishing(rs.Trainable):
        def step(self):
            import os

            os._exit(7)

    with pytest.raises(RuntimeError, match="ended with status 7"):
        rs.run(Vanishing, storage_path=tmp_path, executor="process")
    assert [run.status for run in rs.load(tmp_path)] == ["interrupted"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
@pytest.mark.parametrize(("number", "exit_status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_ends_a_command_with_a_checkpoint(tmp_path, number, exit_status):
    (run,) = rs.run(Walker, config={"sleep_s": 0.01}, stop={"training_iteration": 1}, storage_path=tmp_path)
    arguments = ["resume", run.path, "--steps", "1e9", "--plugin", inspect.getfile(Walker)]
    with subprocess.Popen(
        [sys.executable, "-m", "rollscope.main", *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as process:
        try:
            wait_until(lambda: read_progress(run.path).step > 10)
        finally:
            process.send_signal(number)
    (run,) = rs.load(tmp_path)
    assert (process.returncode, run.status) == (exit_status, "stopped")
    assert [checkpoint.step for checkpoint in run.checkpoints] == [10, run.series["loss"].steps[-1]]

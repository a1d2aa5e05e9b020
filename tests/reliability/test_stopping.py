"""Signals, closed terminals, hangs and crashes, on real processes."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.base.crashes import take_crashes
from rollscope.core.base.stop_signals import StopRequests
from rollscope.core.training import heartbeat
from rollscope.core.training.execution.executors import HUNG, ProcessExecutor
from rollscope.core.training.jobs.job import trainable_job
from rollscope.core.training.progress_file import read_progress
from support import hanging
from support.trainables import status_of, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")

PREAMBLE = """
import sys, signal, threading
from rollscope.core.base import crashes, stop_signals
from rollscope.core.training import heartbeat
from rollscope.core.training.execution import executors, foreground
from rollscope.core.training.jobs import job as jobs
from support.hanging import Talker
job = jobs.trainable_job(Talker, out=sys.argv[1])
signal.signal(signal.SIGHUP, signal.SIG_DFL)
"""
TRAIN = "foreground.run_in_foreground(job)"
IMPATIENT = "heartbeat.HUNG_AFTER_S = heartbeat.LEAST_WAIT_S = 0.2\n"
IN_A_WORKER = "executor = executors.ProcessExecutor(); launch = executor.start(job)\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv(hanging.SWITCHES, str(tmp_path))
    return tmp_path / "run"


@pytest.fixture
def start(run):
    """Starts a script, and returns once its run is under way."""
    processes = []

    def start(script, output=subprocess.DEVNULL):
        command = [sys.executable, "-c", PREAMBLE + script, run]
        processes.append(subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=output, stderr=output))
        wait_until(lambda: read_progress(run))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def make_it(run, fault):
    """Gives the process that it has struck."""
    (run.parent / fault).touch()
    wait_until((run.parent / "stuck").exists)
    return int((run.parent / "stuck").read_text())


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def assert_saved_at_its_last_step(folder):
    (run,) = rs.load(folder, cache=False)
    assert (run.status, run.checkpoints[-1].step) == ("stopped", run.series["count"].steps[-1])


def goes_on(run):
    step = read_progress(run).step
    wait_until(lambda: read_progress(run).step > step + 60 or status_of(run) != "running")
    return status_of(run) == "running"


@pytest.mark.slow
def test_a_closed_terminal_ends_a_run_that_prints_with_a_checkpoint(start, run):
    master, terminal = os.openpty()
    process = start(TRAIN, terminal)
    os.close(terminal)
    os.close(master)
    assert goes_on(run)
    process.send_signal(signal.SIGHUP)
    assert process.wait(60) == -signal.SIGHUP
    assert_saved_at_its_last_step(run)


@pytest.mark.slow
def test_nohup_is_respected(start, run):
    process = start(f"signal.signal(signal.SIGHUP, signal.SIG_IGN); {TRAIN}")
    process.send_signal(signal.SIGHUP)
    assert goes_on(run)


@pytest.mark.parametrize(
    ("first", "second", "later_s", "is_repeat"),
    [
        ("SIGHUP", "SIGHUP", 100, False),
        ("SIGTERM", "SIGHUP", 100, False),
        ("SIGTERM", "SIGTERM", 0.1, False),
        ("SIGTERM", "SIGTERM", 4, True),
        ("SIGINT", "SIGINT", 0.1, True),
    ],
)
def test_an_echo_of_a_signal_does_not_cost_the_checkpoint(monkeypatch, first, second, later_s, is_repeat):
    requests = StopRequests()
    monkeypatch.setattr("time.monotonic", lambda: 0)
    assert not requests.is_repeat(signal.Signals[first])
    monkeypatch.setattr("time.monotonic", lambda: later_s)
    assert requests.is_repeat(signal.Signals[second]) == is_repeat


@pytest.mark.slow
def test_a_run_that_hangs_in_native_code_does_not_survive_its_terminal(start, run):
    process = start(IMPATIENT + TRAIN)
    make_it(run, "hang_in_c")
    process.send_signal(signal.SIGHUP)
    assert process.wait(60) == 128 + signal.SIGHUP


@pytest.mark.slow
def test_a_second_signal_takes_the_hung_worker_along(start, run):
    script = f"""stop_signals.REPEAT_WITHIN_S = 0; switch = threading.Event(); {IN_A_WORKER}
with foreground.signals_held_back(switch, executor.kill_all):
    switch.wait(); (job.folder.parent / "heard").touch(); launch.wait()"""
    process = start(script)
    worker = make_it(run, "hang_with_the_gil")
    process.terminate()
    wait_until((run.parent / "heard").exists)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    wait_until(lambda: not is_alive(worker))


@pytest.mark.slow
def test_the_worker_of_a_killed_parent_saves_and_ends(start, run):
    start(IN_A_WORKER + "launch.wait()").kill()
    wait_until(lambda: status_of(run) != "running")
    assert_saved_at_its_last_step(run)


@pytest.mark.slow
def test_the_hung_worker_of_a_killed_parent_is_killed(start, run):
    process = start(IN_A_WORKER + "launch.wait()")
    worker = make_it(run, "hang_with_the_gil")
    beat = run / heartbeat.HEARTBEAT_FILE
    beat.write_text("1 " + beat.read_text().split(" ", 1)[1])  # as if it had hung long ago
    process.kill()
    wait_until(lambda: not is_alive(worker))


@pytest.mark.slow
def test_closing_an_executor_does_not_wait_for_a_hung_run(run, monkeypatch):
    monkeypatch.setattr(heartbeat, "HUNG_AFTER_S", 0.1)
    monkeypatch.setattr(heartbeat, "LEAST_WAIT_S", 0.1)
    with ProcessExecutor() as executor:
        launch = executor.start(trainable_job(hanging.Talker, out=run))
        wait_until(lambda: read_progress(run))
        worker = make_it(run, "hang_with_the_gil")
    assert (launch.failure, is_alive(worker), status_of(run)) == (HUNG, False, "interrupted")


def test_a_slow_run_and_a_long_save_are_not_taken_for_a_hang(tmp_path, monkeypatch):
    now = [0.0]
    for clock in "time.monotonic", "time.time":
        monkeypatch.setattr(clock, lambda: now[0])
    writer, watch = heartbeat.HeartbeatWriter(), heartbeat.HeartbeatWatch(tmp_path)

    def after(seconds):
        now[0] += seconds
        return watch.unresponsive_s(), watch.is_hung()

    writer.beat(tmp_path)
    assert [after(9), after(11), after(20)] == [(None, False), (20, False), (40, True)]
    writer.beat(tmp_path)
    with writer.saving(tmp_path):
        assert after(500) == (None, False)
    assert [after(119), after(2)] == [(None, False), (121, True)]


@pytest.mark.slow
def test_a_segfault_in_a_thread_is_told_of_once_at_the_next_launch(start, run):
    process = start("crashes.record_crashes('The test'); executors.ThreadExecutor().start(job).wait()")
    make_it(run, "segfault")
    assert process.wait(60) == -signal.SIGSEGV
    command = [sys.executable, "-m", "rollscope.main", "add-launcher", "--help"]
    told, again = (subprocess.run(command, capture_output=True, text=True, check=True).stderr for _ in range(2))
    assert told.startswith("rollscope: The test crashed on ")
    assert "(Segmentation fault)" in told
    trace = Path(told.split(" is in ")[1].strip())
    assert "in misbehave" in trace.read_text()
    assert (again, list(trace.parent.iterdir())) == ("", [trace])


@pytest.mark.slow
def test_a_segfault_in_a_worker_gives_its_traceback(run):
    (run.parent / "segfault").touch()
    with ProcessExecutor() as executor:
        (launch := executor.start(trainable_job(hanging.Talker, out=run))).wait()
    assert "Segmentation fault" in launch.failure.message
    assert "in misbehave" in launch.failure.details
    assert (launch.failure.lost, take_crashes()) == (True, [])

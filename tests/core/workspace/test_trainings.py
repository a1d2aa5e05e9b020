"""Trainings and sweeps from a script, with no Qt."""

import threading

import pytest

from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.training.execution import status
from rollscope.core.training.execution.executors import ThreadExecutor
from rollscope.core.training.jobs.job import resume_job, train_job
from rollscope.core.training.sweeps import status as sweep_status
from rollscope.core.training.sweeps.queue import TrialQueue
from rollscope.core.training.sweeps.sweep_file import SWEEP_FILE
from rollscope.core.workspace.workspace import Workspace
from support.sweeps import ENDLESS, record_of, running, states_of
from support.trainables import status_of, wait_until
from support.training_settings import QUICK

ENV, SETTINGS = QUICK["ppo"][0], QUICK["ppo"][1] | {"eval_every": 0}


@pytest.fixture
def workspace():
    workspace = Workspace()
    trackers = workspace.trainings, workspace.sweeps
    yield workspace
    for tracker in trackers:
        tracker.close()
    workspace.stop()


def until(workspace, condition):
    wait_until(lambda: workspace.catch_up() or condition())


def in_state(workspace, folder, state):
    trainings = workspace.trainings
    until(workspace, lambda: folder in trainings.by_folder and trainings.by_folder[folder].state == state)
    return trainings.by_folder[folder]


def endless(folder):
    return train_job(ENV, "ppo", SETTINGS, folder, steps=10**9)


def after_polls(workspace, count):
    polls = []
    workspace.follower.watchers.append(lambda roots, runs: polls.append(None))
    until(workspace, lambda: workspace.follower.poll_now() or len(polls) > count)


@pytest.mark.slow
def test_a_run_is_paused_stopped_and_resumed(workspace, tmp_path):
    trainings, folder, states = workspace.trainings, tmp_path / "run", []
    trainings.changed.connect(lambda: states.append(trainings.by_folder[folder].state))
    trainings.start(endless(folder))
    until(workspace, lambda: trainings.current and trainings.current.progress)
    trainings.pause(trainings.current)
    trainings.unpause(in_state(workspace, folder, "paused"))
    trainings.stop(in_state(workspace, folder, "running"))
    end = in_state(workspace, folder, "stopped").progress.step + 64
    changes = [state for before, state in zip([None, *states], states, strict=False) if state != before]
    assert changes == ["starting", "running", "paused", "running", "stopping", "stopped"]

    trainings.start(resume_job(folder, end))
    assert in_state(workspace, folder, "finished").progress.step == end
    assert workspace.roots == (folder,)


def test_a_refusal_goes_to_whoever_asked_or_else_stays_listed(workspace, tmp_path):
    trainings, heard, errors = workspace.trainings, [], []
    trainings.failed.connect(errors.append)
    trainings.start(train_job("Nowhere-v0", out=tmp_path / "a"), on_start=lambda why: heard.append(why) or True)
    until(workspace, lambda: heard)
    assert "unknown environment" in heard[0]
    assert (trainings.by_folder, errors) == ({}, [])

    trainings.start(train_job("Nowhere-v0", out=tmp_path / "b"))
    trainings.dismiss(in_state(workspace, tmp_path / "b", "not started"))
    assert errors[0].startswith("b was not started: ")
    assert not trainings.by_folder


def test_another_programs_run_is_stopped_and_then_no_longer_read(workspace, tmp_path, monkeypatch):
    readers, read = [], status.read_training
    monkeypatch.setattr(
        status, "read_training", lambda *args: readers.append(threading.current_thread()) or read(*args)
    )
    workspace.open([tmp_path])
    with ThreadExecutor() as elsewhere:
        elsewhere.start(endless(tmp_path / "run"))
        training = in_state(workspace, tmp_path / "run", "running")
        assert not workspace.trainings.ending_with_window
        workspace.trainings.stop(training)
        in_state(workspace, tmp_path / "run", "stopped")
    assert {thread.name for thread in readers} == {"rollscope-follower"}

    def is_left_alone():
        readers.clear()
        after_polls(workspace, 5)
        return not readers

    wait_until(is_left_alone, 20)
    workspace.close(workspace.roots)
    until(workspace, lambda: not workspace.trainings.by_folder)


def test_quitting_does_not_wait_for_a_follower_that_is_stuck_on_a_disk(workspace, tmp_path):
    trainings, folder, quit = workspace.trainings, tmp_path / "run", []
    trainings.start(endless(folder))
    until(workspace, lambda: trainings.current and trainings.current.progress)
    stuck, released = threading.Event(), threading.Event()
    workspace.follower.watchers.append(lambda roots, runs: stuck.set() or released.wait())
    try:
        stuck.wait()
        trainings.quit(lambda: quit.append(status_of(folder)))
        until(workspace, lambda: quit)
    finally:
        released.set()
    assert quit == ["stopped"]
    assert checkpoint_folders(folder)


def test_a_sweep_is_paused_and_stopped_on_quitting(workspace, tmp_path):
    sweeps, folder, quit = workspace.sweeps, tmp_path / "sweep", []
    sweeps.start(folder, record_of(ENDLESS, seeds=2, parallel=1))
    until(workspace, lambda: states_of(sweeps.current) == ["running", "queued"] and workspace.runs)
    sweeps.current_queue.pause(True)
    until(workspace, lambda: states_of(sweeps.current) == ["paused", "queued"])
    assert (sweeps.can_pause, sweeps.can_continue) == (False, True)
    assert sweeps.activity(sweeps.current) == "Paused · 0 of 2 finished"
    sweeps.quit(lambda: quit.append(sweeps.activity(sweeps.current)))
    until(workspace, lambda: quit)
    assert quit == ["Stopped · 0 of 2 finished"]
    after_polls(workspace, 2)
    assert sweeps.can_continue


@pytest.mark.slow
def test_of_another_programs_sweep_only_the_active_trials_are_read_again(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_status, "REREAD_LIVE_EVERY_S", 0)
    sweeps, folder, names, read = workspace.sweeps, tmp_path / "sweep", [], sweep_status.read_trial
    workspace.open([tmp_path])
    with running(folder, record_of(ENDLESS, seeds=3, parallel=1)):
        until(workspace, lambda: states_of(sweeps.current) == ["running", "queued", "queued"])
        assert sweeps.activity(sweeps.current) == "Running elsewhere · 0 of 3 finished"
        assert not sweeps.can_retry
        monkeypatch.setattr(sweep_status, "read_trial", lambda *args: names.append(args[1].name) or read(*args))
        after_polls(workspace, 3)
        assert set(names) == {sweeps.current.trials[0].name}
    until(workspace, lambda: sweeps.can_continue)
    assert states_of(sweeps.current) == ["queued"] * 3

    TrialQueue(tmp_path / "next", record_of({"steps": 64}, seeds=1)).run()
    until(workspace, lambda: states_of(sweeps.views.get(tmp_path / "next")) == ["finished"])
    workspace.close(workspace.roots)
    until(workspace, lambda: not sweeps.views)


def test_a_damaged_sweep_is_named_once(workspace, tmp_path):
    (tmp_path / SWEEP_FILE).write_text("{")
    errors = []
    workspace.sweeps.failed.connect(errors.append)
    workspace.open([tmp_path])
    after_polls(workspace, 5)
    (error,) = errors
    assert str(tmp_path / SWEEP_FILE) in error

"""Checkpoints by time, and checkpoints that someone is about to read."""

import errno
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.formats.rollscope.checkpoint_file import read_checkpoint_file
from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.training import loop
from rollscope.core.training.checkpoints.holds import CheckpointHold
from rollscope.core.training.jobs.job import fork_job, resume_job, train_job, trainable_job
from support.trainables import Walker, curves, final_weights
from support.training_settings import QUICK


@pytest.fixture
def always_due(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "LEAST_WORK_PER_SAVE", 0)


def execute(job, after_step=lambda step: None):
    loop.execute(job, threading.Event(), Progress(lambda step, _: after_step(step)))
    return rs.load(job.folder, cache=False)[0]


def saved(folder):
    return [(record.step, record.score) for record in map(read_checkpoint_file, checkpoint_folders(folder))]


def walk(folder, iterations, config=None, trainable=Walker, **options):
    return trainable_job(trainable, config, {"training_iteration": iterations}, folder, **options)


def test_a_crash_costs_only_the_time_since_the_last_timed_checkpoint(tmp_path, always_due):
    with pytest.raises(RuntimeError, match="fell off"):
        execute(walk(tmp_path, 9, {"crash_at": 7}))
    assert saved(tmp_path) == [(60, None)]


def test_timed_checkpoints_take_no_other_s_place(tmp_path, always_due):
    scores = {"scores": [1, 5, 9, 2, 0, 3, 0]}
    execute(walk(tmp_path, 7, scores, checkpoint_frequency=2, keep_checkpoints=2))
    assert saved(tmp_path) == [(20, 5), (60, 3), (70, 0)]


@pytest.mark.slow
@pytest.mark.parametrize("algo", QUICK)
def test_timed_checkpoints_change_nothing_that_is_learnt_or_kept(tmp_path, request, algo):
    env, settings = QUICK[algo]
    settings = settings | {"eval_every": 100, "checkpoint_every": 0, "max_episode_steps": 8}
    plain = execute(train_job(env, algo, settings, tmp_path / "plain", steps=256))
    request.getfixturevalue("always_due")

    def crash(step):
        if step > 150:
            raise MemoryError

    with pytest.raises(RuntimeError, match="MemoryError"):
        execute(train_job(env, algo, settings, tmp_path / "timed", steps=256), crash)
    assert [100 <= step <= 150 for step, _ in saved(tmp_path / "timed")] == [True]
    timed = execute(resume_job(tmp_path / "timed"))
    assert (curves(timed), saved(timed.path), timed.problems) == (curves(plain), saved(plain.path), ())
    assert final_weights(timed.path) == final_weights(plain.path)


class Stateless(rs.Trainable):
    def step(self):
        return {"loss": 1}


class Shy(Walker):
    def save_checkpoint(self, checkpoint_dir):
        if self.count < 3:
            raise ValueError("no model yet")


def test_a_trainable_that_cannot_save_trains_on(tmp_path, always_due):
    seen = []
    execute(walk(tmp_path / "a", 3, None, Stateless), lambda _: seen.extend(saved(tmp_path / "a")))
    assert not seen
    run = execute(walk(tmp_path / "b", 3, None, Shy))
    assert (run.status, ["no model yet" in problem.message for problem in run.problems]) == ("finished", [True])


def without_locks(monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)


def read_only(monkeypatch):
    def touch(path, usual=Path.touch, **options):
        if path.parent.name.startswith("checkpoint_"):
            raise PermissionError(errno.EACCES, "Permission denied")
        usual(path, **options)

    monkeypatch.setattr(Path, "touch", touch)


@pytest.mark.skipif(os.name == "nt", reason="there is no flock")
@pytest.mark.parametrize("disk", [lambda _: None, without_locks, read_only], ids=["usual", "no-locks", "read-only"])
def test_a_fork_that_waits_finds_its_checkpoint(tmp_path, monkeypatch, disk):
    disk(monkeypatch)
    first, waiting = tmp_path / "parent/checkpoint_000000", []

    def ask_for_a_fork(step):
        if step == 20:
            job = fork_job(first, tmp_path / "fork", trust=True)
            waiting.append(pickle.loads(pickle.dumps(job)) if disk is read_only else job)

    parent = execute(walk(tmp_path / "parent", 6, checkpoint_frequency=1, keep_checkpoints=1), ask_for_a_fork)
    assert [step for step, _ in saved(parent.path)] == [10, 60]
    assert curves(execute(waiting[0])) == curves(parent, after=10)
    assert not list(first.glob(".*"))


def test_a_dropped_hold_lets_the_checkpoint_go(tmp_path):
    holds, seen = [], {}

    def hold_a_while(step):
        seen[step] = [step for step, _ in saved(tmp_path)]
        holds[:] = [CheckpointHold(tmp_path / "checkpoint_000000")] if step == 20 else holds if step < 40 else []

    execute(walk(tmp_path, 5, checkpoint_frequency=1, keep_checkpoints=1), hold_a_while)
    assert (seen[40], seen[50]) == ([10, 30], [40])


def test_a_hold_outlives_the_program_that_sent_its_job_away(tmp_path):
    code = "import pickle, sys; from rollscope.core.training.jobs.job import fork_job; job = fork_job(sys.argv[1]); "
    code += "sys.stdout.buffer.write(pickle.dumps(job))"
    orders = []

    def ask_elsewhere(step):
        if step == 20:
            command = [sys.executable, "-c", code, tmp_path / "checkpoint_000000"]
            orders.append(subprocess.run(command, capture_output=True, check=True).stdout)

    parent = execute(walk(tmp_path, 4, checkpoint_frequency=1, keep_checkpoints=1), ask_elsewhere)
    assert curves(execute(pickle.loads(orders[0]).trusted())) == curves(parent, after=10)

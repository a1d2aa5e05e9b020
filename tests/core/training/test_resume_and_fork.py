import json
import os
import shlex
import subprocess
import sys

import gymnasium as gym
import pytest

import rollscope as rs
from rollscope.core.commands import run_command
from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.training.execution.executors import ThreadExecutor
from rollscope.core.training.jobs.command_line import command_for
from rollscope.core.training.jobs.job import train_job
from support.live import Live
from support.trainables import curves, files_of, final_weights, status_of
from support.training_settings import QUICK

STEPS = 384
RECORDING = {"eval_every": 250, "checkpoint_every": 128}

# Kills itself at a given call of a given function, so that each awkward moment is hit for certain.
DOOMED = """
import json, os, signal, sys
from pkgutil import resolve_name
import rollscope as rs

owner, name, calls, arguments = sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4])
owner = resolve_name(owner)
usual = getattr(owner, name)

def counted(*positional, **named):
    global calls
    calls -= 1
    if not calls:
        os.kill(os.getpid(), signal.SIGKILL)
    return usual(*positional, **named)

setattr(owner, name, counted)
rs.train(**arguments)
"""


def arguments_for(algo, out):
    env, settings = QUICK[algo]
    return {"env": env, "algo": algo, "steps": STEPS, "seed": 5, "out": str(out), **settings, **RECORDING}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    runs = {}

    def run_of(algo):
        if algo not in runs:
            runs[algo] = rs.train(**arguments_for(algo, tmp_path_factory.mktemp(algo)))
        return runs[algo]

    return run_of


def episode_files(folder):
    return {file.name for file in folder.glob("episodes/*")}


def episode_rows(folder):
    rows = map(json.loads, (folder / "episodes.jsonl").read_text().splitlines())
    return [(row["episode"], row["step"], row["return"], row["length"]) for row in rows]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="there is no SIGKILL")
@pytest.mark.parametrize(
    ("algo", "owner", "name", "call"),
    [
        pytest.param(
            "ppo", "rollscope.core.training.checkpoints.store", "_reach_the_disk", 2, id="ppo-in-a-checkpoint"
        ),
        pytest.param("dqn", "rollscope.core.recording.run_folder", "write_signals", 2, id="dqn-in-a-recording"),
        pytest.param("sac", "rollscope.core.training.run_reporter:RunReporter", "log_episode", 23, id="sac-in-a-step"),
    ],
)
def test_killed_and_resumed_equals_never_interrupted(tmp_path, uninterrupted, algo, owner, name, call):
    arguments = json.dumps(arguments_for(algo, tmp_path))
    assert subprocess.run([sys.executable, "-c", DOOMED, owner, name, str(call), arguments]).returncode == -9
    before = files_of(tmp_path)
    live = Live(tmp_path)
    killed, whole = live.run(), uninterrupted(algo)
    assert (killed.status, killed.problems) == ("interrupted", ())
    assert 0 < len(killed.checkpoints) < len(whole.checkpoints)
    assert files_of(tmp_path) == before

    rs.resume(tmp_path)
    resumed = live.run()
    assert (resumed.status, resumed.id, resumed.problems) == ("finished", killed.id, ())
    assert final_weights(tmp_path) == final_weights(whole.path)
    assert curves(resumed) == curves(whole)
    assert episode_rows(tmp_path) == episode_rows(whole.path)
    assert episode_files(tmp_path) == episode_files(whole.path)
    assert [video.step for video in resumed.videos] == [video.step for video in whole.videos]
    assert not list(tmp_path.rglob(".draft*"))


@pytest.mark.parametrize("algo", QUICK)
def test_a_fork_with_nothing_changed_repeats_its_parent(tmp_path, uninterrupted, algo):
    parent = uninterrupted(algo)
    source = parent.checkpoints[1]
    child = rs.fork(source.file, tmp_path)
    assert (child.parent.run_id, child.parent.step, child.problems) == (parent.id, source.step, ())
    assert final_weights(tmp_path) == final_weights(parent.path)
    assert curves(child) == curves(parent, after=source.step)


def test_a_finished_run_ends_with_a_checkpoint_and_an_episode(uninterrupted):
    run = uninterrupted("ppo")
    video, checkpoint = run.videos[-1], run.checkpoints[-1]
    assert (video.step, video.step_unit, checkpoint.step) == (STEPS, "env_step", STEPS)
    assert len(rs.open_video(video.file)) == video.frames == video.episode_return + 1
    assert video.signals_file.exists()
    assert checkpoint.parameters == (4 * 8 + 8) * 2 + (8 * 2 + 2) + (8 + 1)
    assert (run.hparams["env"], run.hparams["hidden"]) == ("CartPole-v1", [8])


def test_a_fork_takes_its_changes_and_refuses_what_does_not_fit(tmp_path, uninterrupted):
    parent = uninterrupted("ppo")
    source = parent.checkpoints[1].file
    with pytest.raises(rs.InputError, match=r"hidden=\[9\] does not fit"):
        rs.fork(source, tmp_path / "child", hidden=[9])
    with pytest.raises(rs.InputError, match="is at step 384 already"):
        rs.fork(parent.checkpoints[-1].file, tmp_path / "child")
    assert not list(tmp_path.iterdir())
    frozen = rs.fork(source, tmp_path / "child", steps=320, lr=0)
    assert final_weights(frozen.path) == (source / "model.safetensors").read_bytes()


@pytest.mark.slow
def test_the_copied_command_repeats_a_run_and_a_fork(tmp_path, uninterrupted):
    parent = uninterrupted("ppo")
    child = rs.fork(parent.checkpoints[0].file, tmp_path / "it's a $(fork)", steps=192, gamma=0.5)
    rs.resume(child, steps=256)
    for number, run in enumerate([parent, child]):
        out = tmp_path / f"again; {number}"
        program, command, *arguments = shlex.split(command_for(run.path, out))
        assert (program, run_command(command, arguments)) == ("rollscope", 0)
        assert final_weights(out) == final_weights(run.path)


def test_a_function_may_make_the_environment_and_is_asked_for_again(tmp_path, uninterrupted):
    def make():
        return gym.make("CartPole-v1", render_mode="rgb_array")

    rs.train(**arguments_for("ppo", tmp_path) | {"env": make, "steps": 64, "lr_schedule": "constant"})
    with pytest.raises(rs.InputError, match="as env="):
        rs.resume(tmp_path, 128)
    assert rs.resume(tmp_path, 128, env=make).checkpoints[-1].step == 128


@pytest.mark.slow
def test_runs_in_threads_do_not_disturb_each_other(tmp_path, uninterrupted):
    env, settings = QUICK["ppo"]
    executor = ThreadExecutor()
    endless = executor.start(train_job(env, "ppo", settings | {"eval_every": 0}, tmp_path / "endless", steps=10**9))
    try:
        same = executor.start(train_job(env, "ppo", settings | RECORDING | {"seed": 5}, tmp_path / "same", steps=STEPS))
        same.wait()
        assert executor.active() == [endless]
    finally:
        executor.close()
    assert (same.failure, endless.failure, status_of(endless.job.folder)) == (None, None, "stopped")
    assert checkpoint_folders(endless.job.folder)
    assert final_weights(same.job.folder) == final_weights(uninterrupted("ppo").path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train CartPol-v1", "did you mean CartPole-v1"),
        ("train CartPole-v1 --algo a2c", "'a2c' is not installed"),
        ("train CartPole-v1 --steps 0", "at least 1"),
        ("train CartPole-v1 --set lr", "KEY=VALUE"),
        ("train CartPole-v1 --set lr=fast", "lr must be a number"),
        ("train CartPole-v1 --threads 0", "threads must be"),
        ("train CartPole-v1 --plugin missing.py", "no such file"),
        ("train Pendulum-v1 --algo dqn", "Box"),
        ("fork .", "not a Rollscope checkpoint"),
    ],
)
def test_a_bad_argument_gives_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    command, *rest = arguments.split()
    with pytest.raises(SystemExit, match="2"):
        run_command(command, [*rest, "--out", "runs/new"])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())

import subprocess
import sys

import pytest

import rollscope as rs
from rollscope.core.analysis.seeds.grouping import Rule, group_runs
from rollscope.core.commands import run_command
from rollscope.core.runs import Status
from rollscope.core.training.control import stop_run
from rollscope.core.training.execution.executors import ThreadExecutor
from rollscope.core.training.progress_file import read_progress
from rollscope.core.training.sweeps.opening import job_for, retrying
from rollscope.core.training.sweeps.queue import TrialQueue
from rollscope.core.training.sweeps.status import read_sweep
from rollscope.core.training.sweeps.sweep_file import read_sweep_file
from support.sweeps import ENDLESS, ENV, PLUGIN, SMALL, SMALL_FLAGS, record_of, running, states_of, wait_for_states
from support.trainables import curves, files_of, final_weights, status_of, wait_until

pytestmark = pytest.mark.slow


def command(folder, *flags):
    return [ENV, "--out", str(folder), "--plugin", str(PLUGIN), *SMALL_FLAGS, *flags]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        run_command("sweep", list(map(str, arguments)))
    (line,) = capsys.readouterr().err.splitlines()
    assert ending.value.code == 2
    return line


def test_trials_are_ordinary_runs_whose_seeds_group(tmp_path):
    space = {"grid": {"lr": [1e-2, 1e-4]}, "executor": "thread", "plugins": PLUGIN, **SMALL}
    runs = rs.sweep(ENV, out=tmp_path / "sweep", seeds=2, **space)
    assert [(run.hparams["lr"], run.hparams["seed"]) for run in runs] == [(1e-2, 0), (1e-4, 0), (1e-2, 1), (1e-4, 1)]
    everything = rs.load(tmp_path / "sweep")
    assert (len(everything), everything.problems) == (4, [])
    groups = {frozenset(group.run_ids) for group in group_runs(runs, Rule())}
    assert groups == {frozenset(run.id for run in runs[first::2]) for first in (0, 1)}
    alone = rs.train(ENV, seed=1, out=tmp_path / "alone", lr=1e-4, plugins=PLUGIN, **SMALL)
    assert final_weights(alone.path) == final_weights(runs[3].path)

    before = files_of(runs[0].path)
    assert len(rs.sweep(ENV, out=tmp_path / "sweep", seeds=3, **space)) == 6
    assert files_of(runs[0].path) == before


def test_a_failed_trial_ends_no_other_and_is_retried_only_when_asked(tmp_path, capsys):
    (crash := tmp_path / "crash").touch()
    folder = tmp_path / "sweep"
    arguments = command(folder, "--executor", "thread", "--parallel", "1", "--grid", f"env_kwargs.crash_if={crash},no")
    assert run_command("sweep", arguments) == 1
    printed = capsys.readouterr()
    assert "failed: KeyError: 'a bad mood'" in printed.err
    assert "1 of 2 finished, 1 failed" in printed.out
    assert "Traceback" in read_sweep(folder).trials[0].ending.details

    crash.unlink()
    assert run_command("sweep", arguments) == 1
    capsys.readouterr()
    assert str(PLUGIN) in refusal(capsys, "--out", folder, "--retry")
    assert run_command("sweep", ["--out", str(folder), "--retry", "--trust"]) == 0
    retried, sound = read_sweep(folder).trials
    assert final_weights(retried.folder) == final_weights(sound.folder)
    assert "other settings" in refusal(capsys, *arguments, "--set", "gamma=0.5")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["CartPool-v1"], "CartPool"),
        (["Pendulum-v1", "--algo", "dqn"], "iscrete"),
        (["CartPole-v1", "--grid", "lr=1", "--grid", "lr=2"], "twice"),
        (["CartPole-v1", "--samples", "3"], "--random"),
        (["CartPole-v1", "--executor", "thread", "--ray-address", "auto"], "for the ray executor"),
        (["CartPole-v1", "--executor", "ray", "--gpus-per-trial", "1.5"], "whole number"),
        ([], "is not a sweep"),
        (["--seeds", "2"], "name an environment"),
    ],
)
def test_a_refused_sweep_writes_nothing(tmp_path, capsys, arguments, cause):
    assert cause in refusal(capsys, *arguments, "--out", tmp_path / "sweep")
    assert not list(tmp_path.iterdir())


def test_the_queue_keeps_its_limit_and_obeys(tmp_path):
    with running(tmp_path, record_of(ENDLESS, seeds=4, parallel=1)) as queue:
        wait_for_states(queue, "running", "queued", "queued", "queued")
        with pytest.raises(rs.InputError, match="another program"):
            TrialQueue(tmp_path, read_sweep_file(tmp_path)).run()
        queue.pause(True)
        queue.limit_to(2)
        queue.stop_trials(["seed1"])
        wait_for_states(queue, "paused", "stopped", "queued", "queued")
        queue.pause(False)
        wait_for_states(queue, "running", "stopped", "running", "queued")
        stop_run(tmp_path / "seed0")
        wait_for_states(queue, "stopped", "stopped", "running", "running")
        queue.retry(["seed1"])
        queue.stop_trials(["seed2"])
        wait_for_states(queue, "stopped", "running", "stopped", "running")
        wait_until(lambda: read_progress(tmp_path / "seed3"))
    view = read_sweep(tmp_path)
    assert states_of(view) == states_of(queue.view) == ["stopped", "queued", "stopped", "queued"]
    assert (view.is_live, view.limit) == (False, 2)
    assert (tmp_path / "seed3/checkpoint_000000").is_dir()


def test_a_trial_below_the_median_is_stopped_unless_the_user_retries_it(tmp_path):
    moods = [{"pay": 1}, {"pay": 2}, {"pay": 3}, {"pay": 9, "sleep_s": 0.001}, {"pay": 0, "sleep_s": 0.003}]
    settings = {"steps": 640, "max_episode_steps": 4, "checkpoint_every": 0}
    record = record_of(settings, grid={"env_kwargs": moods}, parallel=1, median_stop=True)
    view = TrialQueue(tmp_path, record).run()
    assert states_of(view) == [*["finished"] * 4, "below median"]
    poor = view.trials[-1]
    assert poor.ending.message.endswith("its return was 0, and the median 10")
    assert 192 <= poor.progress.step < 640
    assert retrying(view.record) == view.record
    assert states_of(TrialQueue(tmp_path, retrying(view.record, [poor.name])).run()) == ["finished"] * 5


@pytest.mark.skipif(sys.platform == "win32", reason="SIGKILL")
def test_a_killed_sweep_continues_without_repeating_anything(tmp_path):
    (wait := tmp_path / "wait").touch()
    folder = tmp_path / "sweep"
    arguments = command(
        folder, "--executor", "thread", "--parallel", "1", "--grid", f"env_kwargs.wait_if=no,{wait},nay"
    )
    with subprocess.Popen([sys.executable, "-P", "-m", "rollscope.main", "sweep", *arguments]) as process:
        try:
            wait_until(lambda: len(list(folder.glob("*/checkpoint_000000"))) == 2)
        finally:
            process.kill()
    view = read_sweep(folder)
    finished, interrupted, _ = (trial.folder for trial in view.trials)
    assert (states_of(view), view.is_live) == (["finished", "queued", "queued"], False)
    assert status_of(interrupted) is Status.INTERRUPTED
    before = files_of(finished) | files_of(interrupted / "checkpoint_000000")
    wait.unlink()
    assert run_command("sweep", arguments) == 0
    assert files_of(finished) | files_of(interrupted / "checkpoint_000000") == before
    assert len({final_weights(trial.folder) for trial in view.trials}) == 1
    assert len({str(curves(run)["episode/return"]) for run in rs.load(folder)}) == 1


def test_a_trial_that_was_left_running_is_watched_and_not_started_twice(tmp_path):
    record, executor = record_of(ENDLESS, seeds=2, parallel=1), ThreadExecutor()
    orphan = executor.start(job_for(tmp_path, record.plan, record.plan.trials[1]))
    try:
        wait_until(lambda: status_of(tmp_path / "seed1"))
        with running(tmp_path, record) as queue:
            wait_for_states(queue, "queued", "running")
        assert orphan.wait(60)
        assert status_of(tmp_path / "seed1") is Status.STOPPED
    finally:
        executor.close()

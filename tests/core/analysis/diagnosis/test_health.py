import math
import os
import time

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.analysis.diagnosis.health import HealthState
from rollscope.core.runs import Series, Status
from rollscope.core.runs.series import Restart
from support.live import age
from support.simple_logs import write_run
from support.troubled import run_of

NAN, START = math.nan, 1.7e9
PLANNED = {"total_timesteps": 10_000}


def timed(points, gap_s, hparams=None, **fields):
    return run_of({"loss": np.ones(points)}, hparams, START + gap_s * np.arange(-points + 1, 1), **fields)


@pytest.mark.parametrize(
    ("run", "quiet_s", "state"),
    [
        (timed(50, 1, PLANNED), 100, "live"),
        (timed(50, 1, PLANNED), 600, "silent"),
        (timed(50, 600, PLANNED), 3000, "live"),
        (timed(50, 600, PLANNED), 7000, "silent"),
        (timed(99, 1, PLANNED), 600, "finished"),
        (timed(50, 1), 600, "idle"),
        (timed(50, 1, status=Status.RUNNING), 600, "silent"),
        (timed(50, 1, PLANNED, status=Status.PAUSED), 600, "paused"),
        (timed(50, 1, PLANNED, status=Status.STOPPED), 600, "stopped"),
        (timed(50, 1, status=Status.INTERRUPTED), 1, "silent"),
        (timed(50, 1, status=Status.FAILED), 1, "failed"),
        (run_of({}, status=Status.RUNNING), 600, "live"),
        (run_of({}), 600, "idle"),
    ],
)
def test_silence_is_measured_against_the_runs_own_rhythm_and_plan(run, quiet_s, state):
    found = rs.health(run, START + quiet_s)
    assert (found.state, found.needs_attention) == (state, state in ("silent", "failed"))


def test_pauses_that_recur_belong_to_the_rhythm_and_a_single_one_does_not():
    def state(*pauses_at):
        gaps = np.ones(1000)
        gaps[list(pauses_at)] = 900
        times = START - gaps.sum() + gaps.cumsum()
        return rs.health(run_of({"loss": gaps}, {"total_timesteps": 1e6}, times), START + 1000).state

    assert (state(100, 400), state(100), state(990)) == ("live", "silent", "silent")


@pytest.mark.parametrize(
    ("tag", "values", "step"),
    [
        ("train/loss", [1, NAN, 1, 1], 200),
        ("train/loss", [1, 1, math.inf], 300),
        ("train/loss", [NAN, NAN], 100),
        ("train/loss", [NAN, NAN, 1, 1], None),
        ("train/loss", [1, NAN] * 5, None),
        ("reward", [1, 2, NAN, NAN], 300),
        ("reward", [NAN, NAN], None),
        ("eval/reward", [1, NAN, NAN, 2, NAN, NAN], None),
        ("eval/reward", [1, NAN, 2, NAN, NAN, NAN], 400),
        ("grad_norm", [1, math.inf, 1], None),
        ("num_parameters", [5, NAN, NAN], None),
        ("losses/explained_variance", [0.5, 0.9, NAN, NAN], None),
    ],
)
def test_nan_for_nothing_to_report_is_no_fault(tag, values, step):
    found = rs.health(run_of({tag: values}, status=Status.FINISHED))
    assert (found.non_finite and found.non_finite.step, found.needs_attention) == (step, step is not None)


def test_a_nan_that_a_resume_went_back_over_does_not_count():
    run = run_of({})
    run.series["loss"] = Series.of("loss", [1, 2, 2, 3], [1, NAN, 1, 1], restarts=[Restart(2, 2)])
    assert rs.health(run).non_finite is None


def test_a_log_without_a_clock_goes_by_its_files_and_fails_by_its_console(tmp_path):
    def found():
        return rs.health(rs.load(tmp_path, cache=False)[0])

    write_run(tmp_path, {"loss": [3, 2, 1]})
    assert found().state is HealthState.IDLE
    os.utime(tmp_path / "metrics.jsonl", (time.time(),) * 2)
    assert found().state is HealthState.LIVE
    (tmp_path / "output.log").write_text('Traceback (most recent call last):\n  File "a.py"\nOSError: disk full\n')
    age(tmp_path)
    assert (found().state, found().reason) == ("failed", "OSError: disk full")


@pytest.mark.slow
def test_a_model_that_a_callback_ended_early_has_finished_once_it_is_saved(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import CheckpointCallback, StopTrainingOnMaxEpisodes
    from stable_baselines3.common.logger import configure

    from support.sb3_models import small

    def state():
        (run,) = rs.load(tmp_path, cache=False)
        return rs.health(run, time.time() + 7200).state

    model = small(PPO, "CartPole-v1", n_steps=32, batch_size=32, n_epochs=1)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(10_000, [StopTrainingOnMaxEpisodes(6), CheckpointCallback(40, str(tmp_path))])
    model.logger.close()
    for name in "best_model", "latest", f"rl_model_{model.num_timesteps}_steps":
        model.save(tmp_path / name)
    assert state() == "silent"
    model.save(tmp_path / "ppo_cartpole")
    assert state() == "finished"

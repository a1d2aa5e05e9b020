import subprocess
import sys

import gymnasium as gym
import pytest

import rollscope as rs
from rollscope.core.formats.rollscope.checkpoint_file import read_checkpoint_file
from rollscope.core.training import loop, run_reporter
from rollscope.core.training.control import stop_run
from support.points import only_run

SETTINGS = {"n_envs": 1, "n_steps": 32, "n_epochs": 1, "eval_episodes": 2, "hidden": [4], "checkpoint_every": 0}
SETTINGS["keep_episodes"] = False  # or the check that episodes repeat would make a copy of the environment too


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("rollscope.core.training.control.POLL_EVERY_S", 0)
    monkeypatch.setattr(run_reporter, "GIVE_UP_AFTER_S", 0)


def maker(folder=None, copy=0, at_step=0):
    """That copy of the environment asks the run to stop. Copy 0 trains, and the others evaluate."""
    made = []

    class Stopping(gym.Wrapper):
        steps = 0

        def step(self, action):
            self.steps += 1
            if folder and made.index(self) == copy + 1 and self.steps == at_step:  # the first only shows its kind
                stop_run(folder)
            return self.env.step(action)

    def make():
        made.append(Stopping(gym.make("CartPole-v1")))
        made[-1].metadata = {}
        return made[-1]

    return make, made


def outcome(folder):
    run, last = only_run(folder), max(folder.glob("checkpoint_*"))
    curves = {
        tag: [part[each.current_positions()].tolist() for part in (each.steps, each.values)]
        for tag, each in run.series.items()
    }
    weights = (last / "model.safetensors").read_bytes()
    return run.status, curves, [video.step for video in run.videos], weights, read_checkpoint_file(last).score


@pytest.mark.slow
@pytest.mark.parametrize("copy", [1, 2])
@pytest.mark.parametrize(("eval_every", "saved_at"), [(32, 32), (0, 64)])
def test_an_evaluation_is_given_up_and_done_on_resuming(tmp_path, copy, eval_every, saved_at):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    rs.train(maker()[0], steps=64, out=whole, eval_every=eval_every, **SETTINGS)
    rs.train(maker(parts, copy, 2)[0], steps=64, out=parts, eval_every=eval_every, **SETTINGS)
    stopped = only_run(parts)
    assert (stopped.status, [each.step for each in stopped.checkpoints]) == ("stopped", [saved_at])
    assert "eval/return" not in stopped.series
    rs.resume(parts, env=maker()[0])
    assert outcome(parts) == outcome(whole)


@pytest.mark.slow
def test_a_long_collection_is_given_up_for_the_checkpoint_before_it(tmp_path, monkeypatch):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    rs.train(maker()[0], steps=96, out=whole, eval_every=0, **SETTINGS)
    for name in "LONG_STEP_S", "STOP_GRACE_S", "LEAST_WORK_PER_SAVE":
        monkeypatch.setattr(loop, name, 0)
    make, made = maker(parts, 0, 70)
    rs.train(make, steps=96, out=parts, eval_every=0, **SETTINGS)
    assert 70 <= made[1].steps < 75
    assert [each.step for each in only_run(parts).checkpoints] == [64]
    rs.resume(parts, env=maker()[0])
    assert outcome(parts) == outcome(whole)


WARNED = """
import faulthandler, signal, sys
import rollscope as rs

class Warned(rs.Trainable):
    def step(self):
        signal.raise_signal(signal.SIGUSR1)
        return {}

{handler}
rs.run(Warned, stop={"training_iteration": int(sys.argv[2])}, name="run", storage_path=sys.argv[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="a cluster's signals")
@pytest.mark.parametrize(
    ("handler", "status", "steps"),
    [
        ("", "stopped", 10**9),
        ("signal.signal(signal.SIGUSR1, lambda *_: None)", "finished", 3),
        ("faulthandler.register(signal.SIGUSR1)", "finished", 3),
    ],
)
def test_a_schedulers_warning_stops_and_saves_unless_it_is_handled(tmp_path, handler, status, steps):
    command = [sys.executable, "-c", WARNED.replace("{handler}", handler), str(tmp_path), str(steps)]
    subprocess.run(command, check=False, capture_output=True, timeout=120)
    run = only_run(tmp_path)
    assert (run.status, len(run.checkpoints)) == (status, 1)

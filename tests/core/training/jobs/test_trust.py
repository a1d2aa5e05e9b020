import json
import shlex
import subprocess
import sys

import pytest

import rollscope as rs
from rollscope.core.base.plugins import classes_in, load_plugin
from rollscope.core.training.algorithms.ppo import PPO
from rollscope.core.training.jobs.command_line import command_for
from rollscope.core.training.jobs.job import resume_job
from support.trainables import curves, files_of

SCRIPT = """
from pathlib import Path
import rollscope as rs

Path(__file__).with_name("ran").touch()

class Doubler(rs.Trainable):
    def setup(self, config):
        self.value = config["start"]
    def step(self):
        self.value *= 2
        return {"value": self.value}
    def save_checkpoint(self, folder):
        return {"value": self.value}
    def load_checkpoint(self, state):
        self.value = state["value"]

if __name__ == "__main__":
    config = {"start": 3, "note": "it's \\"$HOME\\""}
    rs.run(Doubler, "exp", config, {"training_iteration": 2}, Path(__file__).with_name("runs"))
"""

ENV_PLUGIN = """
import gymnasium as gym
gym.register("PluginPole-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=5)
"""
TINY = {"steps": 16, "n_envs": 1, "n_steps": 16, "batch_size": 16, "n_epochs": 1, "eval_episodes": 1}


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def scripted_run(tmp_path):
    (tmp_path / "doubling.py").write_text(SCRIPT)
    subprocess.run([sys.executable, tmp_path / "doubling.py"], check=True)
    (tmp_path / "ran").unlink()
    return rs.load(tmp_path / "runs")[0]


@pytest.mark.slow
@pytest.mark.parametrize("by", ["trust", "plugin", "moved plugin"])
def test_a_trainable_runs_only_when_allowed(tmp_path, scripted_run, by):
    before = files_of(tmp_path)
    with pytest.raises(rs.InputError, match=r"the Trainable Doubler in .*doubling\.py.*--plugin.*--trust"):
        rs.resume(scripted_run, steps=3)
    with pytest.raises(rs.InputError, match="--trust"):
        rs.fork(scripted_run.checkpoints[0].file, tmp_path / "fork", steps=3)
    assert files_of(tmp_path) == before

    script = tmp_path / "doubling.py"
    if by == "moved plugin":
        script = script.rename(tmp_path / "renamed.py")
    resumed = rs.resume(scripted_run, steps=3, **{"trust": True} if by == "trust" else {"plugins": script})
    assert curves(resumed)["value"] == [(1, 6), (2, 12), (3, 24)]


@pytest.mark.slow
def test_the_copied_command_repeats_a_trainable(tmp_path, scripted_run):
    _, *arguments = shlex.split(command_for(scripted_run.path, tmp_path / "again"))
    subprocess.run([sys.executable, *arguments], check=True)
    (again,) = rs.load(tmp_path / "again")
    assert (curves(again), again.hparams) == (curves(scripted_run), scripted_run.hparams)
    assert curves(rs.resume(again, steps=3, trust=True))["value"][-1] == (3, 24)


def test_a_run_names_its_plugin_and_any_module_that_it_would_import(tmp_path):
    plugin = tmp_path / "plugin_pole.py"
    plugin.write_text(ENV_PLUGIN)
    run = rs.train("PluginPole-v0", out=tmp_path / "run", plugins=[plugin], **TINY)
    assert resume_job(run.path).outside_code() == [f"the plugin {plugin}"]
    assert rs.resume(run, 32, plugins=[plugin]).checkpoints[-1].step == 32
    assert shlex.join(["--plugin", str(plugin)]) in command_for(run.path)

    stored = json.loads((run.path / "run.json").read_text())
    stored["recipe"]["config"] |= {"env": "my_envs:Pole-v0", "custom_model": "my_models.Net"}
    (run.path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(rs.InputError, match=r"env=my_envs:Pole-v0 .* custom_model=my_models\.Net"):
        rs.resume(run, 48, plugins=[plugin])


def test_naming_an_algorithm_by_its_class_does_not_allow_what_its_settings_name(tmp_path):
    run = rs.train("CartPole-v1", out=tmp_path / "run", **TINY)
    stored = json.loads((run.path / "run.json").read_text())
    stored["recipe"]["trainable"] = {"module": PPO.__module__, "name": "PPO"}
    stored["recipe"]["config"]["wrappers"] = "my_wrappers.Noisy"
    (run.path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(rs.InputError, match=r"outside Rollscope: the wrapper my_wrappers\.Noisy"):
        rs.resume(run, 32)


def test_a_plugin_does_not_allow_a_wrapper_that_writes_files(tmp_path):
    run = rs.train("CartPole-v1", out=tmp_path / "run", **TINY)
    stored = json.loads((run.path / "run.json").read_text())
    stored["recipe"]["config"]["wrappers"] = f"Monitor({str(tmp_path / 'written')!r})"
    (run.path / "run.json").write_text(json.dumps(stored))
    (plugin := tmp_path / "other.py").touch()
    with pytest.raises(rs.InputError, match="outside Rollscope: the wrapper Monitor"):
        rs.resume(run, 32, plugins=[plugin])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\nx / 0", "failed in line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("import rollscope\nrollscope.train('CartPole-v1')", "starts training as it is loaded"),
    ],
)
def test_a_broken_plugin_is_named_with_its_cause(tmp_path, source, cause):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(rs.InputError, match=rf"broken\.py.*{cause}"):
        load_plugin(tmp_path / "broken.py")


def test_a_plugin_runs_again_only_when_edited_and_hides_no_module(tmp_path):
    file = tmp_path / "json.py"
    file.write_text(SCRIPT)
    first = load_plugin(file)
    assert load_plugin(file) is first
    assert sys.modules["json"] is json
    file.write_text(SCRIPT.replace("Doubler", "Twicer"))
    assert [each.__name__ for each in classes_in(load_plugin(file), rs.Trainable)] == ["Twicer"]

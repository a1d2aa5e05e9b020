"""An algorithm from outside Rollscope, through all that a built-in one goes through."""

import json
import shlex
import sys

import pytest

import rollscope as rs
from rollscope.core.base.plugins import load_plugin
from rollscope.core.commands import run_command
from rollscope.core.training.algorithms.registry import list_algorithms, settings_of
from rollscope.core.training.jobs.command_line import command_for
from rollscope.core.training.jobs.job import train_job
from rollscope.core.training.sweeps.sweep_file import read_sweep_file
from support.plugin_algorithm import QUICK, forget_plugins, write_plugin
from support.trainables import final_weights

ENV = "CartPole-v1"


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    forget_plugins(monkeypatch)
    yield write_plugin(tmp_path / "lab_algorithm.py")
    sys.modules.pop("lab_algorithm", None)


def as_a_new_process(plugin, monkeypatch):
    forget_plugins(monkeypatch)
    sys.modules.pop(plugin.stem, None)
    plugin.with_suffix(".ran").unlink()


def refusal(capsys, command, *arguments):
    with pytest.raises(SystemExit):
        run_command(command, list(map(str, arguments)))
    return capsys.readouterr().err


def train(plugin, out, steps=128, **settings):
    return rs.train(ENV, "reinforce", steps, out=out, plugins=plugin, **QUICK | settings)


@pytest.mark.slow
def test_it_resumes_and_forks_exactly_with_its_own_state_and_settings(plugin, tmp_path, monkeypatch):
    whole, half = train(plugin, tmp_path / "whole"), train(plugin, tmp_path / "half", 64)
    assert (whole.hparams["algo"], whole.hparams["baseline_rate"], whole.hparams["lr"]) == ("reinforce", 0.5, 0.01)
    as_a_new_process(plugin, monkeypatch)
    same = rs.fork(whole.checkpoints[0], tmp_path / "same", trust=True)
    resumed = rs.resume(half, 128, plugins=plugin)
    assert final_weights(whole.path) == final_weights(half.path) == final_weights(same.path)
    assert list(resumed.series["train/baseline"].values) == list(whole.series["train/baseline"].values)

    frozen = rs.fork(whole.checkpoints[0], tmp_path / "frozen", plugins=plugin, baseline_rate=0)
    assert set(frozen.series["train/baseline"].values) == {whole.series["train/baseline"].values[1]}
    with pytest.raises(rs.InputError, match=r"baseline_rate must be a number \(at least 0 and at most 1\)"):
        rs.fork(whole.checkpoints[0], plugins=plugin, baseline_rate=2)


def test_the_command_that_repeats_its_run_does(plugin, tmp_path, monkeypatch):
    run = train(plugin, tmp_path / "run", 64, baseline_rate=0.25)
    _, command, *arguments = shlex.split(command_for(run.path, tmp_path / "again"))
    as_a_new_process(plugin, monkeypatch)
    assert run_command(command, arguments) == 0
    assert final_weights(tmp_path / "again") == final_weights(run.path)


@pytest.mark.slow
def test_its_code_runs_only_when_asked_and_then_it_plays(plugin, tmp_path, monkeypatch, capsys):
    run = train(plugin, tmp_path / "run", 64)
    checkpoint = str(run.checkpoints[-1].file)
    as_a_new_process(plugin, monkeypatch)
    assert rs.load(run.path)[0].series["loss/policy"]
    for command in ["resume", run.path, "--steps", 96], ["fork", checkpoint, "--steps", 96], ["rollout", checkpoint]:
        assert f"the plugin {plugin}" in refusal(capsys, *command)
    assert not plugin.with_suffix(".ran").exists()
    assert run_command("rollout", [checkpoint, "--plugin", str(plugin), "--episodes", "1", "--json"]) == 0


def test_a_run_whose_package_is_not_installed_says_so(plugin, tmp_path, monkeypatch, capsys):
    run = train(plugin, tmp_path / "run", 64)
    for file in run.path / "run.json", run.checkpoints[-1].file / "checkpoint.json":
        file.write_text(file.read_text().replace(json.dumps(str(plugin)), ""))
    as_a_new_process(plugin, monkeypatch)
    checkpoint = str(run.checkpoints[-1].file)
    for command in ["resume", run.path, "--steps", 96], ["fork", checkpoint, "--steps", 96], ["rollout", checkpoint]:
        assert "the algorithm 'reinforce' is not installed" in refusal(capsys, *command)


@pytest.mark.slow
def test_a_sweep_varies_its_setting_in_a_child_process_and_is_read_without_it(plugin, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "sweep"
    [run] = rs.sweep(ENV, "reinforce", 64, folder, grid={"baseline_rate": [0]}, plugins=plugin, **QUICK)
    assert set(run.series["train/baseline"].values) == {0}
    as_a_new_process(plugin, monkeypatch)
    assert read_sweep_file(folder).plan.algo == "reinforce"
    assert f"the plugin {plugin}" in refusal(capsys, "sweep", "--out", folder)
    assert not plugin.with_suffix(".ran").exists()
    assert run_command("sweep", ["--out", str(folder), "--trust"]) == 0


def test_a_name_means_the_algorithm_of_the_runs_own_plugin(plugin, tmp_path):
    other = write_plugin(tmp_path / "lab_algorithm_2.py", ("rs.setting(0.5", "rs.setting(0.75"))
    rates = [
        train_job(ENV, "reinforce", plugins=file).recipe.config["baseline_rate"] for file in (plugin, other, plugin)
    ]
    assert rates == [0.5, 0.75, 0.5]
    assert train_job(ENV, "reinforce").recipe.plugins == [str(other)]  # for a child process and a later resume


def test_a_new_default_keeps_the_rules_and_annotations_may_be_text(plugin):
    load_plugin(write_plugin(plugin, ("from dataclasses", "from __future__ import annotations\nfrom dataclasses")))
    lr, usual = settings_of("reinforce")["lr"], settings_of("ppo")["lr"]
    assert (lr.default, lr.kind, lr.help, lr.low) == (0.01, "float", usual.help, 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("@dataclass(frozen=True, kw_only=True)", "", "ReinforceConfig needs @dataclass"),
        ("lr: float =", "lr =", "ReinforceConfig.lr needs a type"),
        ("batch_size: int", "length: int", "ReinforceConfig.length must be declared with rollscope.setting"),
        ("baseline_rate: float", "baseline_rate: complex", "baseline_rate must be annotated as"),
        ("rs.setting(0.5", "rs.setting(5", "baseline_rate must be a number"),
        ('algo = "reinforce"', 'algo = "ppo"', "needs a lower-case name of its own"),
        ("config_class = ReinforceConfig", "", "config_class must be a subclass of rollscope.AlgorithmConfig"),
        ("def assess", "def asses", "ReinforcePolicy does not define assess"),
        ("def learn", "def lern", "Reinforce does not define learn"),
    ],
)
def test_a_faulty_one_is_named_and_the_others_work(plugin, old, new, cause):
    with pytest.raises(rs.InputError, match=cause) as refusal:
        train_job(ENV, "reinforce", plugins=write_plugin(plugin, (old, new)))
    assert str(refusal.value).startswith(f"the plugin {plugin} failed")
    assert list_algorithms()[0] == ["ppo", "dqn", "sac"]


def test_one_with_a_built_in_name_is_not_replaced_in_silence(plugin, tmp_path, capsys):
    write_plugin(plugin, ('algo = "reinforce"', 'algo = "ppo"'))
    said = refusal(capsys, "train", ENV, "--algo", "ppo", "--steps", 64, "--out", tmp_path / "run", "--plugin", plugin)
    assert f"'ppo' is built in, and is also the name of Reinforce in the plugin {plugin}" in said
    assert not (tmp_path / "run").exists()


def test_a_learn_that_plays_no_step_fails_the_run(plugin, tmp_path, capsys):
    write_plugin(plugin, ("    def learn", "    def learn(self):\n        return {}\n\n    def unused"))
    command = [ENV, "--algo", "reinforce", "--out", str(tmp_path / "run"), "--plugin", str(plugin)]
    assert run_command("train", command) == 1
    assert "Reinforce.learn() played no step" in capsys.readouterr().err

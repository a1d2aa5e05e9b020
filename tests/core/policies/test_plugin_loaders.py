import json
import os
from textwrap import dedent, indent

import numpy as np
import pytest
import torch

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.base.plugins import load_plugin
from rollscope.core.commands import run_command
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode, saliency
from rollscope.core.policies.registry import playable_checkpoints, plugin_loaders, saved_policy
from rollscope.core.policies.rollouts import before_and_after, roll_out
from rollscope.core.policies.what_if import what_if
from support.lab_checkpoints import EXAMPLE_LOADER, forget_plugins, save_actor
from support.policies import CORRIDOR

LOADER = """
import os
import rollscope as rs

class Mine(rs.PolicyLoader):
    patterns = ("*.mine",)
    runs_code = False

    def recognizes(self, checkpoint):
        return True

    def load(self, checkpoint, observation_space, action_space):
        return lambda observation, memory: {decision}

"""


@pytest.fixture(autouse=True)
def _no_plugins(monkeypatch):
    forget_plugins(monkeypatch)


@pytest.fixture
def mine(tmp_path):
    """Makes a plugin, and a checkpoint for it."""

    def make(decision="rs.Decision(1)", more="", name="mine.py"):
        (tmp_path / name).write_text(LOADER.format(decision=decision) + indent(dedent(more), "    "))
        load_plugin(tmp_path / name)
        (file := tmp_path / "step_7.mine").write_text("only its loader can read this")
        return file

    return make


def signals_of(rollout):
    return read_signals(rollout.videos[0].signals_file)


@pytest.mark.slow
def test_the_example_plays_as_its_network_does_and_answers_what_it_can(tmp_path):
    with rollscope.get_logger("rollscope", tmp_path.parent, tmp_path.name) as logger:
        logger.log_hparams({"env_id": "CartPole-v1"})
    actors = [save_actor(tmp_path / f"actor_{step}.pt", sign) for step, sign in ((100, -1), (200, 1))]
    save_actor(tmp_path / "critic_200.pt")
    load_plugin(EXAMPLE_LOADER)
    assert not plugin_loaders().failures
    (run,) = rollscope.load(tmp_path)
    offered = playable_checkpoints(run)
    assert [each.file.name for each in offered] == ["actor_100.pt", "actor_200.pt"]
    bad, good = (saved_policy(each.file).with_wrappers(["TimeLimit(20)"], typed=True) for each in offered)
    assert (good.env, good.step, good.outside_code()) == ("CartPole-v1", 200, [])

    episodes = list(map(signals_of, before_and_after([bad, good], 3)))
    for actor, played in zip(actors, episodes, strict=True):
        expected = actor(torch.tensor(played.observations[""][:-1])).softmax(dim=1).detach().numpy()
        assert np.array_equal(played.actions[""], expected.argmax(axis=1))
        assert np.allclose(played.action_probabilities, expected)
    fell, stood = episodes
    assert fell.steps < stood.steps == 20
    assert np.array_equal(predict_on_episode(good, fell).actions[""], 1 - fell.actions[""])
    other = 1 - fell.actions[""][1]
    branch = signals_of(what_if(good, fell, 1, {"": other}))
    assert (branch.actions[""][:2].tolist(), branch.steps) == ([fell.actions[""][0], other], 20)
    with pytest.raises(InputError, match=r"saliency needs gradients, and ActorLoader gives none for actor_200\.pt"):
        saliency(good, fell)
    with pytest.raises(InputError, match=r"(?s)actor_200\.pt with ActorLoader of .* failed in line.*size mismatch"):
        roll_out(good.in_env("Acrobot-v1", typed=True))


def test_the_command_takes_the_plugin_and_without_it_shows_the_way(tmp_path, capsys):
    save_actor(file := tmp_path / "actor_1.pt", -1)
    command = [str(file), "--env", "CartPole-v1", "--json"]
    with pytest.raises(SystemExit):
        run_command("rollout", command)
    assert "rollscope.PolicyLoader" in capsys.readouterr().err
    assert not run_command("rollout", [*command, "--plugin", str(EXAMPLE_LOADER)])
    assert json.loads(capsys.readouterr().out)["lengths"][0] < 15


@pytest.mark.slow
def test_a_loader_that_runs_code_needs_trust_and_plays_in_another_process(mine):
    # No import can find a file of this name.
    file = mine("rs.Decision(0, value=os.getpid())", "runs_code = True", "my loader.py")
    policy = saved_policy(file, env="CartPole-v1")
    with pytest.raises(InputError, match=r"runs the pickled code in .*step_7\.mine.*--trust"):
        roll_out(policy)
    assert signals_of(roll_out(policy.trusted())).values[0] not in (0, os.getpid())


def test_settings_and_memory_reach_the_episode(mine):
    settings = {"env": CORRIDOR, "env_kwargs": {"image": True}, "wrappers": ["TimeLimit(3)"], "gamma": 0.5}
    counting = "rs.Decision(1, value=memory or 0, memory=(memory or 0) + 1)"
    policy = saved_policy(mine(counting, f"def settings(self, checkpoint): return {settings}"))
    assert policy.outside_code() == ["the wrapper TimeLimit"]
    rollout = roll_out(policy.trusted(), episodes=2)
    played = read_signals(rollout.videos[1].signals_file)
    assert (played.values.tolist(), played.observations[""].shape) == ([0, 1, 2, 3], (4, 12, 12, 3))
    assert (played.details["gamma"], rollout.videos[1].step, rollout.inexact) == (0.5, 7, False)
    assert roll_out(policy.with_wrappers(["ClipReward(0, 1)"], typed=True)).inexact
    with pytest.raises(InputError, match="fresh statistics"):
        roll_out(policy.with_wrappers(["TimeLimit(3), NormalizeObservation"], typed=True))


def test_sampling_follows_the_probabilities_and_the_seed(mine):
    policy = saved_policy(mine("rs.Decision(0, probabilities=[0.6, 0.4])"), env=CORRIDOR)
    first, again, other = (signals_of(roll_out(policy, seed=seed, greedy=False)).actions[""] for seed in (1, 1, 2))
    assert set(first) == {0, 1}
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("decision", "cause"),
    [
        ("1", r"must return rollscope.Decision\(action\), not int"),
        ("rs.Decision([1])", r"does not fit Discrete\(2\): it has the shape \(1,\)"),
        ("rs.Decision(0.5)", "the action 0.5, which lies outside"),
        ("rs.Decision(1, probabilities=[2.0, 3.0])", "do not sum to 1"),
        ("rs.Decision(1, probabilities=[1.0])", "not one for each action"),
        ("rs.Decision(1)", "cannot be sampled"),
    ],
)
def test_a_decision_that_would_mislead_is_refused(mine, decision, cause):
    with pytest.raises(InputError, match=rf"from Mine for step_7\.mine .*{cause}"):
        roll_out(saved_policy(mine(decision), env=CORRIDOR), greedy=False)


def test_a_failing_loader_is_named_and_the_others_work(mine, run):
    file = mine(more='patterns = "*"\ndef recognizes(self, checkpoint): return 1 / 0')
    (warning,) = saved_policy(run.checkpoints[0].file).warnings
    assert warning.startswith("Mine of the plugin ")
    with pytest.raises(InputError, match=r"cannot be played.*mine\.py failed on step_7\.mine: ZeroDivisionError"):
        saved_policy(file)
    mine(more="patterns = None")
    assert "Mine of the plugin" in plugin_loaders().failures[0]
    assert playable_checkpoints(run) == list(run.checkpoints)
    with pytest.raises(InputError, match=r"by Mine of the plugin .*'env_id', which is none of env,"):
        saved_policy(mine(more="def settings(self, checkpoint): return {'env_id': 'A-v0'}"))


def test_broken_weights_are_named(tmp_path):
    save_actor(tmp_path / "actor_1.pt", float("nan"))
    load_plugin(EXAMPLE_LOADER)
    assert "(2.weight)" in roll_out(saved_policy(tmp_path / "actor_1.pt", env="CartPole-v1")).warnings[0]


def test_an_error_while_playing_names_the_plugin_and_its_line(mine):
    with pytest.raises(InputError, match=r"with Mine of the plugin .*mine\.py failed in line 13: ZeroDivisionError"):
        roll_out(saved_policy(mine("1 / 0"), env=CORRIDOR))


def test_a_run_is_told_from_its_checkpoint(tmp_path):
    save_actor(tmp_path / "actor_1.pt")
    (tmp_path / "progress.csv").write_text("step,loss\n1,2\n2,3\n")
    with pytest.raises(InputError, match=r"is a run: give one of its checkpoints, such as .*actor_1\.pt"):
        saved_policy(tmp_path)


def test_a_broken_plugin_stops_only_a_rollout_that_it_could_have_changed(run, tmp_path, capsys):
    (broken := tmp_path / "broken.py").write_text("print('debug'); 1 / 0")
    own, options = str(run.checkpoints[0].file), ["--plugin", str(broken), "--json"]
    assert not run_command("rollout", [own, *options])
    out, err = capsys.readouterr()
    assert len(json.loads(out)["returns"]) == 1
    assert f"Warning: the plugin {broken} failed in line 1" in err
    save_actor(foreign := tmp_path / "actor_1.pt")
    for command in [own, "--env", "CartPole-v1"], [str(foreign)], [str(foreign), "--plugin", str(EXAMPLE_LOADER)]:
        with pytest.raises(SystemExit):
            run_command("rollout", [*command, *options])
        assert f"the plugin {broken} failed in line 1" in capsys.readouterr().err

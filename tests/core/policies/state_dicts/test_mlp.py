import json

import numpy as np
import pytest
import torch
from torch import nn

from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.state_dicts.mlp import mlp_paths
from support.lab_checkpoints import save_actor


def shapes(**layers):
    return {f"{name.replace('_', '.')}.weight": (outputs, inputs) for name, (inputs, outputs) in layers.items()}


@pytest.mark.parametrize(
    ("layers", "paths"),
    [
        (shapes(fc1=(4, 8), fc2=(8, 8), out=(8, 2)), {"A plain MLP": ["fc1", "fc2", "out"]}),
        (shapes(net_10=(8, 2), net_2=(4, 8)), {"A plain MLP": ["net.2", "net.10"]}),
        (shapes(body_0=(4, 8), pi=(8, 2), v=(8, 1)), {"pi": ["body.0", "pi"], "v": ["body.0", "v"]}),
        (shapes(q_0=(4, 8), q_2=(8, 4), old_0=(4, 8), old_2=(8, 4)), {"q": ["q.0", "q.2"], "old": ["old.0", "old.2"]}),
    ],
)
def test_the_networks_are_found_by_how_their_layers_fit(layers, paths):
    assert mlp_paths(layers) == paths


def test_the_command_asks_for_what_the_file_cannot_say(tmp_path, capsys):
    save_actor(file := tmp_path / "a/b/actor.pt")
    command = [str(file), "--env", "CartPole-v1", "--wrapper", "TimeLimit(15)", "--json"]
    with pytest.raises(SystemExit):
        run_command("rollout", command)
    assert "does not say its activation (--activation: relu, tanh" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        run_command("rollout", [*command, "--activation", "tanh", "--network", "actor"])
    assert "--network does not apply" in capsys.readouterr().err
    assert not run_command("rollout", [*command, "--activation", "tanh"])
    assert json.loads(capsys.readouterr().out) == {"returns": [15], "lengths": [15]}


@pytest.mark.slow
def test_continuous_outputs_are_never_guessed(tmp_path):
    actor, critic = (nn.Sequential(nn.Linear(3, 8), nn.GELU(), nn.Linear(8, 1)) for _ in range(2))
    torch.save({"actor": actor.state_dict(), "critic": critic.state_dict(), "epoch": 3}, file := tmp_path / "last.pt")
    policy = saved_policy(file, env="Pendulum-v1").with_wrappers(["TimeLimit(4)"], typed=True)
    assert [each.key for each in policy.unanswered] == ["network", "activation"]
    policy = policy.with_answers({"network": "actor", "activation": "gelu"})
    with pytest.raises(InputError, match="how its outputs become actions"):
        roll_out(policy)
    played = read_signals(roll_out(policy.with_answers({"outputs": "tanh"})).videos[0].signals_file)
    expected = 2 * actor(torch.tensor(played.observations[""][:-1])).tanh()
    np.testing.assert_allclose(played.actions[""], expected.detach(), atol=1e-6)
    assert saved_policy(file).as_when_it_played(played.details).answers["outputs"] == "tanh"


def test_statistics_beside_the_model_are_not_left_out_in_silence(tmp_path):
    weights = save_actor(file := tmp_path / "actor.pt").state_dict()
    torch.save({"model": weights, "obs_rms": {"mean": np.zeros(4), "var": np.ones(4)}}, file)
    with pytest.raises(InputError, match=r"also holds obs_rms.mean, obs_rms.var.*--policy"):
        roll_out(saved_policy(file, env="CartPole-v1").with_answers({"activation": "tanh"}))


def test_other_layers_need_a_policy_file(tmp_path):
    torch.save(nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8)).state_dict(), file := tmp_path / "actor.pt")
    with pytest.raises(InputError, match=r"no plain MLP, as it has 1.weight.*--policy FILE.py"):
        saved_policy(file)

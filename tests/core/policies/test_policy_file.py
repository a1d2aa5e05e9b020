import ast
from argparse import Namespace

import pytest
import torch

from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.policy_file import remember_policy_file, template
from rollscope.core.policies.probing import saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from support.lab_checkpoints import filled_in, forget_plugins, save_actor


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    forget_plugins(monkeypatch)
    save_actor(file := tmp_path / "project/runs/first/actor.pt")
    return file


@pytest.fixture
def code(checkpoint, tmp_path):
    (file := tmp_path / "filled_in.py").write_text(filled_in(template(checkpoint)))
    return file


def brief(checkpoint, **choices):
    return saved_policy(checkpoint, env="CartPole-v1", **choices).with_wrappers(["TimeLimit(12)"], typed=True)


@pytest.mark.slow
def test_the_template_plays_once_its_network_is_filled_in_and_gives_gradients(checkpoint, code):
    policy = brief(checkpoint, policy_file=str(code))
    played = read_signals(roll_out(policy).videos[0].signals_file)
    assert played.steps == 12
    assert saliency(policy, played)["action"].vectors[""].any(axis=0).tolist() == [False, False, True, True]
    code.write_text(template(checkpoint))
    with pytest.raises(InputError, match=r"filled_in\.py failed in line \d+.*make build_network return"):
        roll_out(policy)


@pytest.mark.slow
def test_it_is_remembered_for_such_checkpoints_of_the_project_alone(checkpoint, code, tmp_path):
    command = [str(checkpoint), "--env", "CartPole-v1", "--wrapper", "TimeLimit(2)", "--policy"]
    assert not run_command("rollout", [*command, str(code)])
    sibling, stranger = (tmp_path / name / "runs/second/actor.pt" for name in ("project", "other"))
    for file in sibling, stranger:
        save_actor(file)
    torch.save(torch.nn.Linear(4, 1).state_dict(), critic := sibling.with_name("critic.pt"))
    assert [saved_policy(file).policy_file for file in (sibling, stranger, critic)] == [code, None, None]
    assert saved_policy(sibling).outside_code() == []
    code.unlink()
    with pytest.raises(InputError, match="remembered for this project, is no longer there"):
        saved_policy(sibling)
    assert not run_command("rollout", [*command, "none", "--activation", "tanh"])
    assert saved_policy(sibling).policy_file is None


def test_a_remembered_file_gets_no_pickled_code_unasked(checkpoint, code):
    remember_policy_file(checkpoint, code)
    torch.save({"model": torch.load(checkpoint), "args": Namespace()}, other := checkpoint.with_name("other.pt"))
    with pytest.raises(InputError, match="--trust"):
        roll_out(brief(other))


def test_names_in_a_checkpoint_stay_comments(checkpoint):
    plain = ast.dump(ast.parse(template(checkpoint)))
    torch.save({"a\nimport os\r#.weight": torch.zeros(1)}, checkpoint)
    assert ast.dump(ast.parse(template(checkpoint))) == plain

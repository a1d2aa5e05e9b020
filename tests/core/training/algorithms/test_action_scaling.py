import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces

import rollscope as rs
from rollscope.core.commands import run_command
from rollscope.core.models.actions import ActionAdapter
from rollscope.core.models.spaces import Simplex
from rollscope.core.training.algorithms.policies import load_policy
from rollscope.core.training.algorithms.registry import saved_config
from rollscope.core.training.algorithms.state_files import POLICY_FILE, read_state, write_state
from rollscope.core.training.sweeps.opening import placed_in
from rollscope.core.training.sweeps.sweep_file import read_sweep_file
from support.learners import learner, saved, train_to
from support.releases import STORED
from support.toy_envs import Aim

LARGEST = np.finfo(np.float32).max


class FarAim(Aim):
    """Pays up to 1 for matching a number between 12 and 18."""

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Box(10, 20, (1,))

    def _reward(self, action):
        return 1 - abs((action[0] - 15) / 3 - self.shown[0])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (10, 20, [10, 15, 17.5, 20]),
        (-1, 1, [-1, 0, 0.5, 1]),
        (3, 3, [3, 3, 3, 3]),
        (10, np.inf, [10, 10, 10.5, 12]),
        (-np.inf, -10, [-11, -10, -10, -10]),
        (-np.inf, np.inf, [-1, 0, 0.5, 2]),
        (-LARGEST, LARGEST, [-1, 0, 0.5, 2]),
    ],
)
def test_minus_one_to_one_spans_the_bounds_that_there_are(low, high, expected):
    adapter = ActionAdapter(spaces.Box(low, high, (1,)), scaled=True)
    assert adapter.to_env(torch.tensor([[-1], [0], [0.5], [2]])).ravel().tolist() == expected


def test_only_the_real_boxes_within_a_tuple_are_scaled():
    space = spaces.Tuple([spaces.Box(10, 20, (1,)), spaces.Box(0, 4, (1,), np.int64), Simplex(2)])
    actions = torch.zeros(1, 1), torch.ones(1, 1), torch.tensor([[0.25, 0.75]])
    scaled = ActionAdapter(space, scaled=True).to_single_env(actions)
    assert [part.tolist() for part in scaled] == [[15], [1], [0.25, 0.75]]


def test_a_distribution_that_spans_the_box_itself_is_not_scaled_again():
    with learner("ppo", FarAim, model={"action_dist": "squashed_gaussian"}) as ppo:
        assert ppo.policy.decide(np.zeros(1, np.float32)).action == pytest.approx(15, abs=0.1)


def test_ppo_learns_far_from_zero():
    """Without learning, the middle of the Box gives about 5 of 10, and its lower bound less than 0."""
    settings = {"n_envs": 8, "n_steps": 16, "batch_size": 128, "n_epochs": 6, "lr": 0.01, "gamma": 0.3}
    with learner("ppo", FarAim, steps=4000, eval_episodes=20, **settings) as ppo:
        train_to(ppo, 4000)
        ppo.finish()
        assert ppo.reporter.scalars["eval/return"][-1][1] > 8


def test_a_stored_policy_that_lacks_the_setting_acts_in_the_units_of_its_box(tmp_path):
    with learner("ppo", FarAim) as ppo:
        folder = saved(ppo, tmp_path / "c")
    observation = np.zeros(1, np.float32)
    assert load_policy(folder).decide(observation).action == pytest.approx(15, abs=0.1)
    state = read_state(folder / POLICY_FILE)
    del state["config"]["scale_actions"]
    write_state(folder / POLICY_FILE, state)
    assert load_policy(folder).decide(observation).action == 10
    assert not saved_config("ppo", state["config"]).forked({"lr": 0.1}).scale_actions


def test_a_stored_sweep_that_is_asked_for_again_goes_on_without_scaling():
    folder = STORED / "releases/0.1.0/logs/sweep"
    stored = read_sweep_file(folder)
    asked = replace(stored, plan=replace(stored.plan, settings=stored.plan.settings | {"scale_actions": True}))
    assert placed_in(folder, asked, given=["lr"]).plan.settings["scale_actions"] is False


def test_a_stored_sweep_is_refused_if_the_user_asks_for_scaling(tmp_path, capsys):
    folder = shutil.copytree(STORED / "releases/0.1.0/logs/sweep", tmp_path / "sweep")
    plan = read_sweep_file(folder).plan
    grid = {key: list(dict.fromkeys(trial.values[key] for trial in plan.trials)) for key in plan.trials[0].values}
    with pytest.raises(rs.InputError, match="continue it with scale_actions=false, or choose another folder"):
        rs.sweep(plan.env, out=folder, grid=grid, seeds=3, **plan.settings | {"scale_actions": True})
    with pytest.raises(SystemExit):
        run_command("sweep", [plan.env, "--out", str(folder), "--set", "scale_actions=true"])
    assert "scale_actions=false" in capsys.readouterr().err

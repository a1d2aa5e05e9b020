from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.envs.action_masks import check_allowed, checked_mask
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.what_if import what_if
from rollscope.core.training.algorithms.episodes.transcript import Transcript
from rollscope.core.training.algorithms.registry import config_class
from support.learners import SMALL, learner, saved, train_to, weights

TAXI = next(env_id for env_id in gym.registry if env_id.startswith("Taxi-"))


class Doors(gym.Env):
    """Two of four doors are open at a time, and a shut one raises. Its episodes are cut off."""

    action_space = spaces.Discrete(4)

    def __init__(self, convention="info"):
        self.convention, self.observation_space = convention, spaces.Box(0, 1, (1,))
        if convention == "observation":
            self.observation_space = spaces.Dict(seen=self.observation_space, action_mask=spaces.MultiBinary(4))
        if convention == "method":
            self.action_masks = lambda: self.open.tolist()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show()

    def step(self, action):
        if not np.take(self.open, self._doors(action)).all():
            raise ValueError("a shut door")
        self.steps += 1
        observation, info = self._show()
        return observation, float(np.sum(action)), False, self.steps == 7, info

    def _doors(self, action):
        return action

    def _show(self):
        self.open = np.concatenate([self.np_random.permutation(2) for _ in range(2)]).astype(np.int8)
        seen = np.float32([self.steps / 7])
        if self.convention == "observation":
            return {"seen": seen, "action_mask": self.open}, {}
        return seen, {"action_mask": self.open} if self.convention == "info" else {}


class PairsOfDoors(Doors):
    action_space = spaces.MultiDiscrete([2, 2])

    def _doors(self, action):
        return np.add(action, [0, 2])


@pytest.mark.parametrize(
    ("algo", "env", "settings"),
    [
        *((algo, partial(Doors, how), {}) for algo in ("ppo", "dqn") for how in ("info", "observation", "method")),
        ("ppo", Doors, {"use_lstm": True, "lstm_size": 4, "ent_coef": 0.01}),
        ("ppo", PairsOfDoors, {"ent_coef": 0.01}),
    ],
)
def test_no_forbidden_action_is_taken_in_training_or_evaluation_and_a_resume_is_exact(tmp_path, algo, env, settings):
    with learner(algo, env, steps=200, **settings) as original:
        train_to(original, 100)
        folder = saved(original, tmp_path / "checkpoint")
        expected = train_to(original, 200)
        original.reporter.keeps_videos = True
        original.finish()
        with learner(algo, env, restore=folder, steps=200, **settings) as restored:
            assert train_to(restored, 200) == expected
            assert weights(restored) == weights(original)
    signals = original.reporter.videos[-1][-1]
    assert signals.action_masks.shape == (8, 4)
    if signals.action_probabilities is not None:
        assert ((signals.action_probabilities > 0) == signals.action_masks[:-1]).all()
        np.testing.assert_allclose(signals.action_probabilities.sum(axis=1), 1, atol=1e-6)


def test_ppo_learns_from_the_masked_probabilities():
    with learner("ppo", Doors, lr=0) as ppo:
        result = ppo.step()
    assert result["train/entropy"] == pytest.approx(np.log(2), abs=0.01)
    assert result["train/approx_kl"] == pytest.approx(0, abs=1e-6)


def test_dqn_bootstraps_from_the_best_allowed_action_of_what_was_reached():
    with learner("dqn", partial(Doors, "observation"), hidden=[], gamma=1, train_every=999, batch_size=200) as dqn:
        train_to(dqn, 100)
        batch = dqn._sample()
        assert (batch.forbidden == (batch.reached[:, 1:] == 0)).all()
        with torch.no_grad():
            for network in dqn.policy.q, dqn.target:
                network.head.weight.zero_()
                network.head.bias.copy_(torch.arange(4.0))
        best_allowed = torch.where(batch.forbidden[:, 3], 2.0, 3.0)
        assert dqn._update(batch, 0.0)["loss/q"] == pytest.approx(float(best_allowed.square().mean()))


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_run_stored_without_the_setting_goes_on_without_masks(algo):
    assert not config_class(algo).from_saved({}).use_action_masks
    with pytest.raises(ValueError, match="shut door"), learner(algo, Doors, use_action_masks=False) as unmasked:
        unmasked.step()


@pytest.mark.slow
def test_rollouts_what_if_and_predictions_keep_to_the_masks(tmp_path):
    settings = SMALL["ppo"] | {"max_episode_steps": 10, "eval_every": 0, "eval_episodes": 1}
    run = rs.train(TAXI, "ppo", steps=50, out=tmp_path / "run", **settings)
    policy = saved_policy(run.checkpoints[-1].file)
    played = read_signals(roll_out(policy, greedy=False).videos[0].signals_file)
    allowed = played.action_masks[2]
    with pytest.raises(InputError, match="forbids"):
        what_if(policy, played, 2, {"": allowed.argmin()})
    branch = read_signals(what_if(policy, played, 2, {"": allowed.argmax()}).videos[0].signals_file)
    for episode in played, branch, predict_on_episode(policy, played):
        assert ((episode.action_probabilities > 0) == episode.action_masks[:-1]).all()
        assert episode.action_masks[np.arange(10), episode.actions[""]].all()


@pytest.mark.parametrize("masked", [True, False])
def test_a_replayed_training_episode_has_masks_if_it_kept_to_them(masked):
    with learner("ppo", TAXI, use_action_masks=masked, max_episode_steps=30) as ppo:
        ppo.step()
        env = ppo.envs[0]
        trace, transcript = env._trace(env._lives, None), Transcript(env)
        for frame in env.play(trace):
            transcript.add(frame)
    masks = transcript.signals(trace, {}).action_masks
    assert masks.shape == (26, 6) if masked else masks is None


def test_a_forced_action_is_checked_element_by_element_from_the_first_value_of_each():
    space, mask = spaces.MultiDiscrete([2, 3], start=[5, -1]), np.array([0, 1, 1, 0, 1], bool)
    check_allowed(space, mask, [6, -1], "here")
    with pytest.raises(InputError, match=r"forbids action 0 here: it allows \[-1, 1\]"):
        check_allowed(space, mask, [6, 0], "here")


def test_a_mask_that_allows_nothing_leaves_the_choice_free():
    mask = checked_mask(spaces.MultiDiscrete([2, 3]), (np.array([0, 0]), np.array([0, 1, 0])))
    assert mask.tolist() == [True, True, False, True, False]


@pytest.mark.parametrize(
    ("space", "mask"),
    [(spaces.Discrete(3), [1, 0]), (spaces.Discrete(2), [0, -np.inf]), (spaces.MultiBinary(2), [1, 0])],
)
def test_a_mask_that_cannot_be_followed_is_refused_with_the_way_out(space, mask):
    with pytest.raises(InputError, match="use_action_masks=false"):
        checked_mask(space, mask)

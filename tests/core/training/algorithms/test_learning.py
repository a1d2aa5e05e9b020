from functools import partial

import numpy as np
import pytest
import torch
from torch.optim.adam import adam

from rollscope.core.training.algorithms.advantages import estimate_advantages
from rollscope.core.training.algorithms.off_policy import Batch
from rollscope.core.training.algorithms.optimiser import Adam
from rollscope.core.training.reporter import RunFailedError
from support.learners import learner, train_to
from support.toy_envs import Aim, Guess, Ladder, Recall, Wage

QUICK_PPO = {"n_envs": 8, "n_steps": 16, "batch_size": 128, "n_epochs": 6}


def final_score(algo, env, steps, **settings):
    with learner(algo, env, steps=steps, eval_episodes=20, **{"lr": 0.01, "gamma": 0.3, **settings}) as algorithm:
        train_to(algorithm, steps)
        algorithm.finish()
        return algorithm.reporter.scalars["eval/return"][-1][1]


@pytest.mark.parametrize(
    ("algo", "env", "steps", "settings", "least"),
    [
        ("ppo", partial(Guess, start=-1), 600, QUICK_PPO, 10),
        ("ppo", Aim, 2500, QUICK_PPO, 8),
        ("dqn", partial(Guess, start=5), 500, {"train_every": 2, "target_every": 50}, 10),
        ("sac", Aim, 1000, {"n_envs": 4, "train_every": 4, "batch_size": 64, "ent_coef": 0.05}, 8),
    ],
    ids=["ppo-discrete", "ppo-continuous", "dqn", "sac"],
)
def test_it_learns(algo, env, steps, settings, least):
    """Without learning, Guess gives about 3 of 10, and Aim at most 5."""
    assert final_score(algo, env, steps, **settings) >= least


@pytest.mark.slow
def test_only_a_memory_solves_the_memory_task():
    # Episodes of 4 steps straddle rollouts of 14, so the memory must also carry over from one to the next.
    # With fewer environments or no entropy bonus, some seeds settle on one answer before the memory has formed.
    settings = {"n_envs": 24, "n_steps": 14, "batch_size": 336, "n_epochs": 3, "gamma": 0.9, "ent_coef": 0.02}
    assert final_score("ppo", Recall, 5000, use_lstm=True, lstm_size=16, **settings) == 1
    assert final_score("ppo", Recall, 5000, **settings) < 0.8


def test_advantages_are_discounted_sums_of_errors_within_an_episode():
    random = np.random.default_rng(0)
    rewards, values, next_values = random.normal(size=(3, 12, 4))
    ended = random.random((12, 4)) < 0.25
    errors = rewards + 0.9 * next_values - values
    expected = np.zeros((12, 4))
    for step, env in np.ndindex(12, 4):
        for later in range(step, 12):
            expected[step, env] += (0.9 * 0.7) ** (later - step) * errors[later, env]
            if ended[later, env]:
                break
    np.testing.assert_allclose(estimate_advantages(rewards, values, next_values, ended, 0.9, 0.7), expected)


@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("ppo", {"n_steps": 5, "n_epochs": 4, "batch_size": 10}),
        ("dqn", {"train_every": 2, "target_every": 20}),
        ("sac", {"train_every": 4, "tau": 0.5, "ent_coef": 0}),
    ],
)
def test_a_time_limit_is_bootstrapped_and_a_termination_is_not(algo, settings, terminates, value):
    """With a discount of a half, 1 for ever is worth 2."""
    env = partial(Wage, terminates, continuous=algo == "sac")
    with learner(algo, env, gamma=0.5, lr=0.03, lr_schedule="linear", steps=300, **settings) as algorithm:
        train_to(algorithm, 300)
        assert algorithm.policy.decide(np.ones(1, np.float32)).value == pytest.approx(value, abs=0.3)


@pytest.mark.parametrize("use_lstm", [False, True])
@pytest.mark.parametrize("terminates", [False, True])
def test_ppo_bootstraps_from_the_last_observation_not_from_the_reset(terminates, use_lstm):
    env = partial(Ladder, terminates)
    with learner("ppo", env, n_envs=1, n_steps=12, gamma=0.9, gae_lambda=0, use_lstm=use_lstm) as ppo:
        values, memory = [], None
        for rung in range(6):
            _, value, _, memory = ppo.policy.decide(np.array([rung], np.float32), memory)
            values.append(value)
        rollout = ppo._collect()
    rungs = np.arange(12) % 5
    following = np.array([*values[1:5], 0 if terminates else values[5]])
    expected = 10 * rungs + rollout.actions[:, 0].numpy() + 0.9 * following[rungs]
    np.testing.assert_allclose(rollout.returns[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("terminates", [False, True])
def test_a_target_sums_rewards_up_to_the_end_of_the_episode_or_of_the_buffer(terminates):
    settings = {"return_steps": 3, "gamma": 0.5, "steps": 14, "buffer_size": 13, "batch_size": 300}
    with learner("dqn", partial(Ladder, terminates, pays_action=False), train_every=99, **settings) as dqn:
        train_to(dqn, 14)
        batch = dqn._sample()
    columns = batch.inputs[:, 0], batch.rewards, batch.reached[:, 0], batch.discounts
    goes_on = not terminates
    assert set(zip(*(column.tolist() for column in columns), strict=True)) == {
        (0, 0 + 5 + 5, 3, 1 / 8),
        (1, 10 + 10 + 7.5, 4, 1 / 8),
        (2, 20 + 15 + 10, 5, goes_on / 8),
        (3, 30 + 20, 5, goes_on / 4),
        (4, 40, 5, goes_on / 2),
        # The second episodes have had two steps.
        (0, 0 + 5, 2, 1 / 4),
        (1, 10, 2, 1 / 2),
    }


def test_dqn_values_the_online_choice_by_the_target_network():
    with learner("dqn", partial(Wage, False), hidden=[]) as dqn, torch.no_grad():
        for network, action_values in ((dqn.policy.q, [0.0, 1.0]), (dqn.target, [7.0, 3.0])):
            network.head.weight.zero_()
            network.head.bias.copy_(torch.tensor(action_values))
        batch = Batch(torch.ones(1, 1), torch.tensor([0]), torch.zeros(1), torch.ones(1, 1), torch.ones(1))
        with torch.enable_grad():
            assert dqn._update(batch, 0.0)["loss/q"] == 3**2


def test_sac_moves_its_entropy_weight_towards_the_target():
    for target_entropy, grows in ((-5, False), (5, True)):
        with learner("sac", Aim, target_entropy=target_entropy, lr=0.01) as sac:
            assert (train_to(sac, 200)[-1]["train/ent_coef"] > 1) == grows


def test_ppo_ends_an_update_at_the_target_kl():
    moved = []
    for target_kl in (0, 0.002):
        with learner("ppo", Guess, lr=0.01, n_epochs=15, batch_size=50, target_kl=target_kl) as ppo:
            moved.append(ppo.step()["train/approx_kl"])
    assert moved[1] < moved[0] / 3


def test_ppo_starts_from_the_given_log_std_and_narrows_its_clip_range():
    with learner("ppo", Aim, lr=0, log_std_init=-2, clip_schedule="linear", steps=100) as ppo:
        results = train_to(ppo, 200)
    assert results[0]["train/action_std"] == pytest.approx(np.exp(-2))
    assert [each["train/clip_range"] for each in results] == pytest.approx([0.2, 0.11, 0.02, 0.02])


def test_ppo_stops_moving_a_value_at_its_clip_range():
    moved = []
    for clip_range_vf in (0, 0.05):
        with learner("ppo", partial(Wage, True), hidden=[], lr=0.005, n_epochs=30, clip_range_vf=clip_range_vf) as ppo:
            ppo.policy.critic.head.weight.detach().zero_()
            ppo.step()
            moved.append(ppo.policy.decide(np.ones(1, np.float32)).value)
    assert 0.05 <= moved[1] < moved[0] / 3


def test_adam_agrees_with_torch():
    start, targets = torch.randn(2, 3, 4, generator=torch.Generator().manual_seed(0))
    ours, theirs = ([start.t().clone().requires_grad_(), torch.ones(2, requires_grad=True)] for _ in range(2))
    optimiser = Adam(ours, 0.5)
    means, squares = ([torch.zeros_like(each) for each in theirs] for _ in range(2))
    counts = [torch.zeros(()) for _ in theirs]
    usual = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0, "amsgrad": False, "maximize": False}
    for scale in (1, 0.001, 5, 1):
        losses = [scale * ((matrix - targets.t()).square().sum() + bias.prod()) for matrix, bias in (ours, theirs)]
        optimiser.minimise(losses[0], 0.1)
        gradients = torch.autograd.grad(losses[1], theirs)
        clip = min(0.5 / torch.nn.utils.get_total_norm(gradients), 1)
        with torch.no_grad():
            adam(theirs, [clip * each for each in gradients], means, squares, [], counts, lr=0.1, **usual)
    assert all(map(partial(torch.allclose, atol=1e-5), ours, theirs))


class Glitch(Aim):
    """Its second episode shows or pays NaN."""

    def __init__(self, where, discrete):
        super().__init__()
        self.where, self.lived = where, 0
        self.action_space = Guess().action_space if discrete else self.action_space

    def _show(self):
        self.lived += 1
        return super()._show() * (np.nan if self.where == "observation" and self.lived > 11 else 1)

    def _reward(self, action):
        return np.nan if self.where == "reward" and self.lived > 11 else 0.0


@pytest.mark.parametrize("algo", ["ppo", "dqn", "sac"])
@pytest.mark.parametrize(("where", "blamed"), [("observation", "loss/"), ("reward", "the environment's reward")])
def test_a_nan_fails_the_step_before_a_checkpoint_is_asked_for(algo, where, blamed):
    with learner(algo, partial(Glitch, where, algo != "sac"), checkpoint_every=50) as algorithm:
        with pytest.raises(RunFailedError, match=f"{blamed}.* became NaN at step"):
            algorithm.step()
        assert algorithm.reporter.checkpoints == 0

"""The derivatives that are written out, beside autograd's of the losses as the papers give them."""

from copy import deepcopy
from functools import partial

import pytest
import torch
from gymnasium import spaces
from torch.nn import functional

from support.learners import learner, train_to
from support.toy_envs import AnySpaces

VECTOR = spaces.Box(-2, 3, (3,))
ACTIVATIONS = "tanh", "relu", "elu"
"""The last is left to autograd."""


def check_gradients(optimiser, network, loss):
    expected = torch.autograd.grad(loss, list(network.parameters()), retain_graph=True)
    assert any(each.abs().max() > 1e-3 for each in expected)
    torch.testing.assert_close([optimiser.gradients[each] for each in network.parameters()], list(expected))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("actions", [spaces.Discrete(4, start=2), VECTOR, spaces.MultiDiscrete([2, 3])], ids=str)
@pytest.mark.parametrize(("ent_coef", "clip_range_vf"), [(0, 0), (0.3, 0.2)])
def test_ppo(activation, actions, ent_coef, clip_range_vf):
    settings = {"lr": 0, "max_grad_norm": 0, "batch_size": 50, "hidden": [8, 6], "vf_coef": 0.7, "log_std_init": -0.5}
    env = partial(AnySpaces, VECTOR, actions)
    with learner("ppo", env, activation=activation, ent_coef=ent_coef, clip_range_vf=clip_range_vf, **settings) as ppo:
        rollout = ppo._collect()
        shifts = torch.randn(2, *rollout.values.shape, generator=ppo.generator) / 3  # so that some are clipped
        rollout = rollout._replace(log_probs=rollout.log_probs + shifts[0], values=rollout.values + shifts[1])
        logged = ppo._update.run(rollout, None, 0)
        steps = rollout.flattened()
        _, distribution, values, _ = ppo.policy.assess(steps.inputs)
        advantages = (steps.advantages - steps.advantages.mean()) / steps.advantages.std(correction=0)
        ratio = (distribution.log_prob(steps.actions) - steps.log_probs).exp()
        policy_loss = -torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
        limit = clip_range_vf or torch.inf
        clipped = values.clamp(steps.values - limit, steps.values + limit)
        value_loss = torch.maximum((values - steps.returns) ** 2, (clipped - steps.returns) ** 2).mean()
        loss = policy_loss + 0.7 * value_loss - ent_coef * distribution.entropy().mean()
        check_gradients(ppo.optimisers["policy"], ppo.policy.networks, loss)
    assert (logged["loss/policy"], logged["loss/value"]) == pytest.approx((policy_loss.item(), value_loss.item()), 1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_dqn(activation):
    with learner("dqn", partial(AnySpaces, VECTOR, spaces.Discrete(3)), activation=activation, max_grad_norm=0) as dqn:
        train_to(dqn, 100)
        batch, q = dqn._sample(), dqn.policy.q
        dqn._update(batch, 0.0)
        rows = torch.arange(len(batch.inputs))
        targets = batch.rewards + batch.discounts * dqn.target(batch.reached)[rows, q(batch.reached).argmax(1)]
        check_gradients(dqn.optimisers["q"], q, functional.mse_loss(q(batch.inputs)[rows, batch.actions], targets))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_sac(activation):
    with learner("sac", partial(AnySpaces, VECTOR, VECTOR), activation=activation, hidden=[8, 6], ent_coef=0.3) as sac:
        train_to(sac, 100)
        batch, policy, target = sac._sample(), sac.policy, deepcopy(sac.target)
        generator = torch.Generator().set_state(sac.generator.get_state())
        sac._update(batch, 0.0)

        def soft_values(critics, inputs):
            actions, log_probs = policy.sample(policy.choices(inputs)[0], generator)
            return torch.minimum(*(critic(inputs, actions) for critic in critics)) - 0.3 * log_probs

        targets = batch.rewards + batch.discounts * soft_values(target, batch.reached).detach()
        errors = [critic(batch.inputs, policy.scaled(batch.actions)) - targets for critic in policy.critics]
        check_gradients(sac.optimisers["critics"], policy.critics, torch.cat(errors).square().mean())
        actor_loss = -soft_values(policy.critics, batch.inputs).mean()
        check_gradients(sac.optimisers["actor"], policy.actor, actor_loss)

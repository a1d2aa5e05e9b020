"""Soft actor-critic with a learnt entropy weight (Haarnoja et al. 2018), for a bounded float Box of actions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional

from ...models.backprop import DenseBackprop, backprop_through, loss_with
from ...models.catalog import ModelCatalog, get_critic
from ...models.continuous import SquashedGaussian
from ...models.distributions import ActionDistribution
from ...models.spaces import Simplex, UnsupportedSpaceError, is_continuous
from ..config.built_in import SACConfig
from .off_policy import Batch, OffPolicyAlgorithm
from .policy import Policy, PolicyOutput


class SACPolicy(Policy):
    """An actor and two critics. The value of a state is the lower of theirs for the greedy action."""

    config: SACConfig
    action_space: Box

    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        space = self.action_space
        if not is_continuous(space) or isinstance(space, Simplex) or not space.is_bounded():
            raise UnsupportedSpaceError("action", space, "SAC needs a float Box with finite bounds; PPO takes any")
        model_config = self.config.model_config() | {"action_dist": "squashed_gaussian"}
        self.distribution, size = ModelCatalog.get_action_dist(space, model_config)
        self.actor = self.make_model(size, generator, output_gain=0.01)
        self.critics = nn.ModuleList(get_critic(self.feature_space, space, model_config, generator) for _ in range(2))
        low, high = (torch.tensor(bound, dtype=torch.float32, device=self.device) for bound in (space.low, space.high))
        self._centre, self.radius = (high + low) / 2, (high - low) / 2
        self._log_volume = self.radius.log().sum()
        return {"actor": self.actor, "critics": self.critics}

    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor]:
        outputs = self.actor(inputs)
        distribution = self.distribution(outputs)
        actions = self.scaled(distribution.mode())
        values = torch.minimum(*(critic(inputs, actions) for critic in self.critics))
        return PolicyOutput(outputs, distribution, values)

    def choices(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[ActionDistribution, None]:
        return self.distribution(self.actor(inputs)), None

    def scaled(self, actions: Tensor) -> Tensor:
        """For the critics and the entropy, actions lie in [-1, 1], so that no setting depends on their units."""
        return (actions - self._centre) / self.radius

    def sample(self, distribution: ActionDistribution, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Scaled actions, and their log-probabilities."""
        actions, log_probs = distribution.sample_with_log_prob(generator)
        return self.scaled(actions), log_probs + self._log_volume


class SAC(OffPolicyAlgorithm):
    config_class = SACConfig
    policy_class = SACPolicy

    settings: SACConfig
    policy: SACPolicy

    def prepare(self) -> None:
        settings, policy = self.settings, self.policy
        self._log_ent_coef = torch.zeros((), device=self.device, requires_grad=True)
        action_size = policy.action_space.low.size
        self._target_entropy = -action_size if settings.target_entropy is None else settings.target_entropy
        self.add_optimiser("actor", policy.actor.parameters())
        self.add_optimiser("critics", policy.critics.parameters())
        self.add_optimiser("ent_coef", [self._log_ent_coef], max_grad_norm=0)
        self._prepare_replay(policy.critics, np.float32)
        self._lagging, self._leading = (
            [tensor for tensor in critics.state_dict().values() if tensor.is_floating_point()]
            for critics in (self.target, policy.critics)
        )
        self._actor = backprop_through(policy.actor)
        self._critics, self._targets = (
            list(map(backprop_through, critics.children())) for critics in (policy.critics, self.target)
        )
        is_dense = all(isinstance(each, DenseBackprop) for each in (self._actor, *self._critics))
        self._needs_autograd = not (is_dense and policy.distribution.__base__ is SquashedGaussian)

    def _explore(self, at_random: bool) -> Tensor:
        policy, space = self.policy, self.policy.action_space
        if at_random:
            return torch.from_numpy(self.random.uniform(space.low, space.high, (self.envs.count, *space.shape))).float()
        return cast(Tensor, policy.distribution(self._actor(policy.inputs(self.features))).sample(self.generator).cpu())

    def _update(self, batch: Batch, lr: float) -> dict[str, Tensor]:
        fixed = self.settings.ent_coef
        ent_coef = self._log_ent_coef.detach().exp() if fixed is None else self._log_ent_coef.new_tensor(fixed)
        with torch.inference_mode(not self._needs_autograd):
            critic_loss = self._update_critics(batch, ent_coef, lr)
            value, entropy = self._update_actor(batch.inputs, ent_coef, lr)
        if fixed is None:
            optimiser = self.optimisers["ent_coef"]
            optimiser.gradients[self._log_ent_coef].copy_(entropy - self._target_entropy)
            optimiser.step(lr)
        torch._foreach_lerp_(self._lagging, self._leading, self.settings.tau)
        return {
            "loss/critic": critic_loss,
            "loss/actor": -(value + ent_coef * entropy),
            "train/q": value,
            "train/entropy": entropy,
            "train/ent_coef": ent_coef,
        }

    @torch.no_grad()
    def _update_critics(self, batch: Batch, ent_coef: Tensor, lr: float) -> Tensor:
        """Lowers the mean of their squared errors, and returns it."""
        policy, optimiser = self.policy, self.optimisers["critics"]
        next_actions, next_log_probs = policy.sample(policy.distribution(self._actor(batch.reached)), self.generator)
        next_values = torch.minimum(*(target(batch.reached, next_actions) for target in self._targets))
        targets = batch.rewards.addcmul(batch.discounts, next_values - ent_coef * next_log_probs)
        actions, losses = policy.scaled(batch.actions), []
        for critic in self._critics:
            values = critic.forward(batch.inputs, actions)
            critic.backward((values - targets) * (1 / len(values)), optimiser.gradients)
            losses.append(functional.mse_loss(values, targets))
        optimiser.step(lr)
        return (losses[0] + losses[1]) / 2

    def _update_actor(self, inputs: Tensor, ent_coef: Tensor, lr: float) -> tuple[Tensor, Tensor]:
        """Raises the lower critic's mean value plus `ent_coef` times the entropy, and returns these two."""
        policy, optimiser, count = self.policy, self.optimisers["actor"], len(inputs)
        outputs = self._actor.forward(inputs).requires_grad_(self._needs_autograd)
        distribution: Any = policy.distribution(outputs)
        actions, log_probs = policy.sample(distribution, self.generator)
        first, second = self._critics
        first_values, second_values = first.forward(inputs, actions), second.forward(inputs, actions)
        firsts_share = ((second_values - first_values).sign() + 1) / 2  # 1 where it is the lower, a half in a tie
        at_actions = first.action_slopes(firsts_share / -count) + second.action_slopes((firsts_share - 1) / count)
        at_log_probs = (ent_coef / count).expand(count)
        if self._needs_autograd:
            (at_outputs,) = torch.autograd.grad(loss_with({actions: at_actions, log_probs: at_log_probs}), outputs)
        else:
            at_outputs = distribution.sample_slopes(at_actions / policy.radius, at_log_probs)
        self._actor.backward(at_outputs, optimiser.gradients)
        optimiser.step(lr)
        return torch.minimum(first_values, second_values).mean(), -log_probs.detach().mean()

    def state(self) -> dict[str, Any]:
        return super().state() | {"log_ent_coef": self._log_ent_coef.item()}

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        self._log_ent_coef.detach().fill_(state["log_ent_coef"])
        return super().restore(state, checkpoint)

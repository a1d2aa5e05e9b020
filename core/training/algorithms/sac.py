"""Soft actor-critic with a learnt entropy weight (Haarnoja et al. 2018), for a bounded float Box of actions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn import functional

from ...models.catalog import ModelCatalog, get_critic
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
        self._centre, self._radius = (high + low) / 2, (high - low) / 2
        self._log_volume = self._radius.log().sum()
        return {"actor": self.actor, "critics": self.critics}

    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor]:
        outputs = self.actor(inputs)
        distribution = self.distribution(outputs)
        values = torch.minimum(*self.action_values(self.critics, inputs, distribution.mode()))
        return PolicyOutput(outputs, distribution, values)

    def choices(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[ActionDistribution, None]:
        return self.distribution(self.actor(inputs)), None

    def action_values(self, critics: Any, inputs: Tensor, actions: Tensor) -> list[Tensor]:
        """Here and in `sample`, actions count as lying in [-1, 1], so that no setting depends on their units."""
        actions = (actions - self._centre) / self._radius
        return [critic(inputs, actions) for critic in critics]

    def sample(self, inputs: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        actions, log_probs = self.distribution(self.actor(inputs)).sample_with_log_prob(generator)
        return actions, log_probs + self._log_volume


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
        pairs = zip(self.target.state_dict().values(), policy.critics.state_dict().values(), strict=True)
        self._following = [(lagging, leading) for lagging, leading in pairs if lagging.is_floating_point()]

    def _explore(self, at_random: bool) -> Tensor:
        policy, space = self.policy, self.policy.action_space
        if at_random:
            return torch.from_numpy(self.random.uniform(space.low, space.high, (self.envs.count, *space.shape))).float()
        return cast(Tensor, policy.choices(policy.inputs(self.features))[0].sample(self.generator).cpu())

    def _update(self, batch: Batch, lr: float) -> dict[str, Tensor]:
        policy, fixed = self.policy, self.settings.ent_coef
        with torch.no_grad():
            ent_coef = self._log_ent_coef.exp() if fixed is None else self._log_ent_coef.new_tensor(fixed)
            next_actions, next_log_probs = policy.sample(batch.reached, self.generator)
            next_values = torch.minimum(*policy.action_values(self.target, batch.reached, next_actions))
            targets = batch.rewards.addcmul(batch.discounts, next_values - ent_coef * next_log_probs)

        first, second = policy.action_values(policy.critics, batch.inputs, batch.actions)
        critic_loss = (functional.mse_loss(first, targets) + functional.mse_loss(second, targets)) / 2
        self.optimisers["critics"].minimise(critic_loss, lr)

        actions, log_probs = policy.sample(batch.inputs, self.generator)
        values = torch.minimum(*policy.action_values(policy.critics, batch.inputs, actions)).mean()
        entropy = -log_probs.mean()
        actor_loss = -(values + ent_coef * entropy)
        self.optimisers["actor"].minimise(actor_loss, lr)

        entropy = entropy.detach()
        if fixed is None:
            self.optimisers["ent_coef"].minimise(self._log_ent_coef * (entropy - self._target_entropy), lr)
        for lagging, leading in self._following:
            lagging.lerp_(leading, self.settings.tau)
        return {
            "loss/critic": critic_loss.detach(),
            "loss/actor": actor_loss.detach(),
            "train/q": values.detach(),
            "train/entropy": entropy,
            "train/ent_coef": ent_coef,
        }

    def state(self) -> dict[str, Any]:
        return super().state() | {"log_ent_coef": self._log_ent_coef.item()}

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        self._log_ent_coef.detach().fill_(state["log_ent_coef"])
        return super().restore(state, checkpoint)

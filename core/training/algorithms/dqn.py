"""Deep Q-learning (Mnih et al. 2015) with double Q targets (van Hasselt et al. 2016), for a Discrete action space."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn
from torch.nn import functional

from ...base.errors import InputError
from ...envs.action_masks import Mask
from ...models.backprop import backprop_through
from ...models.catalog import ModelCatalog
from ...models.spaces import UnsupportedSpaceError
from ..config.built_in import DQNConfig
from .off_policy import Batch, OffPolicyAlgorithm
from .policy import Policy, PolicyOutput


class DQNPolicy(Policy):
    """Its distribution is how it plays once exploration has settled: the best action, or now and then any."""

    config: DQNConfig
    action_space: Discrete

    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        if not isinstance(self.action_space, Discrete):
            raise UnsupportedSpaceError("action", self.action_space, "DQN needs a Discrete one; PPO takes any")
        if self.config.custom_action_dist:
            raise InputError("DQN has no action distribution to replace: it takes the action of the highest value")
        self._distribution, size = ModelCatalog.get_action_dist(self.action_space)
        self.q = self.make_model(size, generator)
        return {"q": self.q}

    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor]:
        return self._epsilon_greedy(self.q(inputs), None)

    def masked(self, assessment: PolicyOutput[Any], masks: Mask | Tensor | None) -> PolicyOutput[Any]:
        if masks is None:
            return assessment
        return self._epsilon_greedy(assessment.outputs, torch.as_tensor(masks, device=self.device))

    def _epsilon_greedy(self, action_values: Tensor, allowed: Tensor | None) -> PolicyOutput[Tensor]:
        values, best = (action_values if allowed is None else action_values.where(allowed, -math.inf)).max(dim=1)
        # Just below 1, so that the best action stays the most likely one.
        epsilon, count = min(self.config.final_epsilon, 0.999), action_values.shape[1]
        by_chance = epsilon / count if allowed is None else epsilon * allowed / allowed.sum(dim=1, keepdim=True)
        probabilities = functional.one_hot(best, count) * (1 - epsilon) + by_chance
        return PolicyOutput(action_values, self._distribution(probabilities.log()), values)


class DQN(OffPolicyAlgorithm):
    config_class = DQNConfig
    policy_class = DQNPolicy

    settings: DQNConfig
    policy: DQNPolicy

    def prepare(self) -> None:
        self.add_optimiser("q", self.policy.q.parameters())
        self._first_action = int(self.policy.action_space.start)
        self._prepare_replay(self.policy.q, np.int64)
        self._q, self._target_q = backprop_through(self.policy.q), backprop_through(self.target)

    def learn(self) -> dict[str, float]:
        return super().learn() | {"train/epsilon": self.settings.epsilon_at(self.env_steps)}

    def _explore(self, at_random: bool) -> Tensor:
        count, masks = self.envs.count, self.action_masks
        if masks is None:
            choices = self.random.integers(self.policy.action_space.n, size=count)
        else:
            choices = np.where(masks, self.random.random(masks.shape), -1).argmax(axis=1)
        greedy = self.random.random(count) >= (1.0 if at_random else self.settings.epsilon_at(self.env_steps))
        if greedy.any():
            best = _best(self._q(self.policy.inputs(self.features)), None if masks is None else self.tensor(~masks))
            choices = np.where(greedy, best.numpy(force=True), choices)
        return torch.from_numpy(choices + self._first_action)

    @torch.no_grad()
    def _update(self, batch: Batch, lr: float) -> dict[str, Tensor]:
        # One network picks the next action and the other values it, which curbs overestimation.
        best = _best(self._q(batch.reached), batch.forbidden)[:, None]
        targets = batch.rewards.addcmul(batch.discounts, self._target_q(batch.reached).gather(1, best).view(-1))
        action_values, taken = self._q.forward(batch.inputs), batch.actions[:, None] - self._first_action
        values = action_values.gather(1, taken).view(-1)
        # Squared error, not Huber's: the few steps that end an episode have the large errors, and teach the most.
        slopes = (values - targets)[:, None] * (2 / len(values))
        self._q.backward(torch.zeros_like(action_values).scatter_(1, taken, slopes), self.optimisers["q"].gradients)
        self.optimisers["q"].step(lr)
        return {"loss/q": functional.mse_loss(values, targets), "train/q": values.mean()}

    def _after_step(self, steps_before: int) -> None:
        if self.times_due(steps_before, self.settings.target_every):
            self.target.load_state_dict(self.policy.q.state_dict())


def _best(action_values: Tensor, forbidden: Tensor | None) -> Tensor:
    return (action_values if forbidden is None else action_values.masked_fill(forbidden, -math.inf)).argmax(dim=1)

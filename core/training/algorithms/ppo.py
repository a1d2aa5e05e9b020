"""Proximal policy optimisation (Schulman et al. 2017), for any action space, with or without a memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...envs.action_masks import stacked_masks
from ..config.built_in import PPOConfig
from .advantages import estimate_advantages
from .algorithm import Algorithm
from .ppo_policy import PPOPolicy
from .ppo_update import PPOUpdate, RolloutBatch
from .team.learning import TeamLearner
from .team.policy import TeamPolicy


class PPO(Algorithm):
    config_class = PPOConfig
    policy_class = PPOPolicy

    settings: PPOConfig
    policy: PPOPolicy

    def prepare(self) -> None:
        self._memory = self.policy.blank_memory(self.envs.count)
        self._team = TeamLearner(self, self.policy) if isinstance(self.policy, TeamPolicy) else None
        if not self._team:
            optimiser = self.add_optimiser("policy", self.policy.networks.parameters(), epsilon=1e-5)
            self._update = PPOUpdate(self.policy, optimiser, self.random, self.heartbeat)

    def learn(self) -> dict[str, float]:
        start, first_memory = self.env_steps, self._memory
        if self._team:
            metrics, inputs, self._memory = self._team.learn(first_memory)
            return metrics | self._dormancy(start, inputs)
        rollout = self._collect()
        return self._update.run(rollout, first_memory, start) | self._dormancy(start, rollout.inputs.flatten(0, 1))

    @torch.no_grad()
    def _collect(self) -> RolloutBatch:
        policy, settings, first_memory = self.policy, self.settings, self._memory
        shape = (settings.n_steps, self.envs.count)
        rewards, cut_off_values, ended = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        seen, allowed, taken = [], [], []
        for step in range(settings.n_steps):
            self.heartbeat()
            seen.append(policy.inputs(self.features))
            allowed.append(self.action_masks)
            distribution, memory = policy.allowed_choices(seen[-1], self._memory, self.action_masks)
            action = distribution.sample(self.generator)
            taken.append(policy.actions.pack(action))
            transition = self.act(action)
            rewards[step], ended[step] = self.scaled_rewards(transition.rewards), transition.ended
            if (cut_off := transition.ended & ~transition.terminated).any():
                cut_off_values[step] = np.where(cut_off, self._values(transition.reached, memory), 0.0)
            if memory is not None:
                self._memory = memory.masked_fill(self.tensor(transition.ended)[:, None], 0.0)

        # One pass over the whole rollout costs far less than a critic's pass and a log-probability at each step.
        inputs, actions = torch.stack(seen), torch.stack(taken)
        starts = self.tensor(np.vstack([np.zeros_like(ended[:1]), ended[:-1]]))
        masks = None if (stacked := stacked_masks(allowed)) is None else self.tensor(stacked)
        assessment = policy.unroll(inputs, first_memory, starts)
        _, distribution, estimates, _ = policy.masked(assessment, None if masks is None else masks.flatten(0, 1))
        log_probs = distribution.log_prob(policy.actions.unpack(actions.flatten(0, 1))).view(shape)
        values = estimates.view(shape).numpy(force=True)
        following = np.vstack([values[1:], self._values(self.features, self._memory)])
        next_values = np.where(ended, cut_off_values, following)
        advantages = estimate_advantages(rewards, values, next_values, ended, settings.gamma, settings.gae_lambda)
        targets = self.tensor(advantages), self.tensor(advantages + values)
        return RolloutBatch(inputs, actions, log_probs, estimates.view(shape), *targets, starts, masks)

    def _values(self, features: NDArray[Any], memory: Tensor | None) -> NDArray[Any]:
        return self.policy.assess(self.policy.inputs(features), memory).values.numpy(force=True)

    def state(self) -> dict[str, Any]:
        memory = None if self._memory is None else self._memory.numpy(force=True)
        return super().state() | {"memory": memory} | ({"team": self._team.state()} if self._team else {})

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        continued_envs = super().restore(state, checkpoint)
        if self._team:
            self._team.restore(state["team"])
        self._memory = self.policy.blank_memory(self.envs.count)
        if self._memory is not None:
            self._memory[continued_envs] = self.tensor(state["memory"][continued_envs])
        return continued_envs

"""Proximal policy optimisation (Schulman et al. 2017), for any action space, with or without a memory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...envs.action_masks import stacked_masks
from ...models.catalog import ModelCatalog
from ...models.distributions import ActionDistribution
from ..config.built_in import PPOConfig
from .advantages import estimate_advantages
from .algorithm import Algorithm
from .policy import Policy, PolicyOutput
from .ppo_update import PPOUpdate, RolloutBatch


class PPOPolicy(Policy):
    """An actor and a critic that share no weights. With an LSTM, the memory is their two states side by side."""

    config: PPOConfig

    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        self.distribution, size = ModelCatalog.get_action_dist(self.action_space, self.config.model_config())
        # Small first outputs make all actions about as likely (Andrychowicz et al. 2021).
        free_log_std = not self.config.custom_action_dist
        self.actor: Any = self.make_model(size, generator, output_gain=0.01, free_log_std=free_log_std)
        self.critic: Any = self.make_model(1, generator)
        return {"actor": self.actor, "critic": self.critic}

    def scales_actions(self) -> bool:
        """Any other distribution than the plain Gaussian knows its space itself."""
        config = self.config
        is_gaussian = not config.custom_action_dist and config.model.get("action_dist", "gaussian") == "gaussian"
        return config.scale_actions and is_gaussian

    def blank_memory(self, count: int) -> Tensor | None:
        return self.actor.initial_state(count).repeat(1, 2) if self.config.use_lstm else None

    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor]:
        if self.config.use_lstm:
            return self.unroll(inputs[None], memory, inputs.new_zeros((1, len(inputs)), dtype=torch.bool))
        outputs = self.actor(inputs)
        return PolicyOutput(outputs, self.distribution(outputs), self.critic(inputs).view(-1))

    def choices(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[ActionDistribution, Tensor | None]:
        return (
            super().choices(inputs, memory) if self.config.use_lstm else (self.distribution(self.actor(inputs)), None)
        )

    def unroll(self, inputs: Tensor, memory: Tensor | None, starts: Tensor) -> PolicyOutput[Tensor]:
        """Through (time, environments); the results come flattened, in that order."""
        if not self.config.use_lstm:
            return self.assess(inputs.flatten(0, 1))
        actor_state, critic_state = (None, None) if memory is None else memory.chunk(2, dim=1)
        outputs, actor_state = _unrolled(self.actor, inputs, actor_state, starts)
        values, critic_state = _unrolled(self.critic, inputs, critic_state, starts)
        memory = torch.cat([actor_state, critic_state], dim=1)
        return PolicyOutput(outputs, self.distribution(outputs), values.view(-1), memory)


def _unrolled(network: Any, inputs: Tensor, state: Tensor | None, starts: Tensor) -> tuple[Tensor, Tensor]:
    outputs, state = network.unroll(inputs, network.initial_state(starts.shape[1]) if state is None else state, starts)
    return outputs.flatten(0, 1), state


class PPO(Algorithm):
    config_class = PPOConfig
    policy_class = PPOPolicy

    settings: PPOConfig
    policy: PPOPolicy

    def prepare(self) -> None:
        optimiser = self.add_optimiser("policy", self.policy.networks.parameters(), epsilon=1e-5)
        self._update = PPOUpdate(self.policy, optimiser, self.random, self.heartbeat)
        self._memory = self.policy.blank_memory(self.envs.count)

    def learn(self) -> dict[str, float]:
        start, first_memory = self.env_steps, self._memory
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
            allowed.append(self.masks)
            distribution, memory = policy.allowed_choices(seen[-1], self._memory, self.masks)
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
        return super().state() | {"memory": None if self._memory is None else self._memory.numpy(force=True)}

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        continued_envs = super().restore(state, checkpoint)
        self._memory = self.policy.blank_memory(self.envs.count)
        if self._memory is not None:
            self._memory[continued_envs] = self.tensor(state["memory"][continued_envs])
        return continued_envs

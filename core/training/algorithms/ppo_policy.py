"""What PPO trains."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from ...models.backprop import Backprop, backprop_through
from ...models.catalog import ModelCatalog
from ...models.distributions import ActionDistribution
from ..config.built_in import PPOConfig
from .policy import Policy, PolicyOutput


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
        if self.config.use_lstm:
            return super().choices(inputs, memory)
        return self.distribution(self._quick_actor(inputs)), None

    @cached_property
    def _quick_actor(self) -> Backprop:
        return backprop_through(self.actor)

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

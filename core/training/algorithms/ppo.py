"""Proximal policy optimisation (Schulman et al. 2017), for any action space, with or without a memory."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...models.catalog import ModelCatalog
from ...models.continuous import DiagGaussian
from ...models.distributions import ActionDistribution
from ..config.built_in import PPOConfig
from .advantages import estimate_advantages
from .algorithm import Algorithm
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


class RolloutBatch(NamedTuple):
    """Each is (time, environments, ...), or (steps, ...) once time no longer matters."""

    inputs: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    starts: Tensor
    """Where the step before, within this rollout, ended an episode."""

    def flattened(self) -> "RolloutBatch":
        return RolloutBatch(*(part.flatten(0, 1) for part in self))


class Minibatch(NamedTuple):
    steps: RolloutBatch
    assessment: PolicyOutput[Tensor]


class PPO(Algorithm):
    config_class = PPOConfig
    policy_class = PPOPolicy

    settings: PPOConfig
    policy: PPOPolicy

    def prepare(self) -> None:
        self.add_optimiser("policy", self.policy.networks.parameters(), epsilon=1e-5)
        self._memory = self.policy.blank_memory(self.envs.count)

    def learn(self) -> dict[str, float]:
        start, lr, first_memory = self.env_steps, self.settings.lr_at(self.env_steps), self._memory
        rollout = self._collect()
        unexplained, spread = float(rollout.advantages.var(correction=0)), float(rollout.returns.var(correction=0))
        advantages = (rollout.advantages - rollout.advantages.mean()) / (unexplained**0.5 + 1e-8)
        self.policy.set_training(True)
        metrics = self._update(rollout._replace(advantages=advantages), first_memory, lr)
        self.policy.set_training(False)
        metrics |= self._dormancy(start, rollout.inputs.flatten(0, 1))
        return metrics | {"train/lr": lr} | ({"train/explained_variance": 1 - unexplained / spread} if spread else {})

    @torch.no_grad()
    def _collect(self) -> RolloutBatch:
        policy, settings, first_memory = self.policy, self.settings, self._memory
        shape = (settings.n_steps, self.envs.count)
        rewards, cut_off_values, ended = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        seen, taken = [], []
        for step in range(settings.n_steps):
            self.heartbeat()
            seen.append(policy.inputs(self.features))
            distribution, memory = policy.choices(seen[-1], self._memory)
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
        _, distribution, estimates, _ = policy.unroll(inputs, first_memory, starts)
        log_probs = distribution.log_prob(policy.actions.unpack(actions.flatten(0, 1))).view(shape)
        values = estimates.view(shape).numpy(force=True)
        following = np.vstack([values[1:], self._values(self.features, self._memory)])
        next_values = np.where(ended, cut_off_values, following)
        advantages = estimate_advantages(rewards, values, next_values, ended, settings.gamma, settings.gae_lambda)
        return RolloutBatch(
            inputs, actions, log_probs, self.tensor(advantages), self.tensor(advantages + values), starts
        )

    def _values(self, features: NDArray[Any], memory: Tensor | None) -> NDArray[Any]:
        return self.policy.assess(self.policy.inputs(features), memory).values.numpy(force=True)

    def _update(self, rollout: RolloutBatch, first_memory: Tensor | None, lr: float) -> dict[str, float]:
        """The numbers that it returns are means over the last epoch."""
        settings, flat = self.settings, rollout.flattened()
        for epochs_left in reversed(range(settings.n_epochs)):
            measured = []
            batches = self._shuffled(flat) if first_memory is None else self._sequences(rollout, first_memory)
            for steps, (_, distribution, values, _) in batches:
                self.heartbeat()
                log_ratio = distribution.log_prob(self.policy.actions.unpack(steps.actions)) - steps.log_probs
                ratio = log_ratio.exp()
                clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                policy_loss = -torch.minimum(ratio * steps.advantages, clipped * steps.advantages).mean()
                value_loss = functional.mse_loss(values, steps.returns)
                loss = policy_loss.add(value_loss, alpha=settings.vf_coef)
                if settings.ent_coef:
                    loss = loss.sub(distribution.entropy().mean(), alpha=settings.ent_coef)

                if settings.target_kl or not epochs_left:
                    with torch.no_grad():
                        kl = (ratio - 1 - log_ratio).mean()  # Unbiased and never negative (Schulman 2020).
                        numbers = policy_loss, value_loss, distribution.entropy().mean(), kl
                        measured.append(torch.stack([*numbers, (ratio != clipped).float().mean()]))
                    if settings.target_kl and kl > settings.target_kl:
                        return _named(measured, distribution)
                self.heartbeat()
                self.optimisers["policy"].minimise(loss, lr)
        return _named(measured, distribution)

    def _shuffled(self, steps: RolloutBatch) -> Iterator[Minibatch]:
        count, size = len(steps.inputs), self.settings.batch_size
        if size >= count:
            yield Minibatch(steps, self.policy.assess(steps.inputs))
            return
        for chosen in self.tensor(self.random.permutation(count)).split(size):
            batch = RolloutBatch(*(part.index_select(0, chosen) for part in steps))
            yield Minibatch(batch, self.policy.assess(batch.inputs))

    def _sequences(self, rollout: RolloutBatch, first_memory: Tensor) -> Iterator[Minibatch]:
        """A memory learns through time, so a minibatch is the whole rollouts of some environments."""
        size = max(self.settings.batch_size // self.settings.n_steps, 1)
        for chosen in self.tensor(self.random.permutation(self.envs.count)).split(size):
            batch = RolloutBatch(*(part[:, chosen] for part in rollout))
            yield Minibatch(batch.flattened(), self.policy.unroll(batch.inputs, first_memory[chosen], batch.starts))

    def state(self) -> dict[str, Any]:
        return super().state() | {"memory": None if self._memory is None else self._memory.numpy(force=True)}

    def restore(self, state: Mapping[str, Any], checkpoint: Path) -> list[int]:
        continued_envs = super().restore(state, checkpoint)
        self._memory = self.policy.blank_memory(self.envs.count)
        if self._memory is not None:
            self._memory[continued_envs] = self.tensor(state["memory"][continued_envs])
        return continued_envs


def _named(measured: list[Tensor], last: ActionDistribution) -> dict[str, float]:
    tags = ("loss/policy", "loss/value", "train/entropy", "train/approx_kl", "train/clip_fraction")
    named = dict(zip(tags, torch.stack(measured).mean(0).tolist(), strict=True))
    if isinstance(last, DiagGaussian):
        named["train/action_std"] = float(last.log_std.detach().exp().mean())
    return named

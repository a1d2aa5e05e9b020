"""What PPO learns from one rollout: epochs of minibatch steps down the clipped objective."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...models.continuous import DiagGaussian
from ...models.distributions import ActionDistribution
from ..config.built_in import PPOConfig
from .optimiser import Adam
from .policy import Policy, PolicyOutput


class RolloutBatch(NamedTuple):
    """Each is (time, environments, ...), or (steps, ...) once time no longer matters."""

    inputs: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor
    starts: Tensor
    """Where the step before, within this rollout, ended an episode."""
    masks: Tensor | None
    acted: Tensor | None = None
    """Where the agent took part, and so has something to learn from. None for everywhere."""

    def map(self, change: Callable[..., Tensor], *arguments: object) -> "RolloutBatch":
        return RolloutBatch._make(None if part is None else change(part, *arguments) for part in self)

    def flattened(self) -> "RolloutBatch":
        """Only the steps in which it acted."""
        flat = self.map(Tensor.flatten, 0, 1)
        return flat if flat.acted is None else flat.map(Tensor.__getitem__, flat.acted)


class Minibatch(NamedTuple):
    steps: RolloutBatch
    assessment: PolicyOutput[Tensor]


class PPOUpdate:
    """The policy has a `PPOConfig` and a critic. One with a memory has an `unroll`, as `PPOPolicy` does."""

    def __init__(
        self, policy: Policy, optimiser: Adam, random: np.random.Generator, heartbeat: Callable[[], None]
    ) -> None:
        self._policy: Any = policy
        self._settings = cast(PPOConfig, policy.config)
        self._optimiser, self._random, self._heartbeat = optimiser, random, heartbeat

    def run(self, rollout: RolloutBatch, first_memory: Tensor | None, env_step: int) -> dict[str, float]:
        """Returns the numbers to log. `env_step`, at which the rollout began, says how far the schedules are."""
        settings = self._settings
        lr, clip_range = settings.lr_at(env_step), settings.clip_range_at(env_step)
        counted = rollout if rollout.acted is None else rollout.flattened()
        unexplained, spread = float(counted.advantages.var(correction=0)), float(counted.returns.var(correction=0))
        advantages = (rollout.advantages - counted.advantages.mean()) / (unexplained**0.5 + 1e-8)
        self._policy.set_training(True)
        metrics = self._epochs(rollout._replace(advantages=advantages), first_memory, lr, clip_range)
        self._policy.set_training(False)
        if settings.clip_schedule != "constant":
            metrics["train/clip_range"] = clip_range
        return metrics | {"train/lr": lr} | ({"train/explained_variance": 1 - unexplained / spread} if spread else {})

    def _epochs(
        self, rollout: RolloutBatch, first_memory: Tensor | None, lr: float, clip_range: float
    ) -> dict[str, float]:
        """The numbers that it returns are means over the last epoch."""
        settings, flat = self._settings, rollout.flattened()
        for epochs_left in reversed(range(settings.n_epochs)):
            measured = []
            batches = self._shuffled(flat) if first_memory is None else self._sequences(rollout, first_memory)
            for steps, assessment in batches:
                self._heartbeat()
                _, distribution, values, _ = self._policy.masked(assessment, steps.masks)
                log_ratio = distribution.log_prob(self._policy.actions.unpack(steps.actions)) - steps.log_probs
                ratio = log_ratio.exp()
                clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
                policy_loss = -torch.minimum(ratio * steps.advantages, clipped * steps.advantages).mean()
                value_loss = _value_loss(values, steps, settings.clip_range_vf)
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
                self._heartbeat()
                self._optimiser.minimise(loss, lr)
        return _named(measured, distribution)

    def _shuffled(self, steps: RolloutBatch) -> Iterator[Minibatch]:
        count, size = len(steps.inputs), self._settings.batch_size
        if size >= count:
            yield Minibatch(steps, self._policy.assess(steps.inputs))
            return
        for chosen in self._permutation(count).split(size):
            batch = steps.map(Tensor.index_select, 0, chosen)
            yield Minibatch(batch, self._policy.assess(batch.inputs))

    def _sequences(self, rollout: RolloutBatch, first_memory: Tensor) -> Iterator[Minibatch]:
        """A memory learns through time, so a minibatch is the whole rollouts of some environments."""
        size = max(self._settings.batch_size // self._settings.n_steps, 1)
        for chosen in self._permutation(len(first_memory)).split(size):
            batch = rollout.map(Tensor.index_select, 1, chosen)
            assessment = self._policy.unroll(batch.inputs, first_memory[chosen], batch.starts)
            if batch.acted is not None:
                outputs, values = (each[batch.acted.flatten()] for each in (assessment.outputs, assessment.values))
                assessment = PolicyOutput(outputs, self._policy.distribution(outputs), values)
            if len(assessment.outputs):
                yield Minibatch(batch.flattened(), assessment)

    def _permutation(self, count: int) -> Tensor:
        return torch.from_numpy(self._random.permutation(count)).to(self._policy.device)


def _value_loss(values: Tensor, steps: RolloutBatch, clip_range: float) -> Tensor:
    """With a clip range, a value gains nothing by moving further than that from what it was in the rollout."""
    if not clip_range:
        return functional.mse_loss(values, steps.returns)
    clipped = values.clamp(steps.values - clip_range, steps.values + clip_range)
    return torch.maximum((values - steps.returns).square(), (clipped - steps.returns).square()).mean()


def _named(measured: list[Tensor], last: ActionDistribution) -> dict[str, float]:
    tags = ("loss/policy", "loss/value", "train/entropy", "train/approx_kl", "train/clip_fraction")
    named = dict(zip(tags, torch.stack(measured).mean(0).tolist(), strict=True))
    if isinstance(last, DiagGaussian):
        named["train/action_std"] = float(last.log_std.detach().exp().mean())
    return named

"""What PPO learns from one rollout: epochs of minibatch steps down the clipped objective."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...models.backprop import DenseBackprop, backprop_through, loss_with
from ...models.continuous import DiagGaussian
from ...models.discrete import Categorical
from ...models.distributions import ActionDistribution
from ..config.built_in import PPOConfig
from .optimiser import Adam
from .policy import PolicyOutput
from .ppo_policy import PPOPolicy

_TAGS = "loss/policy", "loss/value", "train/entropy", "train/approx_kl", "train/clip_fraction"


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
    def __init__(
        self, policy: PPOPolicy, optimiser: Adam, random: np.random.Generator, heartbeat: Callable[[], None]
    ) -> None:
        self._policy, self._settings = policy, policy.config
        self._optimiser, self._random, self._heartbeat = optimiser, random, heartbeat
        networks = [backprop_through(each) for each in (self._policy.actor, self._policy.critic)]
        is_usual = self._policy.distribution.__base__ in (Categorical, DiagGaussian)
        self._dense = networks if is_usual and all(isinstance(each, DenseBackprop) for each in networks) else []
        """The actor and the critic, where no autograd is needed."""

    def run(self, rollout: RolloutBatch, first_memory: Tensor | None, env_step: int) -> dict[str, float]:
        """Returns the numbers to log. `env_step`, at which the rollout began, says how far the schedules are."""
        settings = self._settings
        lr, clip_range = settings.lr_at(env_step), settings.clip_range_at(env_step)
        counted = rollout if rollout.acted is None else rollout.flattened()
        unexplained, spread = float(counted.advantages.var(correction=0)), float(counted.returns.var(correction=0))
        advantages = (rollout.advantages - counted.advantages.mean()) / (unexplained**0.5 + 1e-8)
        self._policy.set_training(True)
        with torch.inference_mode(bool(self._dense)):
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
                log_probs = distribution.log_prob(self._policy.actions.unpack(steps.actions))
                log_ratio, values = log_probs.detach() - steps.log_probs, values.detach()
                if settings.target_kl or not epochs_left:
                    measured.append(_measure(steps, log_ratio, values, distribution, clip_range, settings))
                    if settings.target_kl and measured[-1][_TAGS.index("train/approx_kl")] > settings.target_kl:
                        return _named(measured, distribution)
                self._heartbeat()
                slopes = _policy_slopes(steps, log_ratio, clip_range), _value_slopes(steps, values, settings)
                self._backward(distribution, steps.actions, (log_probs, assessment.values), slopes)
                self._optimiser.step(lr)
        return _named(measured, distribution)

    def _assess(self, inputs: Tensor) -> PolicyOutput[Tensor]:
        if not self._dense:
            return self._policy.assess(inputs)
        outputs, values = (network.forward(inputs) for network in self._dense)
        return PolicyOutput(outputs, self._policy.distribution(outputs), values.view(-1))

    def _backward(
        self, distribution: Any, actions: Tensor, terms: tuple[Tensor, Tensor], slopes: tuple[Tensor, Tensor]
    ) -> None:
        """From the loss's derivatives by the log-probabilities and the values, to the gradients of the weights."""
        (at_log_probs, at_values), ent_coef = slopes, self._settings.ent_coef
        at_entropies = at_values.new_full((), -ent_coef) / len(at_values) if ent_coef else None
        if self._dense:
            actor, critic = self._dense
            actor.backward(distribution.input_slopes(actions, at_log_probs, at_entropies), self._optimiser.gradients)
            critic.backward(at_values[:, None], self._optimiser.gradients)
        else:
            loss = loss_with(dict(zip(terms, slopes, strict=True)))
            if at_entropies is not None:
                loss = loss + at_entropies * distribution.entropy().sum()
            self._optimiser.backward(loss)

    def _shuffled(self, steps: RolloutBatch) -> Iterator[Minibatch]:
        count, size = len(steps.inputs), self._settings.batch_size
        if size >= count:
            yield Minibatch(steps, self._assess(steps.inputs))
            return
        for chosen in self._permutation(count).split(size):
            batch = steps.map(Tensor.index_select, 0, chosen)
            yield Minibatch(batch, self._assess(batch.inputs))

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


@torch.no_grad()
def _measure(
    steps: RolloutBatch,
    log_ratio: Tensor,
    values: Tensor,
    distribution: ActionDistribution,
    clip_range: float,
    settings: PPOConfig,
) -> Tensor:
    """The numbers of `_TAGS`. The loss is the first, plus `vf_coef` times the second, less `ent_coef` times the third.

    Its derivatives are written out below, since autograd would take as long for them as for the networks.
    """
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    policy_loss = -torch.minimum(ratio * steps.advantages, clipped * steps.advantages).mean()
    value_loss = functional.mse_loss(values, steps.returns)
    if settings.clip_range_vf:
        errors = values - steps.returns, _clipped_errors(steps, values, settings.clip_range_vf)
        value_loss = torch.maximum(*map(torch.square, errors)).mean()
    kl = (ratio - 1 - log_ratio).mean()  # Unbiased and never negative (Schulman 2020).
    return torch.stack([policy_loss, value_loss, distribution.entropy().mean(), kl, (ratio != clipped).float().mean()])


def _policy_slopes(steps: RolloutBatch, log_ratio: Tensor, clip_range: float) -> Tensor:
    """By each action's log-probability: 0 where its ratio has left the clip range in the direction that pays."""
    ratio, advantages = log_ratio.exp(), steps.advantages
    is_clipped = ratio * advantages > ratio.clamp(1 - clip_range, 1 + clip_range) * advantages
    return (advantages * (-1 / len(ratio)) * ratio).masked_fill_(is_clipped, 0.0)


def _value_slopes(steps: RolloutBatch, values: Tensor, settings: PPOConfig) -> Tensor:
    """By each value: 0 where it has come nearer to the return than `clip_range_vf` from the rollout's allows."""
    errors = values - steps.returns
    if settings.clip_range_vf:
        errors.masked_fill_(errors.abs() < _clipped_errors(steps, values, settings.clip_range_vf).abs(), 0.0)
    return errors * (2 / len(errors)) * settings.vf_coef


def _clipped_errors(steps: RolloutBatch, values: Tensor, clip_range: float) -> Tensor:
    return values.clamp(steps.values - clip_range, steps.values + clip_range) - steps.returns


def _named(measured: list[Tensor], last: ActionDistribution) -> dict[str, float]:
    named = dict(zip(_TAGS, torch.stack(measured).mean(0).tolist(), strict=True))
    if isinstance(last, DiagGaussian):
        named["train/action_std"] = float(last.log_std.detach().exp().mean())
    return named

"""Gathers a team's rollout, and hands each group's part of it to PPO's update."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ....models.normalizers import RewardNormalizer
from ....runs.agents import REWARDS, STATUS, AgentStatus, agent_key
from ..advantages import estimate_advantages
from ..algorithm import Algorithm
from ..ppo_update import PPOUpdate, RolloutBatch
from ..state_files import as_tensors
from .policy import GroupPolicy, TeamPolicy


class _TeamSteps(NamedTuple):
    """Each is (environments, agents), and with time in front once they are stacked."""

    acted: NDArray[np.bool_]
    rewards: NDArray[Any]
    ended: NDArray[np.bool_]
    """Whether the agent's next step does not follow from this one."""
    values: NDArray[Any]
    cut_off_values: NDArray[Any]


class TeamLearner:
    """Each group has its own optimiser and reward scale, and learns only from the steps in which a member acted."""

    def __init__(self, algorithm: Algorithm, policy: TeamPolicy) -> None:
        self._algorithm, self._policy, settings = algorithm, policy, policy.config
        self._updates = []
        for group in policy.groups:
            optimiser = algorithm.add_optimiser(f"policy_{group.members[0]}", group.networks.parameters(), epsilon=1e-5)
            self._updates.append(PPOUpdate(group, optimiser, algorithm.random, algorithm.heartbeat))
        scaled = policy.groups if settings.normalize_reward else []
        self._scales = [RewardNormalizer(settings.n_envs * len(group.members), settings.gamma) for group in scaled]

    def learn(self, first_memory: Tensor | None) -> tuple[dict[str, float], Tensor, Tensor | None]:
        """The numbers to log, the team's inputs, and its memory at the end."""
        policy, start = self._policy, self._algorithm.env_steps
        rollouts, inputs, memory = self._collect(first_memory)
        measured = {}
        for group, update, rollout in zip(policy.groups, self._updates, rollouts, strict=True):
            if rollout.acted is None or rollout.acted.any():
                own_memory = None if first_memory is None else group.of_members(first_memory)
                measured[group.title] = update.run(rollout, own_memory, start)
        return _with_means(measured, len(policy.groups) > 1), inputs, memory

    @torch.no_grad()
    def _collect(self, memory: Tensor | None) -> tuple[list[RolloutBatch], Tensor, Tensor | None]:
        algorithm, policy = self._algorithm, self._policy
        seen, steps = [], []
        taken: list[list[tuple[Tensor, Tensor]]] = [[] for _ in policy.groups]
        for _ in range(policy.config.n_steps):
            acted = policy.part(algorithm.features, STATUS) == AgentStatus.ACTING
            seen.append(policy.inputs(algorithm.features))
            found, memory = policy.assess_groups(seen[-1], memory)
            actions: dict[str, Any] = {}
            for group, each, own in zip(policy.groups, found, taken, strict=True):
                action, log_prob = each.distribution.sample_with_log_prob(algorithm.generator)
                own.append((group.actions.pack(action), log_prob))
                actions |= group.split(action)
            _, reached, _, is_over = algorithm.act(actions)[:4]
            ended = ~acted | is_over[:, None] | (policy.part(reached, STATUS) != AgentStatus.ACTING)
            cut_off = acted & ended & policy.goes_on(reached)
            values = policy.by_agent([each.values for each in found]).numpy(force=True)
            cut_off_values = np.where(cut_off, self._values(reached, memory) if cut_off.any() else 0.0, 0.0)
            rewards = self._scaled(policy.part(reached, REWARDS) * acted, ended)
            steps.append(_TeamSteps(acted, rewards, ended, values, cut_off_values))
            if memory is not None:
                memory = memory.masked_fill(algorithm.tensor(ended)[..., None], 0.0)
        whole, inputs = _TeamSteps(*map(np.stack, zip(*steps, strict=True))), torch.cat(seen)
        following = np.concatenate([whole.values[1:], self._values(algorithm.features, memory)[None]])
        next_values = np.where(whole.ended, whole.cut_off_values, following)
        discounts = policy.config.gamma, policy.config.gae_lambda
        advantages = estimate_advantages(whole.rewards, whole.values, next_values, whole.ended, *discounts)
        pairs = zip(policy.groups, taken, strict=True)
        return [self._rollout(group, inputs, own, whole, advantages) for group, own in pairs], inputs, memory

    def _rollout(
        self,
        group: GroupPolicy,
        inputs: Tensor,
        taken: Sequence[tuple[Tensor, Tensor]],
        steps: _TeamSteps,
        advantages: NDArray[Any],
    ) -> RolloutBatch:
        """To the update, each member of each environment is an environment."""
        length, masks = len(taken), group.masks(inputs)

        def own(table: NDArray[Any]) -> Tensor:
            return self._algorithm.tensor(table[:, :, group.members].reshape(length, -1))

        return RolloutBatch(
            inputs=group.rows(inputs).unflatten(0, (length, -1)),
            actions=torch.stack([action for action, _ in taken]),
            log_probs=torch.stack([log_prob for _, log_prob in taken]),
            values=own(steps.values),
            advantages=own(advantages),
            returns=own(advantages + steps.values),
            starts=own(np.concatenate([np.zeros_like(steps.ended[:1]), steps.ended[:-1]])),
            masks=None if masks is None or masks.all() else masks.unflatten(0, (length, -1)),
            acted=None if steps.acted[:, :, group.members].all() else own(steps.acted),
        )

    def _values(self, features: NDArray[Any], memory: Tensor | None) -> NDArray[Any]:
        found, _ = self._policy.assess_groups(self._policy.inputs(features), memory)
        return self._policy.by_agent([each.values for each in found]).numpy(force=True)

    def _scaled(self, rewards: NDArray[Any], ended: NDArray[np.bool_]) -> NDArray[Any]:
        """The team's summed reward would be no measure: between opponents it is always 0."""
        for group, scale in zip(self._policy.groups, self._scales, strict=False):
            scale.update(group.of_members(rewards), group.of_members(ended))
            rewards[:, group.members] = scale(rewards[:, group.members])
        return rewards

    def state(self) -> list[dict[str, Tensor]]:
        return [scale.state_dict() for scale in self._scales]

    def restore(self, state: Sequence[Mapping[str, Any]]) -> None:
        for scale, saved in zip(self._scales, state, strict=False):  # a fork may switch the scaling
            scale.load_state_dict(as_tensors(saved))


def _with_means(measured: Mapping[str, Mapping[str, float]], name_each: bool) -> dict[str, float]:
    """The usual tags hold the mean over the groups."""
    tags = dict.fromkeys(tag for numbers in measured.values() for tag in numbers)
    means = {tag: fmean(numbers[tag] for numbers in measured.values() if tag in numbers) for tag in tags}
    own = {agent_key(title, tag): value for title, numbers in measured.items() for tag, value in numbers.items()}
    return means | {tag: value for tag, value in own.items() if name_each and not tag.endswith("train/lr")}

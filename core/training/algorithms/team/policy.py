"""A team's policy: an ordinary PPO policy for each group of agents, fed with columns of the team's features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ....base.errors import InputError
from ....envs.team.env import agents_of, choice_count, is_team
from ....models.catalog import ModelCatalog, get_training_preprocessor
from ....models.distributions import ActionDistribution
from ....models.normalizers import ObservationNormalizer
from ....models.spaces import is_image, leaves
from ....runs.agents import AGENTS, MASKS, REWARDS, STATUS, AgentStatus
from ...config.algorithm_config import AlgorithmConfig
from ..policy import Decision, Policy, PolicyOutput
from ..ppo_policy import PPOPolicy

Space = spaces.Space[Any]


def new_policy(kind: type[Policy], config: AlgorithmConfig, observation_space: Space, *others: Any) -> Policy:
    """Takes the arguments of a `Policy`. For a team, it makes a `TeamPolicy` or refuses."""
    if not is_team(observation_space):
        return kind(config, observation_space, *others)
    if kind is not PPOPolicy:
        raise InputError(f"{config.algo} trains one agent, and this environment has several: use ppo")
    if config.custom_preprocessor:
        raise InputError("custom_preprocessor is for one agent: wrap the PettingZoo environment instead")
    return TeamPolicy(config, observation_space, *others)


class OwnPart(nn.Module):
    """Shows an actor only the first of the inputs that a central critic gets."""

    def __init__(self, network: Any, width: int) -> None:
        super().__init__()
        self.network, self._width = network, width

    def forward(self, inputs: Tensor) -> Any:
        return self.network(inputs[..., : self._width])

    def initial_state(self, count: int) -> Any:
        return self.network.initial_state(count)

    def unroll(self, inputs: Tensor, state: Tensor, starts: Tensor) -> Any:
        return self.network.unroll(inputs[..., : self._width], state, starts)


class GroupPolicy(PPOPolicy):
    """Of the agents that share weights. Its batches have a row for each member of each environment, in that order.

    A row is the member's observation, which member it is, and for a central critic what the whole team observes.
    """

    def __init__(self, team: "TeamPolicy", members: list[int], generator: torch.Generator) -> None:
        self.members, self._team = members, team
        names = [team.agents[member] for member in members]
        self.title = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
        own = leaves(team.parts[AGENTS][names[0]]) + [spaces.Box(0, 1, (len(names),))] * (len(names) > 1)
        self._own_width = sum(part.low.size for part in own)
        self._central = [*own, *leaves(team.parts[AGENTS]), team.parts[STATUS]]
        self._own_columns = torch.from_numpy(np.stack([team.columns[name] for name in names])).to(team.device)
        self._identities = torch.eye(len(names), device=team.device)[:, : len(names) * (len(names) > 1)]
        action_space = cast(spaces.Dict, team.action_space)[names[0]]
        self._choices = choice_count(action_space) * team.config.use_action_masks
        config = replace(team.config, normalize_obs=False)  # the team normalises
        super().__init__(config, _joined(own), action_space, team.device, generator)

    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        super().build_networks(generator)
        if self.config.central_critic:
            settings = self.config.model_config()
            space = get_training_preprocessor(_joined(self._central), settings).observation_space
            self.actor = OwnPart(self.actor, self._own_width)
            self.critic = ModelCatalog.get_model(space, self.action_space, 1, settings, generator)
        return {"actor": self.actor, "critic": self.critic}

    def rows(self, inputs: Tensor) -> Tensor:
        """From a batch of the team's inputs."""
        parts = [inputs[:, self._own_columns], self._identities.expand(len(inputs), -1, -1)]
        if self.config.central_critic:
            whole = torch.cat([self._team.part(inputs, AGENTS), self._team.goes_on(inputs)], dim=1)
            parts.append(whole[:, None].expand(-1, len(self.members), -1))
        return torch.cat(parts, dim=2).flatten(0, 1)

    def masks(self, inputs: Tensor) -> Tensor | None:
        if not self._choices:
            return None
        table = self._team.part(inputs, MASKS).unflatten(1, (len(self._team.agents), -1))
        return cast(Tensor, self.of_members(table)[:, : self._choices] > 0)

    def of_members(self, table: Any) -> Any:
        """Its rows of an array or tensor of (environments, agents, ...)."""
        return table[:, self.members].reshape(-1, *table.shape[2:])

    def split(self, actions: object) -> dict[str, Any]:
        """A batch of actions for each member, by its name."""
        packed = self.actions.pack(actions).unflatten(0, (-1, len(self.members)))
        return {self._team.agents[each]: self.actions.unpack(packed[:, at]) for at, each in enumerate(self.members)}


class _TeamDistribution(ActionDistribution):
    def __init__(self, groups: Sequence[GroupPolicy], assessments: Sequence[PolicyOutput[Tensor]]) -> None:
        self.assessments = list(zip(groups, assessments, strict=True))

    def sample(self, generator: torch.Generator | None = None) -> dict[str, Any]:
        drawn = (group.split(each.distribution.sample(generator)) for group, each in self.assessments)
        return {name: action for actions in drawn for name, action in actions.items()}

    def mode(self) -> dict[str, Any]:
        chosen = (group.split(each.distribution.mode()) for group, each in self.assessments)
        return {name: action for actions in chosen for name, action in actions.items()}


class TeamPolicy(PPOPolicy):
    """Its value is the sum of its agents', and its memory is (environments, agents, units)."""

    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        self.agents, self.parts = agents_of(self.observation_space), self.feature_space.original_space
        self.columns, start = {}, 0
        for name, part in self.parts[AGENTS].items():
            self.columns[name] = np.arange(start, start := start + spaces.flatdim(part))
        self._spans, start = {}, 0
        for key, part in self.parts.items():
            self._spans[key] = slice(start, start := start + spaces.flatdim(part))
        self.groups = [GroupPolicy(self, members, generator) for members in self._grouped()]
        if len(self.groups) == 1:
            return dict(self.groups[0].networks)
        return {f"{role}_{group.members[0]}": net for group in self.groups for role, net in group.networks.items()}

    def _grouped(self) -> list[list[int]]:
        """Only agents with the same spaces can share weights."""
        seen, actions = cast(Any, self.observation_space)[AGENTS], cast(Any, self.action_space)
        kinds = [(seen[name], actions[name]) if self.config.share_policy else name for name in self.agents]
        groups: dict[int, list[int]] = {}
        for index, kind in enumerate(kinds):
            groups.setdefault(kinds.index(kind), []).append(index)
        return list(groups.values())

    def _normalizer(self) -> ObservationNormalizer:
        parts = self.feature_space.original_space
        exempt = [np.full(leaf.low.size, is_image(leaf)) for leaf in leaves(parts[AGENTS])]
        exempt += [np.full(parts[key].low.size, True) for key in (REWARDS, STATUS, MASKS)]
        return ObservationNormalizer(self.feature_space.shape, exempt=np.concatenate(exempt))

    def part(self, batch: Any, key: str) -> Any:
        """The columns of features or inputs that hold one key of the team's observation."""
        return batch[:, self._spans[key]]

    def goes_on(self, batch: Any) -> Any:
        """For each agent. One that is cut off counts too, since its value is that of going on."""
        status = self.part(batch, STATUS)
        return (status == AgentStatus.ACTING) | (status == AgentStatus.TRUNCATED)

    def blank_memory(self, count: int) -> Tensor | None:
        memory = self.groups[0].blank_memory(count * len(self.agents))
        return None if memory is None else memory.unflatten(0, (count, -1))

    def assess_groups(self, inputs: Tensor, memory: Tensor | None) -> tuple[list[PolicyOutput[Tensor]], Tensor | None]:
        """And the next memory, which stays blank for an agent until it acts."""
        found = []
        for group in self.groups:
            assessment = group.assess(group.rows(inputs), None if memory is None else group.of_members(memory))
            found.append(group.masked(assessment, group.masks(inputs)))
        if not self.config.use_lstm:
            return found, None
        acting = self.part(inputs, STATUS) == AgentStatus.ACTING
        return found, self.by_agent([cast(Tensor, each.memory) for each in found]) * acting[..., None]

    def by_agent(self, rows: Sequence[Tensor]) -> Tensor:
        """(environments, agents, ...), from each group's rows."""
        tables = [each.unflatten(0, (-1, len(group.members))) for group, each in zip(self.groups, rows, strict=True)]
        order = [member for group in self.groups for member in group.members]
        return torch.cat(tables, dim=1)[:, np.argsort(order).tolist()]

    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor]:
        found, memory = self.assess_groups(inputs, memory)
        outputs = torch.cat([each.outputs.reshape(len(inputs), -1) for each in found], dim=1)
        values = self._agent_values(inputs, found).nansum(dim=1)
        return PolicyOutput(outputs, _TeamDistribution(self.groups, found), values, memory)

    def choices(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[ActionDistribution, Tensor | None]:
        found, memory = self.assess_groups(inputs, memory)
        return _TeamDistribution(self.groups, found), memory

    def _agent_values(self, inputs: Tensor, found: Sequence[PolicyOutput[Tensor]]) -> Tensor:
        """NaN for those that can earn nothing."""
        return self.by_agent([each.values for each in found]).where(self.goes_on(inputs), torch.nan)

    @torch.no_grad()
    def decide(
        self, observation: Any, memory: Any = None, generator: torch.Generator | None = None, mask: object = None
    ) -> Decision:
        """The value is an array, and the probabilities a table, with a row for each agent and NaN for none."""
        inputs = self.inputs_for(observation)
        found, memory = self.assess_groups(inputs, memory)
        distribution = _TeamDistribution(self.groups, found)
        action = distribution.mode() if generator is None else distribution.sample(generator)
        probabilities = np.full(self.parts[MASKS].shape, np.nan)
        for group, each in distribution.assessments:
            if isinstance(group.action_space, spaces.Discrete) and hasattr(each.distribution, "log_probs"):
                chances = each.distribution.log_probs.exp().numpy(force=True)
                probabilities[group.members, : chances.shape[1]] = chances
        values: Any = self._agent_values(inputs, found)[0].numpy(force=True)
        return Decision(self.actions.to_single_env(action), values, probabilities, memory)


def _joined(boxes: Sequence[spaces.Box]) -> Space:
    """Images keep their shape, so that they get a convolutional network."""
    if any(map(is_image, boxes)):
        return spaces.Tuple(boxes)
    return spaces.Box(-np.inf, np.inf, (sum(box.low.size for box in boxes),))

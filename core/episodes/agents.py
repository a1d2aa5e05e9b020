"""One agent's part in a team's episode."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..runs.agents import AGENTS, MASKS, REWARDS, STATUS, AgentStatus, split_agent_key
from ..runs.signals import EpisodeSignals

Part = TypeVar("Part")


def statuses(team: EpisodeSignals, agent: str) -> NDArray[Any]:
    """An `AgentStatus` for each frame."""
    return team.observations[STATUS][:, team.agents.index(agent)]


def acting_agents(team: EpisodeSignals, frame: int) -> list[str]:
    return [agent for agent in team.agents if statuses(team, agent)[frame] == AgentStatus.ACTING]


def signals_of(team: EpisodeSignals, agent: str) -> EpisodeSignals:
    """As if it had been alone, over all of the team's frames. Its actions count only where it was acting."""
    index, probabilities, count = team.agents.index(agent), None, 0
    if team.agent_probabilities is not None:
        table = team.agent_probabilities[:, index]
        probabilities = table[:, :count] if (count := int(np.isfinite(table).any(axis=0).sum())) else None
    owners = {key: split_agent_key(key) for key in team.counters}
    return replace(
        team,
        rewards=team.observations[REWARDS][1:, index],
        actions=_under(team.actions, agent),
        observations=_under(team.observations, f"{AGENTS}/{agent}"),
        values=None if team.agent_values is None else team.agent_values[:, index],
        action_probabilities=probabilities,
        action_masks=team.observations[MASKS][:, index, : count or None] != 0,
        counters={name: team.counters[key] for key, (owner, name) in owners.items() if owner == agent}
        | {f"team {key}": team.counters[key] for key, (owner, _) in owners.items() if owner is None},
        terminated=bool((statuses(team, agent) == AgentStatus.TERMINATED).any()),
        agents=(),
        agent_values=None,
        agent_probabilities=None,
    )


def as_teams(agent: str, action: Mapping[str, Part]) -> dict[str, Part]:
    """An agent's action, keyed as among the team's."""
    return {f"{agent}/{key}" if key else agent: part for key, part in action.items()}


def actions_taken(signals: EpisodeSignals) -> Mapping[str, NDArray[Any]]:
    """With 0 in place of what a policy chose for an absent agent, which the environment never got."""
    taken = dict(signals.actions)
    for agent in signals.agents:
        for key, actions in as_teams(agent, _under(signals.actions, agent)).items():
            taken[key] = actions.copy()
            taken[key][statuses(signals, agent)[:-1] != AgentStatus.ACTING] = 0
    return taken


def _under(parts: Mapping[str, Part], path: str) -> dict[str, Part]:
    return {key[len(path) + 1 :]: part for key, part in parts.items() if f"{key}/".startswith(f"{path}/")}

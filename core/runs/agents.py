"""How the observations and counters of a team of agents are named."""

from enum import IntEnum

AGENTS = "agents"
REWARDS, STATUS, MASKS = "agent_rewards", "agent_status", "agent_masks"
"""With `AGENTS`, the keys of a team's observation. These three are arrays with a row for each agent."""

RETURN = "return"
"""The counter that each agent has, whatever its environment reports."""


class AgentStatus(IntEnum):
    """In one frame. An agent has terminated or been truncated only in the frame that ends its part."""

    ABSENT = 0
    ACTING = 1
    TERMINATED = 2
    TRUNCATED = 3


def agent_name(agent: object) -> str:
    """Of an agent's id. A "/" would nest its keys."""
    return str(agent).replace("/", "_")


def agent_key(agent: object, name: str) -> str:
    """Of an agent's own counter."""
    return f"{AGENTS}/{agent_name(agent)}/{name}"


def is_agents_return(key: str) -> bool:
    agent, name = split_agent_key(key)
    return agent is not None and name == RETURN


def split_agent_key(key: str) -> tuple[str | None, str]:
    """The agent, or None for the team, and the counter's name."""
    parts = key.split("/", 2)
    return (parts[1], parts[2]) if len(parts) == 3 and parts[0] == AGENTS else (None, key)

"""A team as one environment, which is therefore trained in, saved, recorded and replayed like any other."""

import sys
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...base.errors import InputError
from ...recording.counters import EpisodeCounters
from ...recording.monitor import Monitor
from ...runs.agents import AGENTS, MASKS, RETURN, REWARDS, STATUS, AgentStatus, agent_name
from ..action_masks import checked_mask, given_mask


def is_team(observation_space: spaces.Space[Any]) -> bool:
    return isinstance(observation_space, spaces.Dict) and STATUS in observation_space.spaces


def agents_of(observation_space: Any) -> tuple[str, ...]:
    """Empty where the space is not a team's."""
    return tuple(observation_space[AGENTS].spaces) if is_team(observation_space) else ()


def is_pettingzoo(env: object, kind: str = "ParallelEnv") -> bool:
    return "pettingzoo" in sys.modules and isinstance(env, getattr(sys.modules["pettingzoo"], kind))


def as_gymnasium(env: Any) -> Any:
    """A PettingZoo environment as a `TeamEnv`, and anything else as it is."""
    if is_pettingzoo(env, "AECEnv"):
        if not env.metadata.get("is_parallelizable"):
            raise InputError(f"the agents of {env} take turns, and only a PettingZoo parallel environment will do")
        env = sys.modules["pettingzoo"].utils.aec_to_parallel(env)
    return TeamEnv(env) if is_pettingzoo(env) else env


def choice_count(action_space: spaces.Space[Any]) -> int:
    """The length of its mask; 0 where it can have none."""
    if isinstance(action_space, spaces.MultiDiscrete):
        return int(action_space.nvec.sum())
    return int(action_space.n) if isinstance(action_space, spaces.Discrete) else 0


class TeamEnv(gym.Env[dict[str, Any], Mapping[str, Any]]):
    """It takes an action for every possible agent, pays the sum of their rewards, and ends when the last has left.

    An observation holds each agent's own (blank while it is absent), reward, status and action mask. Whatever keeps or
    compares observations thus keeps and compares all of these.
    """

    def __init__(self, parallel: Any) -> None:
        if not getattr(parallel, "possible_agents", None):
            raise InputError(f"{parallel} has no possible_agents: list every agent that may ever take part")
        self.parallel = parallel
        self.metadata = getattr(parallel, "metadata", {})
        self._agents = {agent_name(agent): agent for agent in parallel.possible_agents}
        if len(self._agents) < len(parallel.possible_agents):
            raise InputError(f"the possible_agents of {parallel} need different names: {parallel.possible_agents}")
        seen = [(name, parallel.observation_space(agent)) for name, agent in self._agents.items()]
        actions = [(name, parallel.action_space(agent)) for name, agent in self._agents.items()]
        self._choices = [choice_count(space) for _, space in actions]
        self._blanks = {name: blank(space) for name, space in seen}
        count = len(seen)
        self._all_allowed = np.ones((count, max(*self._choices, 1)), np.int8)
        self._action_spaces = dict(actions)
        self.action_space = spaces.Dict(actions)
        self.observation_space = spaces.Dict(
            [
                (AGENTS, spaces.Dict(seen)),
                (REWARDS, spaces.Box(-np.inf, np.inf, (count,), np.float64)),
                (STATUS, spaces.Box(0, max(AgentStatus).value, (count,), np.int8)),
                (MASKS, spaces.MultiBinary(list(self._all_allowed.shape))),
            ]
        )
        self._returns = np.zeros(count)
        self._team_monitor: Monitor | None = None
        self.outcome: Any = None
        """What the PettingZoo environment's last reset or step returned."""

    @property
    def render_mode(self) -> str | None:
        return next((each.render_mode for each in self._holders("render_mode")), None)

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        for each in self._holders("render_mode") or [self.parallel.unwrapped]:
            each.render_mode = mode

    @property
    def np_random(self) -> Any:
        """None where the environment keeps its generator under another name."""
        return next((each.np_random for each in self._holders("np_random")), None)

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        own = getattr(self.np_random, "bit_generator", None)
        if own is not None and type(own) is type(generator.bit_generator):
            own.state = generator.bit_generator.state  # in place, since its parts may hold it too
        else:
            self.parallel.unwrapped.np_random = generator

    def _holders(self, attribute: str) -> list[Any]:
        """Several of PettingZoo's own keep the simulation in a plain object, `env`."""
        bare = self.parallel.unwrapped
        return [each for each in (bare, getattr(bare, "env", None)) if hasattr(each, attribute)]

    def get_action_meanings(self) -> list[str]:
        return list(getattr(self.parallel.unwrapped, "get_action_meanings", list)())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.outcome = self.parallel.reset(seed=seed, options=options)
        if not (isinstance(self.outcome, tuple) and len(self.outcome) == 2):
            raise InputError("the environment's reset() must return (observations, infos), as PettingZoo's do")
        observations, infos = self.outcome
        self._returns[:], self._team_monitor = 0, None
        return self._observation(observations, {}, {}, {}, infos), self._info(infos)

    def step(self, action: Mapping[str, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        names = {agent: agent_name(agent) for agent in self.parallel.agents}
        self.outcome = self.parallel.step({agent: action[name] for agent, name in names.items() if name in action})
        observation = self._observation(*self.outcome)
        status = observation[STATUS].tolist()
        self._returns += observation[REWARDS]
        is_over, is_cut_off = AgentStatus.ACTING not in status, AgentStatus.TRUNCATED in status
        reward, info = float(observation[REWARDS].sum()), self._info(self.outcome[-1])
        return observation, reward, is_over and not is_cut_off, is_over and is_cut_off, info

    def render(self) -> Any:
        return self.parallel.render()

    def close(self) -> None:
        self.parallel.close()

    def _observation(self, *outcome: Mapping[Any, Any]) -> dict[str, Any]:
        observations, rewards, terminated, truncated, infos = outcome
        live, seen, status = set(self.parallel.agents), {}, []
        masks: Any = self._all_allowed.copy()
        for index, (name, agent) in enumerate(self._agents.items()):
            seen[name] = observations.get(agent, self._blanks[name])
            if terminated.get(agent):
                status.append(AgentStatus.TERMINATED)
            elif truncated.get(agent):
                status.append(AgentStatus.TRUNCATED)
            elif agent in live:
                if agent not in observations:
                    raise InputError(f"{name} is among the environment's agents, but was given no observation")
                status.append(AgentStatus.ACTING)
                if self._choices[index] and (mask := given_mask(seen[name], infos.get(agent) or {})) is not None:
                    masks[index, : self._choices[index]] = checked_mask(self._action_spaces[name], mask)
            else:
                status.append(AgentStatus.ABSENT)
        paid = np.array([np.asarray(rewards.get(agent, 0), np.float64).item() for agent in self._agents.values()])
        return {AGENTS: seen, REWARDS: paid, STATUS: np.array(status, np.int8), MASKS: masks}

    def _info(self, infos: Mapping[Any, Any]) -> dict[str, Any]:
        """Each agent's info goes under its name, with its return so far. A Monitor that they share is the team's."""
        own = {name: dict(infos.get(agent) or {}) for name, agent in self._agents.items()}
        monitors = [info["monitor"] for info in own.values() if isinstance(info.get("monitor"), Monitor)]
        for monitor in monitors:
            if monitor._has_agents() or sum(other is monitor for other in monitors) > 1:
                self._team_monitor = monitor
                break
        for info, earned in zip(own.values(), self._returns.tolist(), strict=True):
            info[RETURN] = earned
            if info.get("monitor") is self._team_monitor:
                info.pop("monitor", None)
        common = {key: value for key, value in infos.items() if agent_name(key) not in own}
        return ({"monitor": self._team_monitor} if self._team_monitor else {}) | common | {AGENTS: own}


class CountedTeam(TeamEnv):
    """Follows the counters of its episode, where no trainer does."""

    def __init__(self, parallel: Any) -> None:
        super().__init__(parallel)
        self.counters = EpisodeCounters()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self.counters.begin(info)
        return observation, info

    def step(self, action: Mapping[str, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        outcome = super().step(action)
        self.counters.observe(outcome[-1], outcome[1])
        return outcome


def blank(space: spaces.Space[Any]) -> Any:
    """Stands for an absent agent's observation or action."""
    if isinstance(space, spaces.Dict):
        return {key: blank(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(blank, space.spaces))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return space.start
    zeros = None if space.shape is None else np.zeros(space.shape, space.dtype)
    return np.clip(0, space.low, space.high).astype(space.dtype) if isinstance(space, spaces.Box) else zeros

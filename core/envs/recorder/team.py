"""An `EpisodeRecorder` for a PettingZoo parallel environment, which its user steps as before."""

from collections.abc import Callable
from typing import Any

from pettingzoo.utils import BaseParallelWrapper  # type: ignore[import-untyped]

from ...runs.agents import agent_name
from ..team.env import CountedTeam, TeamEnv, blank, is_pettingzoo


def with_recorder(env: Any, record: Callable[[TeamEnv], Any]) -> Any:
    """Puts one beneath its wrappers, so that a replay needs none of them, and gives what to use from now on."""
    wrapper, inner = None, env
    while is_pettingzoo(beneath := vars(inner).get("env")):
        wrapper, inner = inner, beneath
    if wrapper is None:
        return TeamRecorder(env, record)
    wrapper.env = TeamRecorder(inner, record)
    return env


class TeamRecorder(BaseParallelWrapper[Any, Any, Any]):  # type: ignore[misc]
    """Steps its environment through a recorded `TeamEnv`, and hands back what the environment itself returned."""

    def __init__(self, env: Any, record: Callable[[TeamEnv], Any]) -> None:
        super().__init__(env)
        self._team = CountedTeam(env)
        self._recorder = record(self._team)
        self._idle = {agent_name(agent): blank(env.action_space(agent)) for agent in env.possible_agents}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._outcome_of(self._recorder.reset, seed=seed, options=options)

    def step(self, actions: dict[Any, Any]) -> Any:
        acting = set(map(agent_name, self.env.agents))
        idle = {name: action for name, action in self._idle.items() if name not in acting}
        given = {agent_name(agent): action for agent, action in actions.items()}
        return self._outcome_of(self._recorder.step, given | idle)

    def close(self) -> None:
        self._recorder.close()

    def _outcome_of(self, call: Callable[..., object], *arguments: object, **options: object) -> Any:
        self._team.outcome = None
        try:
            call(*arguments, **options)
        except Exception as error:
            if self._team.outcome is None:  # the environment's own
                raise
            self._recorder._log.fail(error)
        return self._team.outcome

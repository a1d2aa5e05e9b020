"""Branches off a recorded episode: the same up to one frame, then another action, then whatever the policy does."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from ..base.errors import InputError
from ..base.progress import Progress
from ..envs.action_masks import check_allowed
from ..envs.capture import restore_start
from ..envs.making import Env
from ..envs.nested import Leaves, from_leaves, to_leaves, value_at
from ..episodes.agents import acting_agents, as_teams, signals_of
from ..formats.episode_log.records import read_trace
from ..formats.video.source import Frame
from ..runs.signals import EpisodeSignals
from .probing import check_actions_fit
from .rollouts import Rollout, Written, record, reporting, write_episode
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from .agent import Agent

TOLERANCE = 1e-5
"""Another machine may round the last digits of a float differently."""


def what_if(
    policy: SavedPolicy,
    played: EpisodeSignals,
    frame: int,
    action: Mapping[str, object],
    progress: Progress | None = None,
    agent: str | None = None,
) -> Rollout:
    """Records the branch.

    :param policy: What plays after the forced action.
    :param played: The original episode.
    :param frame: Where it branches, which is reached by replaying the seed and the actions.
    :param action: Taken there. It is keyed like the episode's actions.
    :param progress: Hears how far it is, and may cancel it.
    :param agent: Of a team, the one whose action it is. In that frame, the others do what they did.
    """
    if played.seed is None and not played.details.get("start"):
        raise InputError("this episode was recorded without its seed, so it cannot be played again")
    if not 0 <= frame < played.steps:
        raise InputError(f"no action is chosen in frame {frame}: choose one from 0 to {played.steps - 1}")
    if not played.agents:
        forced = _forced(played, frame, action)
    elif agent in (acting := acting_agents(played, frame)):
        forced = {key: recorded[frame] for key, recorded in played.actions.items()}
        forced |= as_teams(agent, _forced(signals_of(played, agent), frame, action))
    else:
        raise InputError(f"choose an agent that acts in frame {frame}: {', '.join(acting)}")
    return record(policy, partial(_branch, played, frame, forced), "what-if", None, progress or Progress())


def _forced(played: EpisodeSignals, frame: int, action: Mapping[str, object]) -> Leaves:
    return {key: _like(recorded[frame], action[key]) for key, recorded in played.actions.items()}


def _check_masks(space: Any, played: EpisodeSignals, frame: int, action: Any) -> None:
    if played.agents:
        for name in acting_agents(played, frame):
            _check_masks(space[name], signals_of(played, name), frame, action[name])
    elif played.action_masks is not None:
        check_allowed(space, played.action_masks[frame], action, f"in frame {frame}")


def _like(recorded: Any, given: Any) -> Any:
    numbers = np.asarray(given, float)
    if numbers.size != recorded.size:
        raise InputError(f"the action takes {recorded.size} numbers, not {numbers.size}")
    if not np.isfinite(numbers).all() or (recorded.dtype.kind != "f" and (numbers % 1).any()):
        raise InputError(f"the action takes {'finite' if recorded.dtype.kind == 'f' else 'whole'} numbers")
    return numbers.reshape(recorded.shape).astype(recorded.dtype)[()]


def _branch(
    played: EpisodeSignals, frame: int, forced: Leaves, folder: Path, agent: "Agent", progress: Progress
) -> list[Written]:
    check_actions_fit(agent, played)
    with closing(agent.make_env()) as env:
        action = from_leaves(env.action_space, forced)
        if not env.action_space.contains(action):
            space = env.action_space
            if played.agents and isinstance(space, gym.spaces.Dict):
                action, space = next((action[name], own) for name, own in space.items() if action[name] not in own)
            raise InputError(" ".join(f"the action {action} lies outside {space}".split()))
        _check_masks(env.action_space, played, frame, action)
        actions = [*(value_at(env.action_space, played.actions, step) for step in range(frame)), action]
        greedy = bool(played.details.get("greedy", True))
        details = {"forced_at": frame} | {key: played.details[key] for key in ["start"] if key in played.details}
        repeating = _Repeating(env, played, frame)
        episode = agent.episode(repeating, played.seed or 0, details, greedy=greedy, first_actions=actions)
        return [write_episode(folder, 0, episode, _reaching(reporting(episode, progress), frame + 1))]


class _Repeating(gym.Wrapper[Any, Any, Any, Any]):
    """Refuses to go on where the environment does not do what was recorded, up to a frame."""

    def __init__(self, env: Env, played: EpisodeSignals, last_frame: int) -> None:
        super().__init__(env)
        self._played, self._last_frame, self._frame = played, last_frame, 0

    def reset(self, **how: Any) -> Any:
        if start := self._played.details.get("start"):  # a recorder kept the state before its reset, and no seed
            trace = read_trace(Path(start["file"]), start["offset"])
            restore_start(self.env.unwrapped, trace)
            how = {"options": trace.more.get("options")}
        result = self.env.reset(**how)
        self._check(result[0])
        return result

    def step(self, action: object) -> Any:
        result = self.env.step(action)
        self._frame += 1
        self._check(result[0])
        if self._frame <= self._last_frame and not _alike(result[1], self._played.rewards[self._frame - 1]):
            raise _no_repeat(f"the reward for step {self._frame - 1} differs from the recorded one")
        return result

    def _check(self, observation: object) -> None:
        if self._frame <= self._last_frame:
            seen, recorded = to_leaves(self.observation_space, observation), self._played.observations
            if seen.keys() != recorded.keys() or not all(_alike(seen[key], recorded[key][self._frame]) for key in seen):
                raise _no_repeat(f"the observation in frame {self._frame} differs from the recorded one")


def _reaching(frames: Iterable[Frame], wanted: int) -> Iterator[Frame]:
    last = -1
    for last, frame in enumerate(frames):  # noqa: B007
        yield frame
    if last < wanted:
        raise _no_repeat(f"the episode ended in frame {last}")


def _alike(seen: Any, recorded: Any) -> bool:
    return np.size(seen) == np.size(recorded) and np.allclose(
        np.ravel(seen), np.ravel(recorded), TOLERANCE, TOLERANCE, equal_nan=True
    )


def _no_repeat(cause: str) -> InputError:
    return InputError(
        f"the environment does not repeat: given the same seed and actions, {cause}. "
        "It has changed since, or has randomness that its seed does not govern"
    )

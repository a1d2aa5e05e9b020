"""Copies of an environment that are stepped together, and can be saved and restored in mid-episode."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from ..base.errors import InputError
from ..recording.counters import EpisodeCounters
from .action_bounds import bounded_action_space
from .frame_skips import watch_inner_steps
from .making import Env
from .nested import misfit, same_leaves, stacked, to_leaves, value_at
from .normalizing import Moments, WrapperStatistics, pooled
from .true_episodes import end_game, tap_rewards

SEED_LIMIT = 2**31


class EpisodeOutcome(NamedTuple):
    """Of the task's own episode."""

    episode_return: float
    length: int
    terminated: bool
    counters: dict[str, float]


@dataclass(frozen=True)
class EndedEpisode:
    """As the learner sees it: under `EpisodicLifeEnv`, one life."""

    env_index: int
    last_observation: Any
    outcome: EpisodeOutcome | None
    """None where the task's own episode goes on."""


class VectorStep(NamedTuple):
    observations: Any
    """Where an episode ended, the first of the next one."""
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    ended: list[EndedEpisode]


class _Tracked(gym.Wrapper[Any, Any, Any, Any]):
    """Gives each episode a seed of its own and keeps its actions: together they lead back to the present state."""

    def __init__(self, env: Env, index: int, next_seed: Callable[[], int], on_end: Callable[[EndedEpisode], None]):
        super().__init__(env)
        self._index, self._next_seed, self._on_end = index, next_seed, on_end
        self.statistics, self._tap = WrapperStatistics(env), tap_rewards(env)
        self._inner_steps, self._counters = watch_inner_steps(env), EpisodeCounters()
        self._earlier_lives: list[dict[str, Any]] = []
        """The learner's ended episodes within the task's present one."""
        self.last_ended: tuple[int, list[Any], float, Any, Any] | None = None
        """The arguments of `episode_state`."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        info = self._begin_life(seed)
        if self._tap:
            self._tap.take_ended()
        self._begin_game(info)
        return self.observation, {}

    def _begin_life(self, seed: int | None) -> dict[str, Any]:
        self._seed = self._next_seed() if seed is None else seed
        self._actions: list[Any] = []
        self._return = 0.0
        """As the learner is paid."""
        self._first_statistics = self.statistics.state() if self.statistics else None
        self.observation, info = self._checked_start(self.env.reset(seed=self._seed))
        if self._inner_steps:
            self._inner_steps.take()
        return info

    def _begin_game(self, info: dict[str, Any]) -> None:
        self._true_return, self._length, self._earlier_lives = 0.0, 0, []
        self._counters.begin(info)

    def _checked_start(self, start: Any) -> tuple[Any, dict[str, Any]]:
        if not (isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], Mapping)):
            raise InputError("the environment's reset() must return (observation, info), as Gymnasium's do")
        if reason := misfit(self.observation_space, start[0]):
            raise InputError(f"the environment's reset() does not fit its observation_space: {reason}")
        return start

    def step_on(self, action: Any) -> tuple[float, bool, bool]:
        """Begins the next episode where this one ends."""
        reward, terminated, truncated = self._advance(action)
        if terminated or truncated:
            last = deepcopy(self.observation)
            life = self._seed, self._actions, self._return, last, self._first_statistics
            # Before the reset, which may change a Monitor.
            counters = self._counters.row()
            info = self._begin_life(None)
            rest = self._tap.take_ended() if self._tap else 0.0
            if not self._earlier_lives:  # a later life does not follow from its seed
                self.last_ended = life
            outcome = None
            if rest is None:
                self._earlier_lives.append(self.episode_state(*life))
            else:
                outcome = EpisodeOutcome(self._true_return + rest, self._length, terminated, counters)
                self._begin_game(info)
            self._on_end(EndedEpisode(self._index, last, outcome))
        return reward, terminated, truncated

    def _advance(self, action: Any) -> tuple[float, bool, bool]:
        self._actions.append(action if isinstance(action, np.generic) else deepcopy(action))
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        true_reward = self._tap.take() if self._tap else reward
        self._return += reward
        self._true_return += true_reward
        self._length += 1
        self._counters.observe(info, true_reward, self._inner_steps.take() if self._inner_steps else ())
        return reward, bool(terminated), bool(truncated)

    def state(self) -> dict[str, Any]:
        episode = self.episode_state(self._seed, self._actions, self._return, self.observation, self._first_statistics)
        return episode | {
            "statistics": self.statistics.state(),
            "earlier_lives": list(self._earlier_lives),
            "running_totals": dict(self._counters.running_totals),
        }

    def episode_state(
        self, seed: int, actions: list[Any], episode_return: float, observation: Any, first_statistics: Any
    ) -> dict[str, Any]:
        return {
            "seed": seed,
            "steps": len(actions),
            "return": episode_return,
            "actions": stacked([to_leaves(self.action_space, action) for action in actions]),
            "observation": to_leaves(self.observation_space, observation),
            "first_statistics": first_statistics,
        }

    def restart_with_statistics(self, state: Mapping[str, Any]) -> None:
        """Begins its episode again, with the wrappers' statistics as they were saved."""
        if "statistics" in state:
            self.statistics.restore(state["statistics"])
            if self.statistics:
                end_game(self.env)
                self.reset(seed=self._seed)

    def replay(self, state: Mapping[str, Any]) -> bool:
        """Whether the saved actions led to the saved observation."""
        self._counters.running_totals = dict(state.get("running_totals", {}))
        return not self._play_again(state) and self._has_reached(state)

    def contradicts(self, state: Mapping[str, Any]) -> bool:
        """Whether the saved actions lead elsewhere, and not by chance: they lead there twice."""
        self._play_again(state)
        if self._has_reached(state):
            return False
        outcome = deepcopy(self.state())
        self._play_again(state)
        return self._has_reached(outcome)

    def _play_again(self, state: Mapping[str, Any]) -> bool:
        """Returns whether the episode ended."""
        lives = [*state.get("earlier_lives", ()), state]
        if first_statistics := lives[0].get("first_statistics"):
            self.statistics.restore(first_statistics)
        end_game(self.env)
        self.reset(seed=lives[0]["seed"])
        for life, following in pairwise(lives):
            self._take_actions(life)
            self._begin_life(following["seed"])
            self._earlier_lives.append(dict(life))
        return self._take_actions(state)

    def _take_actions(self, life: Mapping[str, Any]) -> bool:
        for step in range(life["steps"]):
            _, terminated, truncated = self._advance(value_at(self.action_space, life["actions"], step))
            if terminated or truncated:
                return True
        return False

    def _has_reached(self, state: Mapping[str, Any]) -> bool:
        reached = to_leaves(self.observation_space, self.observation)
        is_same = len(self._actions) == state["steps"] and self._return == state["return"]
        return is_same and same_leaves(reached, state["observation"])


class TrainingEnvs:
    """An episode that ends is followed by a reset within the same step, so every step is a real transition.

    Gymnasium's SyncVectorEnv would add half to the cost of a small environment's step.
    """

    def __init__(self, make: Callable[[], Env], count: int, seed: np.random.SeedSequence) -> None:
        self.count = count
        self._seeds = np.random.default_rng(seed)
        self._ended: list[EndedEpisode] = []
        with ExitStack() as made:
            self._envs = [
                made.enter_context(_Tracked(make(), index, self._next_seed, self._ended.append))
                for index in range(count)
            ]
            if len({id(env.unwrapped) for env in self._envs}) < count:
                raise InputError("the function must make a new environment each time it is called")
            spaces = [(env.observation_space, env.action_space) for env in self._envs]
            if any(other != spaces[0] for other in spaces[1:]):
                raise InputError("the function must make environments with the same spaces each time it is called")
            for env in self._envs:
                env.reset()
            self._made = made.pop_all()
        self.observation_space, self.action_space = spaces[0]
        self.bounded_action_space = bounded_action_space(self._envs[0])
        self._batched_actions = batch_space(self.action_space, count)

    def _next_seed(self) -> int:
        return int(self._seeds.integers(SEED_LIMIT))

    def observations(self) -> Any:
        return self.batch([env.observation for env in self._envs])

    def batch(self, observations: list[Any]) -> Any:
        space = self.observation_space
        if isinstance(space, gym.spaces.Box) and space.dtype == np.float32:  # The usual case, several times faster.
            return np.array(observations, space.dtype)
        room: Any = create_empty_array(space, len(observations))
        return concatenate(space, observations, room)

    def step(self, actions: Any) -> VectorStep:
        pairs = zip(self._envs, iterate(self._batched_actions, actions), strict=True)
        rewards, terminated, truncated = zip(*(env.step_on(action) for env, action in pairs), strict=True)
        ended = self._ended.copy()
        self._ended.clear()
        return VectorStep(
            self.observations(), np.array(rewards, float), np.array(terminated), np.array(truncated), ended
        )

    def state(self) -> dict[str, Any]:
        first = self._envs[0]
        return {
            "seeds": self._seeds.bit_generator.state,
            "episodes": [env.state() for env in self._envs],
            # For `differs_from`, since the episodes under way may only just have begun.
            "ended_episode": first.last_ended and first.episode_state(*first.last_ended),
            "spec": self._spec(),
        }

    def _spec(self) -> str:
        """The id and arguments, where `gymnasium.make` made it."""
        spec = self._envs[0].unwrapped.spec
        if not isinstance(spec, EnvSpec):
            return "null"
        given = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        return json.dumps([spec.id, given], default=lambda value: type(value).__name__, skipkeys=True)

    def differs_from(self, state: Mapping[str, Any], make: Callable[[], Env] | None) -> bool:
        """Whether the state is that of another environment: by its spec, or by its episodes in a copy from `make`."""
        if "spec" in state and json.loads(state["spec"]) != json.loads(self._spec()):
            return True
        if make is None:
            return False
        with closing(_Tracked(make(), 0, self._next_seed, self._ended.append)) as env:
            return any(env.contradicts(each) for each in (state["episodes"][0], state.get("ended_episode")) if each)

    def restore_seeds(self, state: Mapping[str, Any]) -> None:
        self._seeds.bit_generator.state = state["seeds"]

    def restore_episodes(self, state: Mapping[str, Any]) -> list[int]:
        """The indices of the copies that go on where they were. The others begin a new episode."""
        restored, episodes = [], state["episodes"]
        for index, env in enumerate(self._envs):
            if index < len(episodes) and env.replay(episodes[index]):
                restored.append(index)
            else:
                end_game(env)
                env.reset()
                env.restart_with_statistics(episodes[index % len(episodes)])
        return restored

    def restore_statistics(self, state: Mapping[str, Any]) -> None:
        """For where no episode goes on."""
        for env, episode in zip(self._envs, cycle(state["episodes"])):
            env.restart_with_statistics(episode)

    def lacks_statistics(self, state: Mapping[str, Any]) -> bool:
        """Whether the environment's wrappers keep statistics that were not saved."""
        return bool(self._envs[0].statistics) and "statistics" not in state["episodes"][0]

    def observation_statistics(self) -> list[Moments]:
        """For each `NormalizeObservation` in the environment, over all copies."""
        return list(map(pooled, zip(*(env.statistics.of_observations() for env in self._envs), strict=True)))

    def close(self) -> None:
        self._made.close()

"""One of the trainer's environments, with what leads back to its present state and repeats its episodes."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np

from ..base.errors import InputError
from ..formats.episode_log.records import EpisodeEnding, EpisodeTrace
from ..recording.counters import EpisodeCounters
from .action_masks import Mask, MaskReader
from .capture import CapturedFrame
from .digest import Digest
from .families.atari import speed_up_seeding
from .frame_skips import watch_inner_steps
from .making import Env
from .nested import misfit, same_leaves, stacked, to_leaves, value_at
from .normalizing import WrapperStatistics
from .true_episodes import end_game, has_lives, tap_rewards

Answer = TypeVar("Answer")
Life = tuple[int, list[Any], Any]
"""The seed, actions and first statistics of one of the learner's episodes within the task's."""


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
    trace: EpisodeTrace | None = None
    last_mask: Mask | None = None


class TrackedEnv(gym.Wrapper[Any, Any, Any, Any]):
    """Gives each episode a seed of its own and keeps its actions: together they lead back to the present state."""

    def __init__(
        self,
        env: Env,
        index: int = 0,
        next_seed: Callable[[], int] = lambda: 0,
        on_end: Callable[[EndedEpisode], None] = lambda _: None,
        traces: bool = True,
        masked: bool = False,
    ) -> None:
        super().__init__(env)
        speed_up_seeding(env)
        self._mask_reader = MaskReader(env) if masked else None
        self.mask: Mask | None = None
        """The actions that are allowed after `observation`."""
        self._traces, self.digest = traces, Digest(None)
        self._lives: list[Life] = []
        self.abandoned: list[EpisodeTrace] = []
        """What restoring a checkpoint did to it. Later episodes may depend on that."""
        self.on_step: Callable[[CapturedFrame], None] | None = None
        self._index, self._next_seed, self._on_end = index, next_seed, on_end
        self.statistics, self._tap = WrapperStatistics(env), tap_rewards(env)
        self._inner_steps, self._counters = watch_inner_steps(env), EpisodeCounters()
        self._earlier_lives: list[dict[str, Any]] = []
        """The learner's ended episodes within the task's present one."""
        self._last_ended: tuple[int, list[Any], float, Any, Any] | None = None
        """The arguments of `episode_state`."""

    def ask(self, question: Callable[["TrackedEnv"], Answer]) -> Answer:
        """For all but its methods, `observation` and `mask`, since it may be in another process."""
        return question(self)

    def take_abandoned(self) -> list[EpisodeTrace]:
        abandoned, self.abandoned = self.abandoned, []
        return abandoned

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._traces and self._lives:
            self.abandoned.append(self._trace(self._lives, EpisodeEnding.ABANDONED))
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
        self._lives.append((self._seed, self._actions, self._first_statistics))
        self.observation, info = self._checked_start(self.env.reset(seed=self._seed))
        if self._mask_reader:
            self.mask = self._mask_reader.read(self.observation, info)
        if self._inner_steps:
            self._inner_steps.take()
        return info

    def _begin_game(self, info: dict[str, Any]) -> None:
        self._true_return, self._length, self._earlier_lives = 0.0, 0, []
        self._counters.begin(info)
        del self._lives[:-1]
        self.first_frame = CapturedFrame(self.observation, info)
        if self._traces:
            self.digest = Digest(self.observation)

    def _trace(self, lives: list[Life], ending: EpisodeEnding, rest: float = 0.0) -> EpisodeTrace:
        seed, actions, statistics = lives[0]
        more: dict[str, Any] = {"statistics": statistics} if statistics else {}
        if rest:
            more["rest"] = rest
        if len(lives) > 1:
            more["lives"] = [[life_seed, len(taken)] for life_seed, taken, _ in lives[1:]]
            actions = [action for _, taken, _ in lives for action in taken]
        return EpisodeTrace(
            actions=actions,
            length=self._length,
            episode_return=self._true_return + rest,
            ending=ending,
            digest=self.digest.value,
            first_digest=self.digest.first,
            seed=seed,
            more=more,
        )

    def play(self, trace: EpisodeTrace) -> Iterator[CapturedFrame]:
        """Repeats a traced episode. Afterwards, `digest` tells whether it was the same."""
        if statistics := trace.more.get("statistics"):
            self.statistics.restore(statistics)
        end_game(self.env)
        self.reset(seed=trace.seed)
        self.abandoned.clear()
        yield self.first_frame
        seeds, step = {}, len(trace.actions)
        for seed, steps in reversed(trace.more.get("lives", ())):
            step -= steps
            seeds[step] = seed
        frames: list[CapturedFrame] = []
        self.on_step = frames.append
        for step, action in enumerate(trace.actions):
            if step in seeds:
                self._begin_life(seeds[step])
            self._advance(deepcopy(action))
            frame = frames.pop()
            is_last = step == len(trace.actions) - 1
            yield frame._replace(reward=frame.reward + trace.more.get("rest", 0.0)) if is_last else frame

    def _checked_start(self, start: object) -> tuple[Any, dict[str, Any]]:
        if not (isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], Mapping)):
            raise InputError("the environment's reset() must return (observation, info), as Gymnasium's do")
        if reason := misfit(self.observation_space, start[0]):
            raise InputError(f"the environment's reset() does not fit its observation_space: {reason}")
        return start

    def step_on(self, action: object) -> tuple[float, bool, bool]:
        """Begins the next episode where this one ends."""
        reward, terminated, truncated = self._advance(action)
        if terminated or truncated:
            last, last_mask = deepcopy(self.observation), self.mask
            life = self._seed, self._actions, self._return, last, self._first_statistics
            # Before the reset, which may change a Monitor.
            counters = self._counters.row()
            info, rest = self._begin_next()
            if not self._earlier_lives:  # a later life does not follow from its seed
                self._last_ended = life
            outcome = trace = None
            if rest is None:
                self._earlier_lives.append(self.episode_state(*life))
            else:
                outcome = EpisodeOutcome(self._true_return + rest, self._length, terminated, counters)
                if self._traces:
                    ending = EpisodeEnding.TERMINATED if terminated else EpisodeEnding.TRUNCATED
                    trace = self._trace(self._lives[:-1], ending, rest)
                self._begin_game(info)
            self._on_end(EndedEpisode(self._index, last, outcome, trace, last_mask))
        return reward, terminated, truncated

    def _begin_next(self) -> tuple[dict[str, Any], float | None]:
        """Gives the reset's info, and what the old game still earned: None if it goes on."""
        was_going_on = self._tap and not self._tap.has_ended
        info = self._begin_life(None)
        if not self._tap:
            return info, 0.0
        rest = self._tap.take_ended()
        if rest is not None and was_going_on and has_lives(self.env):
            # It ended amid the steps that a wrapper takes to start a life, so the new one has had only some of them.
            end_game(self.env)
            info = self._begin_life(self._lives.pop()[0])
            self._tap.take_ended()
        return info, rest

    def _advance(self, action: object) -> tuple[float, bool, bool]:
        self._actions.append(action if isinstance(action, np.generic) else deepcopy(action))
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        if self._mask_reader:
            self.mask = self._mask_reader.read(self.observation, info)
        reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
        true_reward = self._tap.take() if self._tap else reward
        self._return += reward
        self._true_return += true_reward
        self._length += 1
        inner_infos = tuple(self._inner_steps.take()) if self._inner_steps else ()
        self._counters.observe(info, true_reward, inner_infos)
        if self._traces:
            self.digest.add(self.observation, true_reward)
        if self.on_step:
            self.on_step(CapturedFrame(self.observation, info, self._actions[-1], true_reward, inner_infos))
        return reward, bool(terminated), bool(truncated)

    def state(self) -> dict[str, Any]:
        episode = self.episode_state(self._seed, self._actions, self._return, self.observation, self._first_statistics)
        return episode | {
            "statistics": self.statistics.state(),
            "earlier_lives": list(self._earlier_lives),
            "running_totals": dict(self._counters.running_totals),
        }

    def last_ended_state(self) -> dict[str, Any] | None:
        return self.episode_state(*self._last_ended) if self._last_ended else None

    def episode_state(
        self, seed: int, actions: list[Any], episode_return: float, observation: object, first_statistics: object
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

    def contradicts(self, state: Mapping[str, object]) -> bool:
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

"""Plays an episode with a policy, and keeps what happened at each step."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch

from ....envs.action_masks import Mask, MaskReader, stacked_masks
from ....envs.families.names import action_names, observation_names
from ....envs.frame_skips import watch_inner_steps
from ....envs.frames import frames_of, frames_per_second
from ....envs.limits import step_limit
from ....envs.making import Env
from ....envs.nested import Leaves, stacked, to_leaves
from ....envs.team.env import agents_of
from ....envs.texts import EpisodeTexts
from ....envs.true_episodes import scales_rewards
from ....formats.video.source import Frame
from ....recording.counters import LIFE_LOST, EpisodeCounters, counter_columns
from ....runs.signals import EpisodeSignals
from ..policy import Decision, Policy, uses_action_masks
from .observation_spool import ObservationSpool


class Player(Protocol):
    def decide(
        self, observation: object, memory: object = None, generator: torch.Generator | None = None
    ) -> Decision: ...


def estimates_of(decisions: Sequence[Decision]) -> dict[str, Any]:
    """The fields of `EpisodeSignals` that hold the values and probabilities of a decision in each frame."""
    _, estimates, chances, _ = zip(*decisions, strict=True)
    values = None if estimates[0] is None else np.array(estimates, np.float64)
    probabilities = None if chances[0] is None else np.array(chances, np.float64)[:-1]
    if values is not None and values.ndim == 2:  # a team's
        return {"values": np.nansum(values, axis=1), "agent_values": values, "agent_probabilities": probabilities}
    return {"values": values, "action_probabilities": probabilities}


def cut_off_warning(steps: int) -> str:
    return (
        f"An episode was cut off after {steps:,} steps, as the environment states no limit, so its return is only that "
        "of those steps. A TimeLimit wrapper or max_episode_steps sets another."
    )


@dataclass(eq=False)
class LiveEpisode:
    """An episode to be played, once: by `play`, by `record`, or by going through `frames`.

    The same environment, policy and seed give the same episode, also when actions are sampled.
    """

    env: Env
    policy: Player
    seed: int
    greedy: bool = True
    first_actions: Sequence[Any] = ()
    """Taken at the first steps whatever the policy would do, which still sees them all."""
    max_steps: int = 0
    heartbeat: Callable[[], None] = lambda: None
    """Called at every step. It may raise to give up."""
    details: Mapping[str, Any] = field(default_factory=dict)
    on_render_failure: Callable[[Exception], None] | None = None
    """Given this, the episode goes on without the environment's own frames."""

    def __post_init__(self) -> None:
        self._observations = ObservationSpool()
        self._decisions: list[Decision] = []
        self._masks: list[Mask | None] = []
        is_masked = isinstance(self.policy, Policy) and uses_action_masks(self.policy.config)
        self._mask_reader = MaskReader(self.env) if is_masked else None
        self._counters: list[dict[str, float]] = []
        self._actions: list[Leaves] = []
        self._rewards: list[float] = []
        self._texts = EpisodeTexts(self.env)
        self._terminated = False
        self.was_cut_off = False
        """By Rollscope's own limit, which nobody asked for."""
        self._counter_row: dict[str, float] = {}

    def play(self) -> EpisodeSignals:
        """Without rendering."""
        for _ in self._observed():
            pass
        return self.signals()

    def record(self, log_video: Callable[..., object], tag: str, step: int) -> EpisodeSignals:
        """Streams the frames into a run's `log_video` as they are made, so a long episode needs no more memory."""
        log_video(tag, self.frames(), step, frames_per_second(self.env), self.signals)
        return self.signals()

    def frames(self) -> Iterator[Frame]:
        """The reset, then one after each step."""
        return frames_of(self.env, self._observed(), self.on_render_failure)

    def _observed(self) -> Iterator[Any]:
        env, counters = self.env, EpisodeCounters()
        generator = None if self.greedy else torch.Generator().manual_seed(self.seed)
        limit, memory, ended = step_limit(env, self.max_steps), None, False
        observation, info = env.reset(seed=self.seed)
        action: Any = None
        counters.begin(info)
        if inner_steps := watch_inner_steps(env):
            inner_steps.take()
        for step in range(limit + 1):
            self.heartbeat()
            decision = self._decide(observation, info, memory, generator)
            self._observations.append(to_leaves(env.observation_space, observation))
            self._texts.add(observation, action)
            self._counters.append(counters.current())
            self._decisions.append(decision._replace(memory=None))
            yield observation
            if ended or step == limit:
                self._counter_row = dict(counters.finish())
                self.was_cut_off = not ended and not self.max_steps
                return
            action = self.first_actions[step] if step < len(self.first_actions) else decision.action
            self._actions.append(to_leaves(env.action_space, action))
            observation, reward, terminated, truncated, info = env.step(action)
            self._rewards.append(np.asarray(reward, np.float64).item())
            counters.observe(info, self._rewards[-1], inner_steps.take() if inner_steps else ())
            memory = None if LIFE_LOST in info else decision.memory  # as in training
            self._terminated, ended = bool(terminated), terminated or truncated

    def _decide(
        self, observation: object, info: Mapping[str, Any], memory: object, generator: torch.Generator | None
    ) -> Decision:
        if not (self._mask_reader and isinstance(self.policy, Policy)):
            return self.policy.decide(observation, memory, generator)
        self._masks.append(self._mask_reader.read(observation, info))
        return self.policy.decide(observation, memory, generator, self._masks[-1])

    def signals(self) -> EpisodeSignals:
        """Of what has been played so far."""
        details = {"greedy": self.greedy, "counters": self._counter_row, **self._texts.details(), **self.details}
        if scales_rewards(self.env):
            details["values_are_scaled"] = True
        if self.was_cut_off:
            details["warnings"] = [*details.get("warnings", ()), cut_off_warning(len(self._rewards))]
        return EpisodeSignals(
            rewards=np.array(self._rewards),
            actions=stacked(self._actions),
            observations=self._observations.stacked(),
            **estimates_of(self._decisions),
            action_masks=stacked_masks(self._masks),
            counters=counter_columns(self._counters),
            terminated=self._terminated,
            seed=self.seed,
            action_names=action_names(self.env),
            observation_names=observation_names(self.env),
            agents=agents_of(self.env.observation_space),
            details=details,
        )

"""The signals of a training episode, gathered as it is played or repeated."""

from collections.abc import Mapping

import numpy as np

from ....base.errors import InputError
from ....envs.action_masks import Mask, MaskReader, check_allowed, stacked_masks
from ....envs.capture import CapturedFrame
from ....envs.families.names import action_names, observation_names
from ....envs.making import Env
from ....envs.nested import Leaves, stacked, to_leaves
from ....envs.team.env import agents_of
from ....envs.texts import EpisodeTexts
from ....envs.true_episodes import scales_rewards
from ....formats.episode_log.records import EpisodeEnding, EpisodeTrace
from ....recording.counters import EpisodeCounters, counter_columns
from ....runs.signals import EpisodeSignals
from .observation_spool import ObservationSpool


class Transcript:
    def __init__(self, env: Env) -> None:
        self._env = env
        self._observations, self._counters = ObservationSpool(), EpisodeCounters()
        self._counter_rows: list[dict[str, float]] = []
        self._actions: list[Leaves] = []
        self._rewards: list[float] = []
        self._mask_reader: MaskReader | None = MaskReader(env)
        self._masks: list[Mask | None] = []
        self._texts = EpisodeTexts(env)

    def add(self, frame: CapturedFrame) -> None:
        if self._counter_rows:
            self._actions.append(to_leaves(self._env.action_space, frame.action))
            self._rewards.append(frame.reward)
            self._counters.observe(frame.info, frame.reward, frame.inner_infos)
        else:
            self._counters.begin(frame.info)
        self._observations.append(to_leaves(self._env.observation_space, frame.observation))
        self._texts.add(frame.observation, frame.action)
        self._counter_rows.append(self._counters.current())
        if self._mask_reader:
            try:
                if self._masks and (last := self._masks[-1]) is not None:
                    check_allowed(self._env.action_space, last, frame.action, "here")
                self._masks.append(self._mask_reader.read(frame.observation, frame.info))
            except InputError:  # the episode was not played by these masks
                self._mask_reader, self._masks = None, []

    def signals(self, trace: EpisodeTrace, details: Mapping[str, object]) -> EpisodeSignals:
        return EpisodeSignals(
            rewards=np.array(self._rewards),
            actions=stacked(self._actions),
            observations=self._observations.stacked(),
            action_masks=stacked_masks(self._masks),
            counters=counter_columns(self._counter_rows),
            terminated=trace.ending is EpisodeEnding.TERMINATED,
            seed=trace.seed,
            action_names=action_names(self._env),
            observation_names=observation_names(self._env),
            agents=agents_of(self._env.observation_space),
            details={
                "kind": "training",
                "values_are_scaled": scales_rewards(self._env),
                "counters": dict(self._counters.row()),
                **self._texts.details(),
                **details,
            },
        )

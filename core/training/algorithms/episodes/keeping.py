"""Keeps each training episode: what repeats it, or real frames of some where the environment does not repeat."""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from ....base.errors import describe
from ....envs.capture import CapturedFrame, describe_env
from ....envs.frames import frames_of, frames_per_second
from ....envs.making import Env, mode_to_record
from ....envs.tracked import EndedEpisode, TrackedEnv
from ....envs.vector import TrainingEnvs
from ....formats.episode_log.records import EpisodeTrace
from ....recording.frame_spool import FrameSpool
from ....runs.kept import DOES_NOT_REPEAT, TRAIN_TAG
from ...config.algorithm_config import TIMES_PER_RUN, AlgorithmConfig
from ...reporter import Reporter
from .transcript import Transcript

CHECKED_EPISODES = 1, 20
"""Of each launch. The later one may meet chance that the first did not."""


class EpisodeKeeper:
    def __init__(self, envs: TrainingEnvs, make: Callable[[], Env], settings: AlgorithmConfig) -> None:
        self._envs, self._make = envs, make
        self._about_env = envs[0].ask(_described) if settings.keep_episodes else {}
        self._count, self._repeats = 0, True
        self._film: _Film | None = None
        self._film_every, self._next_film = max(settings.steps // TIMES_PER_RUN, 1), 0

    def log(self, reporter: Reporter, step: int, episode: EndedEpisode) -> None:
        outcome, trace, env = episode.outcome, episode.trace, self._envs[episode.env_index]
        if not outcome:
            return
        if not (trace and reporter.keeps_videos):
            reporter.log_episode(step, *outcome)
            return
        self._count += 1
        abandoned = env.take_abandoned()
        if self._repeats and self._count in CHECKED_EPISODES:
            self._check(reporter, trace, is_first_of_its_copy=self._count == 1 and not abandoned)
        if self._repeats:
            for each in abandoned:
                reporter.keep_episode(each, step, episode.env_index, self._about_env)
            reporter.log_episode(step, *outcome, reporter.keep_episode(trace, step, episode.env_index, self._about_env))
            return
        reporter.log_episode(step, *outcome)
        if self._film and self._film.env is env:
            self._film.save(reporter, trace, step, outcome.counters)
            self.close()
        if self._envs.can_film and not self._film and step >= self._next_film:
            self._film, self._next_film = _Film(env, reporter), step + self._film_every

    def close(self) -> None:
        if self._film:
            self._film.close()
        self._film = None

    def _check(self, reporter: Reporter, trace: EpisodeTrace, is_first_of_its_copy: bool) -> None:
        """Two new copies that agree only with each other show state from earlier episodes, which a replay rebuilds."""
        try:
            with _global_random_states_kept():
                if (digest := self._digest_in_new_copy(trace)) != trace.digest:
                    self._repeats = not is_first_of_its_copy and digest == self._digest_in_new_copy(trace)
        except Exception as error:  # training goes on, and each replay is checked anyway
            reporter.note(f"whether training episodes can be replayed could not be tried: {describe(error)}")
        if not self._repeats:
            filmed = ", and about ten are filmed instead" if self._envs.can_film else ", nor filmed with env_processes"
            reporter.note(
                f"{DOES_NOT_REPEAT}, so its training episodes cannot be replayed{filmed}. "
                "To keep them all, have it draw only from self.np_random"
            )

    def _digest_in_new_copy(self, trace: EpisodeTrace) -> int:
        with closing(TrackedEnv(self._make())) as env:
            statistics = env.statistics.state()  # all copies may share one normaliser
            for _ in env.play(trace):
                pass
            env.statistics.restore(statistics)
            return env.digest.value


class _Film:
    """Of the episode that has just begun."""

    def __init__(self, env: TrackedEnv, reporter: Reporter) -> None:
        self.env, self._mode = env, env.unwrapped.render_mode
        if mode := mode_to_record(env):
            env.unwrapped.render_mode = mode
        self._frames, self._transcript = FrameSpool(), Transcript(env)
        self._drawn = frames_of(
            env,
            self._present_observations(),
            lambda error: reporter.note(
                f"episodes show the observation, because the environment could not render: {describe(error)}"
            ),
        )
        self._add(env.first_frame)
        env.on_step = self._add

    def save(self, reporter: Reporter, trace: EpisodeTrace, step: int, counters: Mapping[str, float]) -> None:
        """The transcript's own `counters` would be read from a Monitor that has been reset by now."""
        signals = self._transcript.signals(trace, {"counters": dict(counters)})
        reporter.log_video(TRAIN_TAG, self._frames, step, frames_per_second(self.env), signals)

    def close(self) -> None:
        self.env.on_step, self.env.unwrapped.render_mode = None, self._mode
        self._frames.close()

    def _add(self, frame: CapturedFrame) -> None:
        self._transcript.add(frame)
        self._frames.append(next(self._drawn))

    def _present_observations(self) -> Iterator[object]:
        while True:
            yield self.env.observation


def _described(tracked: TrackedEnv) -> dict[str, Any]:
    return describe_env(tracked.env)


@contextmanager
def _global_random_states_kept() -> Iterator[None]:
    """An environment may seed and use them, and must go on in training as if it had not been tried."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])

"""Gathers the episodes of one environment, in whichever process that lives."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import describe
from ...formats.episode_log.frames import FrameWriter
from ...formats.episode_log.records import EpisodeEnding, EpisodeTrace
from ...recording.counters import CounterRow
from ..capture import EpisodeCapture, describe_env
from ..making import RENDER_MODE, Env, layers_of
from ..team.env import CountedTeam
from ..true_episodes import innermost_outside_the_task
from .repeating import EnvRecipe
from .stack import describe_stack, is_ours

MOST_FRAMES = 30_000
"""Of one episode, which is as long as a game of Atari may last."""


class Collected(NamedTuple):
    trace: EpisodeTrace
    video: dict[str, Any] | None = None
    """What `FrameWriter` says of its real frames, if they were kept."""
    counters: CounterRow | None = None
    """Of a team."""


class Collector(EpisodeCapture):
    """Holds finished episodes until they are taken. None of its failures reaches the learner."""

    def __init__(self, env: Env) -> None:
        super().__init__(env, self._collect)
        self.outermost: Env = self
        self.finished: list[Collected] = []
        self.failures: list[str] = []
        self._wanted: Path | None = None
        self._frames: FrameWriter | None = None
        self._is_active = True
        self._missed_reset = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_wanted": None, "_frames": None}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        outcome = super().reset(seed=seed, options=options)
        self._missed_reset = False
        if self._wanted:
            self._add_frame(begins=True)
        return outcome

    def step(self, action: object) -> Any:
        if self._missed_reset:
            self._missed_reset = False
            self._begin()
        outcome = super().step(action)
        if self._frames and not (outcome[2] or outcome[3]):
            self._add_frame()
        return outcome

    def move_into(self, env: Env) -> Env:
        """Leaves its place for that in another chain of wrappers, within a reset. Gives what to step from now on."""
        for layer in (*layers_of(self.outermost), *layers_of(env)):
            if vars(layer).get("env") is self:
                vars(layer)["env"] = self.env
        self.outermost, self._missed_reset = env, True
        if outside := innermost_outside_the_task(env):
            self.env, outside.env = outside.env, self
            return env
        self.env = env
        return self

    def take(self, closing: bool = False) -> tuple[list[Collected], list[str]]:
        """The episodes and failures since the last call. With `closing`, also the episode that is under way."""
        if closing:
            self.abandon()
        taken, self.finished, self.failures = (self.finished, self.failures), [], []
        return taken

    def describe(self) -> dict[str, Any]:
        names = [type(layer).__name__ for layer in layers_of(self.outermost)[:-1] if not is_ours(layer)]
        return describe_env(self.outermost) | describe_stack(self.outermost) | {"wrappers": names}

    def recipe(self) -> EnvRecipe:
        return EnvRecipe.of(self.unwrapped)

    def can_render(self) -> bool:
        """OpenGL ends the process where it finds no display, so it is used only if the user has asked for frames."""
        bare, described = self.unwrapped, describe_env(self)
        is_safe = bare.render_mode is None and described["renders"] and not described["needs_opengl"]
        return bool(is_safe or bare.render_mode == RENDER_MODE)

    def keep_next_frames(self, file: Path) -> None:
        self._wanted = file

    def stop(self) -> None:
        self._is_active, self._wanted = False, None
        self._drop_frames()

    def _collect(self, trace: EpisodeTrace) -> None:
        video = None
        if self._frames and trace.ending is not EpisodeEnding.ABANDONED:
            self._add_frame()
        if self._frames and trace.length:
            with self._rendering():
                video, self._frames = self._frames.finish(), None
        self._drop_frames()
        if self._is_active:
            bare = self.unwrapped
            counters = bare.counters.row() if isinstance(bare, CountedTeam) and trace.length else None
            self.finished.append(Collected(trace, video, counters))

    def _on_failure(self, error: Exception) -> None:
        if self._is_active:
            self.failures.append(f"stopped recording ({describe(error)})")
            self.stop()

    def _add_frame(self, begins: bool = False) -> None:
        with self._rendering():
            if begins and self._wanted:
                self._frames, self._wanted = FrameWriter(self._wanted, self.metadata.get("render_fps")), None
            if self._frames and self._frames.count < MOST_FRAMES:
                with _left_as_it_was(self.unwrapped):
                    self._frames.add(self.unwrapped.render())

    @contextmanager
    def _rendering(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures.append(f"could not keep an episode's frames ({describe(error)})")
            self._wanted = None
            self._drop_frames()

    def _drop_frames(self) -> None:
        frames, self._frames = self._frames, None
        if frames:
            with suppress(OSError):
                frames.discard()


def with_collector(env: Env) -> tuple[Env, Collector]:
    """Puts one where the task's own rewards and episodes pass, and gives the environment to use from now on."""
    if outside := innermost_outside_the_task(env):
        collector = outside.env = Collector(outside.env)
        collector.outermost = env
        return env, collector
    collector = Collector(env)
    return collector, collector


@contextmanager
def _left_as_it_was(bare: Env) -> Iterator[None]:
    """Lets an environment render, and takes back the random numbers that it drew for that."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if generator := getattr(bare.np_random, "bit_generator", None):
            undo.callback(setattr, generator, "state", deepcopy(generator.state))
        if bare.render_mode is None:
            bare.render_mode = RENDER_MODE
            undo.callback(setattr, bare, "render_mode", None)
        yield

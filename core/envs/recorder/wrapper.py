"""One line in anyone's loop that keeps every episode."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from ...base.errors import InputError
from ...recording.watcher import Watcher
from ..making import Env, layers_of
from ..team.env import is_pettingzoo
from .collector import Collector, with_collector
from .copies import Copies, with_collectors
from .log import RecorderLog
from .outer import Unhooked, calling_wrappers, learners_env
from .stack import is_ours


class EpisodeRecorder(Watcher):
    """Wraps an environment, and keeps what repeats each of its episodes: the start, the actions and a digest.

    The learner sees no difference, and no random number is drawn. If recording fails, as on a full disk, it logs a
    warning and training goes on. It needs only Gymnasium and numpy.

    :param env: A Gymnasium environment under any wrappers, or a vector of them in any autoreset mode. Given a
        PettingZoo parallel environment, it gives one back, and keeps the whole team's episodes.
    :param folder: Where the episodes go. It opens as a run, or joins the run that it lies in. Recorders may share one.
    :param evaluation: Whether the agent is evaluated here, rather than trained. By default, the logs tell.
    :param first_step: The step at which training goes on, for a resumed loop that writes no other log.
    :param repeats: Whether the environment repeats an episode from its start and its actions. By default a second one
        is made to find that out: give it where there must be no second one, as of a robot. If False, real frames of
        some episodes are kept.
    """

    _refusal_hint = (
        "In Stable-Baselines3, it goes inside the vector: "
        'make_vec_env(..., wrapper_class=rollscope.EpisodeRecorder, wrapper_kwargs={"folder": folder})'
    )

    @classmethod
    def _around_other(cls, env: object, *arguments: Any, **options: Any) -> object:
        if not is_pettingzoo(env):
            return super()._around_other(env)
        from .team import with_recorder

        return with_recorder(env, lambda team: cls(team, *arguments, **options))

    def __init__(
        self,
        env: Any,
        folder: str | os.PathLike[str],
        *,
        evaluation: bool | None = None,
        first_step: int | None = None,
        repeats: bool | None = None,
    ) -> None:
        path = Path(folder).expanduser().absolute()
        if first_step is not None and not (isinstance(first_step, int | np.integer) and first_step >= 0):
            raise InputError(f"first_step must be a whole number from 0, not {first_step!r}")
        self._collector: Collector | None = None
        if self._is_vector:
            env, copies = with_collectors(env)
        else:
            env, self._collector = with_collector(env)
            copies = Copies([self._collector])
        super().__init__(env)
        self._width: int = env.num_envs if self._is_vector else 1
        header = {
            "copies": self._width,
            "evaluation": None if evaluation is None else bool(evaluation),
            "first_step": None if first_step is None else int(first_step),
        }
        self._log = RecorderLog(path, copies, header, repeats)
        self._steps = 0
        self._reset_at = time.time()
        self._awaits_reset = False
        self._hooked: Env | None = None
        """The outermost of the wrappers that were put around it, whose steps it then records in place of its own."""
        self._stepped: Any = self.env
        self._is_in_hook = False

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """That of the wrapped environment, which can be made again without recording."""
        return self.env.spec

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Resets the environment.

        :param seed: Handed to the environment.
        :param options: Handed to the environment.
        """
        if self._collector and not self._is_in_hook:
            self._follow(learners_env(self), self._collector)
        outcome = self.env.reset(seed=seed, options=options)
        return outcome if self._is_in_hook else self._after_reset(outcome)

    def step(self, action: object) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Steps the environment. An episode that this ends is on disk when it returns.

        :param action: Handed to the environment.
        """
        return self.env.step(action) if self._hooked else self._step(action)

    def close(self, **options: object) -> None:
        """Closes the environment and the log. Nothing that has ended is lost without this.

        :param options: Handed to the environment's `close`.
        """
        if self._steps:
            self._log.take(self._steps, closing=True)
        self._log.close()
        super().close(**options)

    def _step(self, action: object) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._steps:
            self._log.begin(self._reset_at, self._outer_wrappers())
            self._log.take(0)
        outcome: tuple[Any, Any, Any, Any, dict[str, Any]] = self._stepped.step(action)
        self._steps += self._width
        if collector := self._collector:
            if collector.finished or collector.failures:
                self._log.take(self._steps)
        elif (ended := int(np.count_nonzero(outcome[2] | outcome[3]))) or self._awaits_reset:
            # Where a wrapper within the copy ended it, only the reset in the next step tells.
            self._awaits_reset = self._log.take(self._steps) < ended
        return outcome

    def _after_reset(self, outcome: tuple[Any, dict[str, Any]]) -> tuple[Any, dict[str, Any]]:
        self._reset_at = time.time()
        if self._steps:
            self._log.take(self._steps)
        return outcome

    def _follow(self, outermost: Env | None, collector: Collector) -> None:
        """Records as if it had been put around that one, which gives the steps and episodes that the run logs."""
        if outermost is self._hooked or (outermost and "step" in vars(outermost)):  # or another recorder has
            return
        if self._hooked:
            del self._hooked.step, self._hooked.reset
        self._hooked = outermost
        if outermost:
            self._stepped = collector.move_into(Unhooked(outermost))
            vars(outermost).update(step=self._step_in_hook, reset=self._reset_in_hook)
        else:
            self.env = self._stepped = collector.move_into(self.env)

    def _step_in_hook(self, action: object) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._is_in_hook = True
        try:
            return self._step(action)
        finally:
            self._is_in_hook = False

    def _reset_in_hook(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        self._is_in_hook = True
        try:
            return self._after_reset(self._stepped.reset(**how))
        finally:
            self._is_in_hook = False

    def _outer_wrappers(self) -> list[Any]:
        """Those between the copies and the learner, which may change what it sees, innermost first."""
        layers: list[Any] = []
        inner: Any = self.env
        while isinstance(inner, VectorWrapper):
            layers, inner = [inner, *layers], inner.env
        described = layers_of(self._stepped) if self._collector else []
        return [layer for layer in (*layers, *calling_wrappers()) if not (is_ours(layer) or layer in described)]

"""One line in anyone's loop that keeps every episode."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.vector import VectorWrapper

from ...base.errors import InputError
from ...recording.watcher import Watcher
from .cartpoles import CartPoleTap
from .collector import Collector, with_collector
from .copies import Copies, with_collectors
from .log import RecorderLog


class EpisodeRecorder(Watcher):
    """Wraps an environment, and keeps what repeats each of its episodes: the start, the actions and a digest.

    The learner sees no difference, and no random number is drawn. If recording fails, as on a full disk, it logs a
    warning and training goes on. It needs only Gymnasium and numpy.

    :param env: A Gymnasium environment under any wrappers, or a vector of them in any autoreset mode.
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

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """That of the wrapped environment, which can be made again without recording."""
        return self.env.spec

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Resets the environment.

        :param seed: Handed to the environment.
        :param options: Handed to the environment.
        """
        outcome = self.env.reset(seed=seed, options=options)
        self._reset_at = time.time()
        if self._steps:
            self._log.take(self._steps)
        return outcome

    def step(self, action: object) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Steps the environment. An episode that this ends is on disk when it returns.

        :param action: Handed to the environment.
        """
        if not self._steps:
            self._log.begin(self._reset_at, self._outer_wrappers())
            self._log.take(0)
        outcome = self.env.step(action)
        self._steps += self._width
        if collector := self._collector:
            if collector.finished or collector.failures:
                self._log.take(self._steps)
        elif (ended := int(np.count_nonzero(outcome[2] | outcome[3]))) or self._awaits_reset:
            # Where a wrapper within the copy ended it, only the reset in the next step tells.
            self._awaits_reset = self._log.take(self._steps) < ended
        return outcome

    def close(self, **options: object) -> None:
        """Closes the environment and the log. Nothing that has ended is lost without this.

        :param options: Handed to the environment's `close`.
        """
        if self._steps:
            self._log.take(self._steps, closing=True)
        self._log.close()
        super().close(**options)

    def _outer_wrappers(self) -> list[str]:
        """Those between the learner and the copies, which may change what it sees. Only the callers know the outer."""
        layers: list[Any] = []
        frame: Any = sys._getframe()
        while frame:
            caller = frame.f_locals.get("self") if frame.f_code.co_name in ("step", "step_wait") else None
            if isinstance(caller, Wrapper | VectorWrapper) or "venv" in getattr(caller, "__dict__", ()):
                layers.insert(0, caller)
            frame = frame.f_back
        inner: Any = self.env
        while isinstance(inner, VectorWrapper):
            layers, inner = [*layers, inner], inner.env
        names = (type(layer).__name__ for layer in layers if not isinstance(layer, EpisodeRecorder | CartPoleTap))
        return list(dict.fromkeys(names))

"""Records the episodes and counters of a Stable-Baselines3 training."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium.wrappers import NormalizeReward
from numpy.typing import NDArray

from ..base.extras import require_extra
from ..runs import StepUnit
from .counters import EpisodeCounters
from .loggers.rollscope_logger import RollscopeLogger

if TYPE_CHECKING or find_spec("stable_baselines3"):
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.monitor import Monitor as EpisodeMonitor
else:
    BaseCallback = object  # the name stays importable, and making one says what to install

_SETTINGS = ("learning_rate", "gamma", "gae_lambda", "n_envs", "n_steps", "n_epochs", "batch_size", "ent_coef", "seed")


class MonitorCallback(BaseCallback):  # type: ignore[misc]  # an extra, whose types are not followed
    """A Stable-Baselines3 callback that writes each episode's return, length and counters as the episode ends.

    Give it to `learn(callback=…)`. The run is finished when `learn` returns. In a `with` statement it lasts until the
    block ends instead, and shows an exception that ended it.

    :param run_folder: Where the run is written, in Rollscope's format.
    :param ignore: The names of counters to leave out.
    """

    def __init__(self, run_folder: str | os.PathLike[str], ignore: Iterable[str] = ()) -> None:
        require_extra("stable_baselines3", extra="sb3", needed_by="MonitorCallback")
        super().__init__()
        self._folder = Path(run_folder).expanduser().resolve()
        self._ignore = ignore if isinstance(ignore, str) else tuple(ignore)
        self._run: RollscopeLogger | None = None
        self._in_with = False
        self._counters: list[EpisodeCounters] = []

    def __enter__(self) -> Self:
        self._opened()
        self._in_with = True
        return self

    def __exit__(self, *exception: Any) -> None:
        self._in_with = False
        self._opened().__exit__(*exception)

    def _opened(self) -> RollscopeLogger:
        if self._run is None or self._run.closed:
            self._folder = self._run.folder if self._run else self._folder  # it may have been renamed
            self._run = RollscopeLogger(self._folder.parent, self._folder.name, step_unit=StepUnit.ENV_STEP)
        return self._run

    def _on_training_start(self) -> None:
        settings = {name: getattr(self.model, name, None) for name in _SETTINGS}
        numbers = {name: value for name, value in settings.items() if isinstance(value, int | float)}
        self._opened().log_hparams({"algo": type(self.model).__name__, **numbers})
        envs = self.training_env
        self._monitored = envs.env_is_wrapped(EpisodeMonitor)
        self._normalized = np.flatnonzero(envs.env_is_wrapped(NormalizeReward)).tolist()
        self._gammas, self._discounted = self._of_normalizers("gamma"), self._of_normalizers("discounted_reward")
        if self.model.num_timesteps == 0 or len(self._counters) != envs.num_envs:
            self._counters = [EpisodeCounters(self._ignore) for _ in range(envs.num_envs)]
            self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
            for index in range(envs.num_envs):
                self._begin_episode(index)

    def _on_step(self) -> bool:
        rewards = self._true_rewards()
        self._returns += rewards
        self._lengths += 1
        for index, (info, done) in enumerate(zip(self.locals["infos"], self.locals["dones"], strict=True)):
            self._counters[index].observe(info, float(rewards[index]))
            # Wrappers around an episode monitor may cut one episode up, as Atari's do at each lost life.
            if done and ("episode" in info or not self._monitored[index]):
                self._log_episode(index, info)
                self._begin_episode(index)
        return True

    def _on_training_end(self) -> None:
        if not self._in_with:
            self._opened().close()

    def _true_rewards(self) -> NDArray[np.float64]:
        """Gymnasium's `NormalizeReward` keeps a discounted sum of them, which can be read in another process too."""
        normaliser = self.model.get_vec_normalize_env()
        rewards = np.array(normaliser.get_original_reward() if normaliser else self.locals["rewards"], np.float64)
        if self._normalized:
            dones, infos = self.locals["dones"], self.locals["infos"]
            goes_on = [not dones[index] or infos[index].get("TimeLimit.truncated", False) for index in self._normalized]
            before, self._discounted = self._discounted, self._of_normalizers("discounted_reward")
            rewards[self._normalized] = self._discounted - before * self._gammas * goes_on
        return rewards

    def _of_normalizers(self, attribute: str) -> NDArray[np.float64]:
        values = self.training_env.get_attr(attribute, self._normalized) if self._normalized else []
        return np.array(values, np.float64).ravel()

    def _begin_episode(self, index: int) -> None:
        self._returns[index] = self._lengths[index] = 0
        self._counters[index].begin(self.training_env.unwrapped.reset_infos[index])

    def _log_episode(self, index: int, info: dict[str, Any]) -> None:
        """An episode monitor sees rewards before they are clipped or scaled, unless a normaliser lies within it."""
        monitored = info["episode"] if isinstance(info.get("episode"), dict) else {}
        if index in self._normalized:
            monitored = monitored | {"r": round(self._returns[index], 6)}  # as a monitor rounds
        self._opened().log_episode(
            step=self.num_timesteps,
            episode_return=float(monitored.get("r", self._returns[index])),
            length=int(monitored.get("l", self._lengths[index])),
            terminated=not info.get("TimeLimit.truncated", False),
            counters=self._counters[index].finish(),
        )

"""The task's own rewards and episodes, beneath the wrappers that rescale them or cut them up for a learner."""

from copy import deepcopy
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import ClipReward, NormalizeReward, RecordEpisodeStatistics, TransformReward

from ..recording.counters import LIFE_LOST
from .making import Env, layers_of

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
Wrapper = gym.Wrapper[Any, Any, Any, Any]

_LIBRARIES = ("gymnasium.", "stable_baselines3.", "rollscope.")


class RewardTap(Wrapper):
    """Lies just outside the task, and adds up what it pays."""

    _total = 0.0
    _before_reset: float | None = None
    has_ended = False
    """Whether the task's last step ended its episode."""
    is_recorded = False
    """Whether an episode recorder lies here. It counts the steps that a wrapper further out takes within a reset."""

    def reset(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        self._before_reset, self.has_ended = self.take(), False
        return self.env.reset(**how)

    def step(self, action: object) -> Step:
        outcome = self.env.step(action)
        self._total += np.asarray(outcome[1], np.float64).item()
        self.has_ended = bool(outcome[2] or outcome[3])
        return outcome

    def take(self) -> float:
        """Of all steps since the last call, as a wrapper further out may take several for one."""
        total = (self._before_reset or 0.0) + self._total
        self._before_reset, self._total = None, 0.0
        return total

    def take_ended(self) -> float | None:
        """After a reset from outside: what the old episode still earned, or None if the task itself goes on."""
        rest, self._before_reset = self._before_reset, None
        if rest is not None and not self.is_recorded:
            self._total = 0.0
        return rest


def tap_rewards(env: Env) -> RewardTap | None:
    """Puts a tap into the environment's chain of wrappers, if some of them only serve the learner."""
    if not (innermost := innermost_outside_the_task(env)):
        return None
    if not isinstance(innermost.env, RewardTap):
        innermost.env = RewardTap(innermost.env)
    innermost.env.is_recorded = _is_recorder(innermost)
    return innermost.env


def innermost_outside_the_task(env: Env) -> Wrapper | None:
    """The wrapper whose `env` gives the task's own rewards and episodes. None where `env` itself gives them."""
    return next(reversed(_outside_the_task(env)), None)


def scales_rewards(env: Env) -> bool:
    """Whether a learner is paid otherwise than the task pays, as far as the wrappers' classes tell."""
    return any(_is_scaler(layer) or isinstance(layer, gym.RewardWrapper) for layer in _outside_the_task(env))


def with_true_rewards(env: Env) -> Env:
    """For scoring: it pays what the task pays, and its episode is the task's, such as all the lives of a game."""
    tap = tap_rewards(env)
    return _TrueEpisodes(env, tap) if tap else env


def has_lives(env: Env) -> bool:
    """Whether a learner's episode is one life of a game."""
    return any(map(_counts_lives, layers_of(env)))


def end_game(env: Env) -> None:
    """Has the next reset begin a new game, where `EpisodicLifeEnv` would go on with the next life."""
    for layer in layers_of(env):
        if _counts_lives(layer):
            vars(layer)["was_real_done"] = True


class _TrueEpisodes(Wrapper):
    def __init__(self, env: Env, tap: RewardTap) -> None:
        super().__init__(env)
        self._tap = tap
        self._last_frame: Any = None

    def reset(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        end_game(self.env)
        self._last_frame = None
        self._tap.take()
        start = self.env.reset(**how)
        self._tap.take_ended()
        return start

    def step(self, action: object) -> Step:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = self._tap.take()
        if not terminated or truncated or self._tap.has_ended:
            return observation, reward, terminated, truncated, info
        # A wrapper ended it. Only a reset tells whether that was for the learner alone.
        last, frame = deepcopy(observation), self._frame()
        observation, _ = self.env.reset()
        if (rest := self._tap.take_ended()) is None:
            return observation, reward + self._tap.take(), False, False, {**info, LIFE_LOST: True}
        self._last_frame = frame
        return last, reward + rest, True, False, info

    def render(self) -> Any:
        return self.env.render() if self._last_frame is None else self._last_frame

    def _frame(self) -> Any:
        try:
            return deepcopy(self.env.render()) if self.env.render_mode else None
        except Exception:  # whoever records the episode meets it again, and reports it
            return None


def _outside_the_task(env: Env) -> list[Wrapper]:
    """Outermost first."""
    wrappers = [layer for layer in layers_of(env) if isinstance(layer, gym.Wrapper)]
    return wrappers[: max((index + 1 for index in range(len(wrappers)) if _is_outside(wrappers, index)), default=0)]


def _is_outside(wrappers: list[Wrapper], index: int) -> bool:
    wrapper = wrappers[index]
    if _is_recorder(wrapper) or _is_scaler(wrapper) or _counts_lives(wrapper):
        return True
    # Beneath a recorder, or a wrapper of the user's that may shape its rewards further, it is part of the task.
    return (
        isinstance(wrapper, TransformReward)
        and all(_is_library_wrapper(outer) and not _is_recorder(outer) for outer in wrappers[:index])
        and _keeps_signs(wrapper)
    )


def _is_recorder(layer: Env) -> bool:
    is_monitor = any(
        kind.__name__ == "Monitor" and kind.__module__.startswith("stable_baselines3.") for kind in type(layer).__mro__
    )
    return is_monitor or isinstance(layer, RecordEpisodeStatistics)


def _is_scaler(layer: Env) -> bool:
    """`ClipRewardEnv` is Stable-Baselines3's and CleanRL's, for Atari."""
    return isinstance(layer, NormalizeReward | ClipReward) or type(layer).__name__ == "ClipRewardEnv"


def _counts_lives(layer: Env) -> bool:
    """`EpisodicLifeEnv`, in every library that has copied it."""
    return isinstance(layer, gym.Wrapper) and "was_real_done" in vars(layer)


def _is_library_wrapper(wrapper: Wrapper) -> bool:
    """Or one that cannot touch rewards."""
    return type(wrapper).step.__module__.startswith(_LIBRARIES) and (
        not isinstance(wrapper, gym.RewardWrapper) or type(wrapper).reward.__module__.startswith(_LIBRARIES)
    )


def _keeps_signs(wrapper: TransformReward[Any, Any]) -> bool:
    """Scaling and clipping do. A cost for each step, or a negation, makes another task."""
    try:
        return [np.sign(float(wrapper.func(reward))) for reward in (-1.0, 0.0, 1.0)] == [-1, 0, 1]
    except Exception:  # such as a table of the task's own rewards
        return False

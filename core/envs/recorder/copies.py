"""Reaches the `Collector` of each copy of an environment, here or in a worker process."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from ...base.errors import InputError, describe
from ..making import Env
from .cartpoles import CartPoleTap, is_cartpoles
from .collector import with_collector

_IN_WORKER = "rollscope_collector"


class Copies:
    def __init__(self, collectors: Sequence[object]) -> None:
        self._collectors = collectors

    def each(self, method: str, *arguments: object) -> Sequence[Any]:
        return [getattr(collector, method)(*arguments) for collector in self._collectors]

    def first(self, method: str, *arguments: object) -> Any:
        return getattr(self._collectors[0], method)(*arguments)


class WorkerCopies(Copies):
    def __init__(self, env: AsyncVectorEnv) -> None:
        self._env = env
        env.set_attr(_IN_WORKER, [partial(_install, index) for index in range(env.num_envs)])
        env.call(_IN_WORKER)

    def each(self, method: str, *arguments: object) -> Sequence[Any]:
        return [_unless_error(answer) for answer in self._env.call(_IN_WORKER, None, method, *arguments)]

    def first(self, method: str, *arguments: object) -> Any:
        return _unless_error(self._env.call(_IN_WORKER, 0, method, *arguments)[0])


def with_collectors(env: VectorEnv) -> tuple[VectorEnv, Copies]:
    """Gives the vector to use from now on. Its wrappers lie above the collectors, which so see true rewards."""
    bare = env.unwrapped
    if isinstance(bare, AsyncVectorEnv):
        return env, WorkerCopies(bare)
    if isinstance(bare, SyncVectorEnv):
        bare.envs[:], collectors = zip(*map(with_collector, bare.envs), strict=True)
        return env, Copies(collectors)
    if not is_cartpoles(bare):
        raise InputError(
            f"a {type(bare).__name__} steps its copies as one, so none can be replayed alone: "
            'make the vector with vectorization_mode="sync" or "async"'
        )
    tap, innermost = CartPoleTap(bare), env
    if env is bare:
        return tap, Copies(tap.collectors)
    while isinstance(innermost, gym.vector.VectorWrapper) and innermost.env is not bare:
        innermost = innermost.env
    vars(innermost)["env"] = tap
    return env, Copies(tap.collectors)


def _install(index: int) -> None:
    """Runs in a worker. Gymnasium hands a called function no environment, and lets nothing replace the worker's."""
    env: Env = sys._getframe(1).f_locals["env"]
    # So a twin that shares all its attributes is wrapped, and the worker's object passes its steps on to that.
    twin = object.__new__(type(env))
    twin.__dict__ = vars(env)
    outermost, collector = with_collector(twin)
    if outermost is not twin:
        passed_on = {"step": outermost.step, "reset": outermost.reset, "__module__": type(env).__module__}
        env.__class__ = type(type(env).__name__, (type(env),), passed_on)
    setattr(env, _IN_WORKER, partial(_answer, index, collector.__getattribute__))


def _answer(index: int, find: Callable[[str], Any], asked: int | None, method: str, *arguments: Any) -> Any:
    try:
        return find(method)(*arguments) if asked in (None, index) else None
    except Exception as error:  # raised here, it would end the worker
        return InputError(describe(error))


def _unless_error(answer: object) -> Any:
    if isinstance(answer, Exception):
        raise answer
    return answer

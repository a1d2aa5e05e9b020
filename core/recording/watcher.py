"""Wrappers that only look on, written once for single and vector environments."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import gymnasium as gym
import numpy as np

from ..base.errors import InputError

if TYPE_CHECKING:
    from gymnasium import Wrapper as _Base
else:
    _Base = object


class Watcher(_Base):
    """Each instance is also a `Wrapper` or a `VectorWrapper`, whichever fits its environment: they share no base."""

    _is_vector: ClassVar[bool]
    _declared: ClassVar[type]
    _refusal_hint: ClassVar[str] = ""

    def __new__(cls, env: object, *arguments: object, **options: object) -> Self:
        if not isinstance(env, gym.Env | gym.vector.VectorEnv):
            return cast(Self, cls._around_other(env, *arguments, **options))
        declared: type = getattr(cls, "_declared", cls)
        return cast(Self, object.__new__(_wrapper_class(declared, isinstance(env, gym.vector.VectorEnv))))

    @classmethod
    def _around_other(cls, env: object, *arguments: Any, **options: Any) -> object:
        """What to give for an environment that is not Gymnasium's."""
        refusal = f"{cls.__name__} wraps a gymnasium Env or VectorEnv, not {type(env).__name__}"
        raise InputError(". ".join(filter(None, [refusal, cls._refusal_hint])))

    def __reduce__(self) -> tuple[Any, ...]:
        return Watcher.__new__, (self._declared, self.env), self.__dict__

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._watch(observation, info, ended=False)

    def step(self, action: object) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        ended = bool(np.logical_or(terminated, truncated).flat[0])
        return observation, reward, terminated, truncated, self._watch(observation, info, ended)

    def _watch(self, observation: object, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        """Gives the info to pass on. Of a vector environment, `ended` tells of the first copy's episode."""
        raise NotImplementedError


@cache
def _wrapper_class(declared: type, is_vector: bool) -> type[Any]:
    members = {"__module__": declared.__module__, "_declared": declared, "_is_vector": is_vector}
    return type(declared.__name__, (declared, gym.vector.VectorWrapper if is_vector else gym.Wrapper), members)

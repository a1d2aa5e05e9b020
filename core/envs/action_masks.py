"""Which actions an environment allows at present, by any of the usual conventions."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from numpy.typing import NDArray

from ..base.errors import InputError

Mask = NDArray[np.bool_]
"""True for each allowed action. Those of a MultiDiscrete's elements lie end to end, as their logits do."""

KEY = "action_mask"
METHOD = "action_masks"
_WAY_OUT = "To train without masks, set use_action_masks=false"


class MaskReader:
    """Asks the environment's `action_masks()`, or else looks for "action_mask" in the info, then in the observation."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._space = env.action_space
        method = env.get_wrapper_attr(METHOD) if env.has_wrapper_attr(METHOD) else None
        self._method = method if callable(method) else None

    def read(self, observation: object, info: Mapping[str, Any]) -> Mask | None:
        """To be called right after the reset or step that gave these."""
        given = self._method() if self._method else given_mask(observation, info)
        return None if given is None else checked_mask(self._space, given)


def given_mask(observation: object, info: Mapping[str, Any]) -> object:
    if KEY in info:
        return info[KEY]
    return observation.get(KEY) if isinstance(observation, dict) else None


def checked_mask(space: Space[Any], given: Any) -> Mask | None:
    """A mask that allows nothing, as is usual once a game is over, leaves the choice free. A Box has no masks."""
    if isinstance(space, Box):
        return None
    if not isinstance(space, Discrete | MultiDiscrete):
        raise InputError(f"action masks need a Discrete or MultiDiscrete action space, not {space}. {_WAY_OUT}")
    counts = _counts(space)
    numbers = np.concatenate([np.ravel(part) for part in given]) if isinstance(given, tuple | list) else np.ravel(given)
    if len(numbers) != sum(counts) or not ((numbers == 0) | (numbers == 1)).all():
        raise InputError(
            f"an action mask for {space} must be {sum(counts)} zeros and ones, not {numbers!s:.200}. {_WAY_OUT}"
        )
    mask = numbers.astype(bool)
    for part in np.split(mask, np.cumsum(counts[:-1])) if len(counts) > 1 else [mask]:
        if not part.any():
            part[:] = True
    return mask


def check_allowed(space: Space[Any], mask: Mask, action: Any, where: str) -> None:
    """Refuses an action of the space that the mask forbids. The mask may be padded at its end."""
    if isinstance(space, Discrete | MultiDiscrete) and not mask.all():
        parts = np.split(mask.ravel(), np.cumsum(_counts(space)))
        for choice, start, part in zip(np.ravel(action), np.ravel(space.start), parts, strict=False):
            if choice not in (allowed := (np.flatnonzero(part) + start).tolist()):
                raise InputError(f"the environment's mask forbids action {choice} {where}: it allows {allowed}")


def _counts(space: Discrete | MultiDiscrete) -> list[int]:
    return [int(space.n)] if isinstance(space, Discrete) else list(map(int, space.nvec.flat))


def stacked_masks(masks: Sequence[Mask | None]) -> Mask | None:
    """None if there is no mask at all. Otherwise, one that is missing allows everything."""
    known = next((mask for mask in masks if mask is not None), None)
    return None if known is None else np.array([np.ones_like(known) if mask is None else mask for mask in masks])

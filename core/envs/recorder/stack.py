"""The wrappers through which a learner sees an environment, with their arguments, for playing its checkpoints."""

import ast
import inspect
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np

from ...formats.episode_log.wrapper_names import PLAIN_WRAPPERS
from ..capture import spec_of
from ..making import Env, layers_of

NO_LIMIT = -1
"""As `gymnasium.make` takes it."""


def is_ours(layer: object) -> bool:
    return type(layer).__module__.startswith("rollscope.")


def describe_stack(env: Env) -> dict[str, Any]:
    """The `stack` and `max_episode_steps` of an `EnvDescription`."""
    wrappers = [layer for layer in reversed(layers_of(env)[:-1]) if not is_ours(layer)]
    limit = NO_LIMIT
    while limit == NO_LIMIT and wrappers and type(wrappers[0]).__name__ in PLAIN_WRAPPERS:
        limit = int(getattr(wrappers.pop(0), "_max_episode_steps", limit))
    registered = gym.registry.get(spec.id) if (spec := spec_of(env.unwrapped)) else None
    is_usual = registered and limit == (registered.max_episode_steps or NO_LIMIT)
    return {"stack": describe_wrappers(wrappers), "max_episode_steps": None if is_usual else limit}


def describe_wrappers(layers: Iterable[object]) -> list[dict[str, Any]]:
    return [
        {"name": f"{type(layer).__module__}.{type(layer).__qualname__}", "kwargs": _plain_arguments(layer)}
        for layer in layers
    ]


def _plain_arguments(layer: object) -> dict[str, Any] | None:
    """Those that are not the defaults. None unless it keeps them all, and each can be typed."""
    with suppress(AttributeError, LookupError, SyntaxError, TypeError, ValueError):
        _, *parameters = inspect.signature(type(layer)).parameters.values()
        kept = _kept_arguments(layer)
        given = {each.name: _plain(kept[each.name]) for each in parameters}
        changed = {each.name: given[each.name] for each in parameters if repr(given[each.name]) != repr(each.default)}
        return dict(ast.literal_eval(repr(changed)))
    return None


def _kept_arguments(layer: Any) -> dict[str, Any]:
    """Gymnasium's wrappers save theirs. Stable-Baselines3's keep them as attributes."""
    kept = {name.lstrip("_"): value for name, value in vars(layer).items()}
    if stacked := kept.get("stacked_obs"):  # of a VecFrameStack
        parts = getattr(stacked, "sub_stacked_observations", {"": stacked})
        orders = {key: "first" if part.channels_first else "last" for key, part in parts.items()}
        return {"n_stack": stacked.n_stack, "channels_order": orders.get("", orders)}
    return kept | (kept.get("saved_kwargs") or {})


def _plain(value: object) -> object:
    """A bound that is the same for each entry can be given as a number."""
    if isinstance(value, np.ndarray | np.generic) and len(distinct := np.unique(value)) == 1:
        return distinct.item()
    return value

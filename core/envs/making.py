"""From an id or a function to an environment that is safe to use in a worker thread."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym

from ..base.errors import InputError, describe
from ..base.extras import require_extra
from ..base.plugins import loaded_modules
from .factory import register_envs
from .families.table import FAMILIES, EnvFamily, family_of
from .opengl import choose_backend
from .rendering import GuardedRendering, keep_sdl_headless
from .team.env import as_gymnasium, is_team
from .team.ids import is_well_known, names_own_module, team_ids
from .team.registering import register_module
from .wrappers import parse_wrappers

Env = gym.Env[Any, Any]
EnvSource = str | Callable[..., Env]

RENDER_MODE, TEXT_MODE = "rgb_array", "ansi"

register_envs()


def env_ids() -> list[str]:
    return sorted(gym.registry)


def imports_code(env_id: str) -> bool:
    """Whether making it imports a module of the id's choosing, as "module:Env-v0" does."""
    return ":" in env_id or names_own_module(env_id)


def is_registered(env_id: str) -> bool:
    """Looks among the well-known families too, where they are installed."""
    if is_well_known(env_id):
        with suppress(InputError):
            register_module(env_id)
    elif env_id not in gym.registry:
        # Atari's old ids, such as Pong-v4, do not show their family.
        register_family(family_of(env_id) or next(family for family in FAMILIES if family.title == "Atari"))
    return env_id in gym.registry


@cache
def register_family(family: EnvFamily) -> None:
    """If it is installed."""
    if family.registrar:
        keep_sdl_headless()
        with suppress(ImportError):
            found = resolve_name(family.registrar)
            if callable(found) and family.example not in gym.registry:
                found()


def check_env_id(env_id: str) -> None:
    """Refuses an id that is not registered. A "module:Env-v0" passes unseen, and is not imported."""
    if imports_code(env_id):
        return
    if is_well_known(env_id):
        register_module(env_id)
    family = family_of(env_id)
    is_known = is_registered(env_id)
    # A plugin may have given its own environment such an id.
    if family and family.extra and (not is_known or str(gym.registry[env_id].entry_point).startswith("gymnasium.")):
        require_extra(family.module, family.extra, env_id)
    if is_known:
        return
    known = {each.casefold(): each for each in (*gym.registry, *team_ids())}
    if close := get_close_matches(env_id.casefold(), known, n=1, cutoff=0.7):
        hint = f"did you mean {known[close[0]]}?"
    else:
        hint = "if it is your own, load the plugin that registers it"
    raise InputError(f"unknown environment {env_id!r}: {hint}")


def make_env(
    source: EnvSource,
    kwargs: Mapping[str, object] | None = None,
    max_episode_steps: int = 0,
    *,
    render: bool = False,
    trust: bool = False,
    wrappers: str = "",
) -> Env:
    """With `render`, it gives frames if it can. `trust` says that the user asked for an id that imports code."""
    keep_sdl_headless()
    kwargs = dict(kwargs or {})
    if kwargs.get("render_mode", RENDER_MODE) not in (RENDER_MODE, TEXT_MODE):
        raise InputError(f"render_mode must be {RENDER_MODE} or {TEXT_MODE}: episodes are recorded, and then shown")
    if isinstance(source, str):
        env = _from_id(source, kwargs, max_episode_steps, render, trust)
    else:
        env = _from_function(source, kwargs, max_episode_steps, render)
    return GuardedRendering(_wrapped(env, wrappers))


def layers_of(env: Env) -> list[Env]:
    """Its wrappers, outermost first, and then the environment itself."""
    layers = [env]
    while isinstance(outer := layers[-1], gym.Wrapper):
        layers.append(outer.env)
    return layers


def _wrapped(env: Env, wrappers: str) -> Env:
    if wrappers and env.render_mode and hasattr(env.unwrapped, "mujoco_renderer"):  # one may draw the observations
        choose_backend()
    for wrapper in parse_wrappers(wrappers):
        try:
            if is_team(env.observation_space):
                raise InputError("there are several agents, so wrap the PettingZoo environment in a function of yours")
            wrapped = wrapper.find(loaded_modules()[::-1])(env, *wrapper.args, **wrapper.kwargs)
            if not isinstance(wrapped, gym.Env):
                raise InputError(f"it gives a {type(wrapped).__name__}, not an environment")
        except Exception as error:
            GuardedRendering(env).close()
            raise InputError(f"the wrapper {wrapper} cannot be made: {describe(error)}") from error
        env = wrapped
    return env


def _from_id(env_id: str, kwargs: dict[str, Any], max_episode_steps: int, render: bool, trust: bool) -> Env:
    if imports_code(env_id) and not trust:
        raise InputError(f"the environment {env_id!r} imports and runs a module: give --trust to allow that")
    if names_own_module(env_id):
        register_module(env_id)
    check_env_id(env_id)
    if max_episode_steps:
        kwargs["max_episode_steps"] = max_episode_steps

    def make(**more: Any) -> Env:
        try:
            return gym.make(env_id, disable_env_checker=True, **kwargs | more)
        except (gym.error.Error, ImportError, TypeError) as error:
            raise InputError(f"cannot make the environment {env_id!r}: {describe(error)}") from error

    env = make()
    if render and (mode := mode_to_record(env)):
        # Only an instance tells for sure which modes it has, and many set up their renderer when they are made.
        GuardedRendering(env).close()
        env = make(render_mode=mode)
    return env


def _from_function(make: Callable[..., Env], kwargs: dict[str, Any], max_episode_steps: int, render: bool) -> Env:
    if not callable(make):
        raise InputError(f"the environment must be an id or a function that makes one, not {type(make).__name__}")
    signature = inspect.signature(make)
    if render and "render_mode" in signature.parameters:
        kwargs.setdefault("render_mode", RENDER_MODE)
    try:
        signature.bind(**kwargs)
    except TypeError as error:
        raise InputError(f"env_kwargs do not fit the function that makes the environment: {error}") from error
    env: Env = as_gymnasium(make(**kwargs))
    if not isinstance(env, gym.Env):
        raise InputError(f"the function must return one gymnasium or PettingZoo environment, not {type(env).__name__}")
    if env.render_mode == "human":
        GuardedRendering(env).close()
        raise InputError(f'make the environment with render_mode="{RENDER_MODE}" or none, not "human"')
    if render and (mode := mode_to_record(env)):
        env.unwrapped.render_mode = mode
    return gym.wrappers.TimeLimit(env, max_episode_steps) if max_episode_steps else env


def mode_to_record(env: Env) -> str | None:
    """Pictures if it has them, else text. None where it has neither, or is in such a mode already."""
    modes = env.metadata.get("render_modes", ())
    mode = next((each for each in (RENDER_MODE, TEXT_MODE) if each in modes), None)
    lacks_pictures = env.render_mode == RENDER_MODE and RENDER_MODE not in modes
    return mode if env.render_mode is None or lacks_pictures else None

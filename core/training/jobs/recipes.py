"""Checking what goes into a recipe, and adapting a stored one for a resume or a fork."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, cast

from ...base.errors import InputError
from ...formats.configs.plain_yaml import parse_yaml
from ...formats.rollscope.documents import plain
from ...formats.rollscope.recipe import SB3_FORK, CodeName, Recipe
from ...runs import StepUnit
from ..algorithms.registry import is_algorithm, saved_config
from ..code_names import name_of
from ..config.algorithm_config import AlgorithmConfig
from ..results import STEP_KEYS

EnvFunction = Callable[..., Any]


def algorithm_config(recipe: Recipe) -> AlgorithmConfig | None:
    """The settings of a run of an algorithm, which must be available."""
    return saved_config(str(recipe.trainable), recipe.config) if is_algorithm(recipe.trainable) else None


def needs_process(recipe: Recipe) -> bool:
    """A user's Trainable may never call `heartbeat`. Stable-Baselines3 runs pickles, and seeds the whole process."""
    return isinstance(recipe.trainable, CodeName) or recipe.trainable == SB3_FORK


def changed(recipe: Recipe, changes: Mapping[str, object]) -> Recipe:
    """The recipe of a fork."""
    if before := algorithm_config(recipe):
        after = before.forked(changes)
        old, new = before.to_dict(), after.to_dict()
        recipe = replace(recipe, keep_checkpoints=after.keep_checkpoints)
    else:
        old, new = recipe.config, plain(recipe.config)
        for key, value in changes.items():
            _set_existing(new, key, value)
    return replace(recipe, config=recipe.config | new, changes=[key for key in new if new[key] != old[key]])


def continued_recipe(recipe: Recipe, steps: int | None, unit: StepUnit | None, env: EnvFunction | None) -> Recipe:
    """A stored recipe, checked to be enough to go on from, with its new end."""
    if env is not None and not (recipe.env_function and callable(env)):
        raise InputError("env= takes a function, for a run whose environment was made by one")
    if not env and recipe.env_function and recipe.env_function.is_local:
        raise InputError(f"the environment came from {recipe.env_function}: hand it over again in Python, as env=")
    if isinstance(recipe.trainable, CodeName) and (recipe.unsaved or recipe.trainable.is_local):
        lost = f"the config's {', '.join(recipe.unsaved)}" if recipe.unsaved else f"the class {recipe.trainable}"
        raise InputError(f"{lost} could not be saved with the run: go on with rollscope.run(..., restore=CHECKPOINT)")
    if env:
        recipe = replace(recipe, env_function=name_of(env))
    if steps is None:
        return recipe
    return replace(recipe, stop={STEP_KEYS[unit or StepUnit.ITERATION]: whole_number("steps", steps, 1)})


def stop_criteria(stop: object) -> dict[str, float]:
    if not isinstance(stop, Mapping | None) or not all(isinstance(limit, Real) for limit in (stop or {}).values()):
        raise InputError(f'stop must map result keys to numbers, like {{"training_iteration": 10}}, not {stop!r}')
    return cast(dict[str, float], plain(stop or {}))


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value < least or not float(value).is_integer():
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(float(value))


def survives_json(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and survives_json(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(survives_json, value))
    return isinstance(value, str | Real | None)


def _set_existing(config: dict[str, Any], key: str, value: object) -> None:
    """A dotted key reaches into nested dicts."""
    outer, _, inner = key.partition(".")
    if key in config:
        if isinstance(value, str) and not isinstance(config[key], str):
            value = parse_yaml(value)  # as typed after --set
        if not survives_json(value):
            raise InputError(f"{key} must be made of numbers, text, lists and dicts, not {value!r}")
        config[key] = plain(value)
    elif inner and isinstance(config.get(outer), dict):
        _set_existing(config[outer], inner, value)
    else:
        raise InputError(f"the config has no key {key!r}: it has {', '.join(config) or 'none'}")

"""What to run and where: a new run, a resume or a fork. Making a job imports no torch and writes nothing."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.home import data_folder
from ..formats.configs import parse_yaml
from ..formats.own.checkpoint_file import read_checkpoint_file
from ..formats.own.documents import plain
from ..formats.own.recipe import CodeName, Recipe
from ..formats.own.run_file import read_run_file
from ..recording.run_folder import check_new_folder
from ..runs import Parent, StepUnit
from .algorithms.config import CONFIGS, Config, saved_config
from .algorithms.presets import make_config
from .results import STEP_KEYS, TIMESTEPS
from .trainable import Trainable
from .trust import Consent, name_of, outside_code

PathLike = str | os.PathLike[str]
EnvFunction = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Job:
    folder: Path
    recipe: Recipe
    consent: Consent
    resumes: bool = False
    parent: Parent | None = None
    trainable: type[Trainable] | None = None
    config: Mapping[str, Any] | None = None
    env_function: EnvFunction | None = None
    """These three are the user's own objects, where they are at hand. The recipe only describes them."""
    mirrors: tuple[Any, ...] = ()
    """Loggers, or their kinds."""

    @property
    def is_built_in(self) -> bool:
        """Any other may never call `heartbeat`, so a window should give it a process."""
        return isinstance(self.recipe.trainable, str)

    @property
    def stored_code(self) -> Recipe:
        """The recipe, less the code that is at hand."""
        return replace(self.recipe, env_function=None) if self.env_function else self.recipe

    def outside_code(self) -> list[str]:
        """What it would run that the user has yet to allow."""
        return outside_code(self.stored_code, self.consent)

    def trusted(self) -> "Job":
        return replace(self, consent=replace(self.consent, trust=True))

    def mirrored(self, mirror: Any) -> "Job":
        return replace(self, mirrors=_several(mirror))


def train_job(
    env: str | EnvFunction,
    algo: str = "ppo",
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    *,
    steps: int | None = None,
    threads: int = 1,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Job:
    """`steps` ends the run. It is also the schedules' horizon, unless `settings` has steps of its own."""
    if not isinstance(env, str) and not callable(env):
        raise InputError(f"the environment must be an id or a function that makes one, not {type(env).__name__}")
    env_id, function = (env, None) if isinstance(env, str) else (None, env)
    length = {} if steps is None else {"steps": steps}
    config = make_config(algo, env_id, {**length, **(settings or {})})
    consent = _consent(plugins, trust=True)
    recipe = Recipe(
        trainable=algo,
        config={"env": env_id, "algo": algo, **config.to_dict()},
        stop={TIMESTEPS: config.changed(length).steps},
        keep_checkpoints=config.keep_checkpoints,
        torch_threads=whole_number("threads", threads, 1),
        env_function=name_of(function) if function else None,
        plugins=list(map(str, consent.plugins)),
    )
    folder = _new_folder(out, f"{env_id or 'custom'}_{algo}")
    return Job(folder=folder, recipe=recipe, consent=consent, env_function=function)


def trainable_job(
    trainable: type[Trainable],
    config: Mapping[str, Any] | None = None,
    stop: Mapping[str, float] | None = None,
    out: PathLike | None = None,
    *,
    checkpoint_frequency: int = 0,
    keep_checkpoints: int = 0,
    restore: PathLike | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Job:
    check_trainable(trainable, config)
    config, consent = dict(config or {}), _consent(plugins, trust=True)
    source = None if restore is None else _checkpoint_folder(restore)
    recipe = Recipe(
        trainable=name_of(trainable),
        config=plain(config),
        stop=_criteria(stop),
        checkpoint_frequency=whole_number("checkpoint_frequency", checkpoint_frequency, 0),
        keep_checkpoints=whole_number("keep_checkpoints", keep_checkpoints, 0),
        plugins=list(map(str, consent.plugins)),
        unsaved=[str(key) for key, value in config.items() if not _survives_json({key: value})],
        restore=str(source) if source else None,
    )
    return Job(
        folder=_new_folder(out, trainable.__name__),
        recipe=recipe,
        consent=consent,
        parent=_parent(source) if source else None,
        trainable=trainable,
        config=config,
    )


def resume_job(
    run: PathLike,
    steps: int | None = None,
    *,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    env: EnvFunction | None = None,
) -> Job:
    folder = absolute(run)
    record = read_run_file(folder)
    if record.recipe is None:
        raise InputError(f"{folder} was logged by your own training code, so Rollscope cannot resume it")
    recipe = _going_on(record.recipe, steps, record.step_unit, env)
    return Job(folder=folder, recipe=recipe, consent=_consent(plugins, trust), resumes=True, env_function=env)


def fork_job(
    checkpoint: PathLike,
    out: PathLike | None = None,
    steps: int | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    env: EnvFunction | None = None,
) -> Job:
    """`steps` counts from the parent's beginning, as the curves do."""
    source = _checkpoint_folder(checkpoint)
    record, consent = read_checkpoint_file(source), _consent(plugins, trust)
    recipe = _changed(record.recipe, changes or {})
    if steps is None and "steps" in recipe.changes and recipe.trainable in CONFIGS:
        steps = recipe.config["steps"]
    recipe = _going_on(recipe, steps, record.step_unit, env)
    if recipe.stop.get(STEP_KEYS[record.step_unit], math.inf) <= record.step:
        raise InputError(f"{source} is at step {record.step:,} already: give a larger number of steps in all (--steps)")
    needed = [file for file in recipe.plugins if not consent.covers(file)] + list(map(str, consent.plugins))
    return Job(
        folder=_new_folder(out, f"{source.parent.name}_fork"),
        recipe=replace(recipe, restore=str(source), plugins=needed),
        consent=consent,
        parent=_parent(source),
        env_function=env,
    )


def algorithm_config(recipe: Recipe) -> Config | None:
    """The settings of a run of one of the built-in algorithms."""
    if not isinstance(recipe.trainable, str) or recipe.trainable not in CONFIGS:
        return None
    return saved_config(recipe.trainable, recipe.config)


def check_trainable(trainable: Any, config: Any) -> None:
    if not (isinstance(trainable, type) and issubclass(trainable, Trainable)):
        raise InputError(f"expected a subclass of rollscope.Trainable, not {trainable!r}")
    if trainable.step is Trainable.step:
        raise InputError(f"{trainable.__name__} must define step()")
    if not isinstance(config, Mapping | None):
        raise InputError(f"config must be a dict, not {type(config).__name__}")


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or not value >= least or value % 1:  # type: ignore[operator]
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return math.floor(value)


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def _changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    if before := algorithm_config(recipe):
        after = before.forked(changes)
        config = recipe.config | after.to_dict()
        recipe = replace(recipe, keep_checkpoints=after.keep_checkpoints, config=recipe.config | before.to_dict())
    else:
        config = plain(recipe.config)
        for key, value in changes.items():
            _set_existing(config, key, value)
    return replace(recipe, config=config, changes=[key for key in config if config[key] != recipe.config[key]])


def _set_existing(config: dict[str, Any], key: str, value: Any) -> None:
    """A dotted key reaches into nested dicts."""
    outer, _, inner = key.partition(".")
    if key in config:
        if isinstance(value, str) and not isinstance(config[key], str):
            value = parse_yaml(value)  # as typed after --set
        if not _survives_json(value):
            raise InputError(f"{key} must be made of numbers, text, lists and dicts, not {value!r}")
        config[key] = plain(value)
    elif inner and isinstance(config.get(outer), dict):
        _set_existing(config[outer], inner, value)
    else:
        raise InputError(f"the config has no key {key!r}: it has {', '.join(config) or 'none'}")


def _going_on(recipe: Recipe, steps: int | None, unit: StepUnit | None, env: EnvFunction | None) -> Recipe:
    """A stored recipe, checked to be enough to go on from, with its new end."""
    if env is not None and not (recipe.env_function and callable(env)):
        raise InputError("env= takes a function, for a run whose environment was made by one")
    if not env and recipe.env_function and recipe.env_function.is_local:
        raise InputError(f"the environment came from {recipe.env_function}: hand it over again in Python, as env=")
    if isinstance(recipe.trainable, CodeName) and (recipe.unsaved or recipe.trainable.is_local):
        lost = f"the config's {', '.join(recipe.unsaved)}" if recipe.unsaved else f"the class {recipe.trainable}"
        raise InputError(f"{lost} could not be saved with the run: go on with rollscope.run(..., restore=CHECKPOINT)")
    if steps is None:
        return recipe
    return replace(recipe, stop={STEP_KEYS[unit or StepUnit.ITERATION]: whole_number("steps", steps, 1)})


def _criteria(stop: Any) -> dict[str, float]:
    if not isinstance(stop, Mapping | None) or not all(isinstance(limit, Real) for limit in (stop or {}).values()):
        raise InputError(f'stop must map result keys to numbers, like {{"training_iteration": 10}}, not {stop!r}')
    return plain(stop or {})


def _survives_json(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and _survives_json(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_survives_json, value))
    return isinstance(value, str | Real | None)


def _checkpoint_folder(path: PathLike) -> Path:
    """A file in a checkpoint stands for the checkpoint."""
    given = absolute(path)
    return given.parent if given.is_file() else given


def _parent(checkpoint: Path) -> Parent:
    record = read_checkpoint_file(checkpoint)
    return Parent(record.run_id, record.step)


def _new_folder(out: PathLike | None, label: str) -> Path:
    if out is not None:
        check_new_folder(absolute(out))
        return absolute(out)
    name = "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in label)[:80]
    stem = f"{name}_{time.strftime('%Y%m%d-%H%M%S')}"
    candidates = (data_folder("runs") / (f"{stem}_{number}" if number > 1 else stem) for number in count(1))
    folder = next(each for each in candidates if not each.exists() and each not in _promised)
    _promised.add(folder)
    return folder


_promised: set[Path] = set()
"""Default folders that were handed out. A job makes its folder only once it is set up, seconds later."""


def _consent(plugins: Any, trust: bool) -> Consent:
    return Consent(tuple(map(absolute, _several(plugins))), trust)


def _several(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)

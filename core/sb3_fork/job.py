"""The job that forks a zip."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..formats.rollscope.recipe import SB3_FORK, Recipe
from ..policies.sb3.state import ModelState
from ..remote.fetching import fetch
from ..runs.fork_names import folder_label
from ..training.checkpoints.holds import CheckpointHold
from ..training.code_names import name_of
from ..training.jobs.folders import PathLike, new_folder
from ..training.jobs.job import Job, too_few_steps
from ..training.jobs.recipes import EnvFunction, continued_recipe, whole_number
from ..training.jobs.trust import Consent
from ..training.results import TIMESTEPS
from .origin import Sb3Origin


def is_model(file: Path) -> bool:
    return ModelState.find(file) is not None


def sb3_fork_job(
    origin: Sb3Origin | Path,
    out: PathLike | None,
    steps: int | None,
    changes: Mapping[str, Any],
    consent: Consent,
    env: str | EnvFunction | None = None,
    starts_over: bool = False,
) -> Job:
    """`steps` counts from the parent's beginning, as the curves do."""
    origin = Sb3Origin.read(origin) if isinstance(origin, Path) else origin
    origin = origin.started_over() if starts_over else origin
    file, changes = origin.model.file, dict(changes)
    steps = origin.end if steps is None else whole_number("steps", steps, 1)
    if steps <= origin.step:
        raise too_few_steps(file, origin.step)
    if isinstance(env, str):
        changes["env"], env = env, None
    elif env is not None and not callable(env):
        raise InputError(f"the environment must be an id or a function that makes one, not {type(env).__name__}")
    inherited = origin.record.recipe if origin.record else Recipe(trainable=SB3_FORK, config={})
    function = name_of(env) if env else None if changes.get("env") else origin.env_function
    plan = origin.plan(changes, steps, has_function=function is not None)
    if buffer := plan.config.get("replay_buffer"):
        fetch(Path(buffer))
    recipe = replace(
        inherited,
        config=plan.config,
        stop={TIMESTEPS: steps},
        keep_checkpoints=plan.config["keep_checkpoints"],
        env_function=function,
        plugins=consent.plugins_for(inherited.plugins),
        restore=str(file.parent if origin.record else file),
        changes=plan.changes,
    )
    return Job(
        folder=new_folder(out, folder_label(recipe.fork_name(origin.parent))),
        recipe=continued_recipe(recipe, None, None, env),
        consent=consent,
        parent=origin.parent,
        env_function=env,
        hold=CheckpointHold(file.parent),
        warnings=tuple(plan.warnings),
    )

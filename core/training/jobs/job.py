"""What to run and where: a new run, a resume or a fork. Making a job makes no folder.

It imports torch and runs plugins only to check the settings of an algorithm from outside, or to see what kind of task
a new run's environment is.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...base.errors import InputError
from ...base.files import write_text_whole
from ...base.home import cache_folder
from ...base.plugins import loaded_plugins
from ...formats.rollscope.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ...formats.rollscope.documents import plain
from ...formats.rollscope.layout import CHECKPOINT_FILE, RUN_FILE, sb3_model_name
from ...formats.rollscope.recipe import SB3_FORK, CodeName, Recipe
from ...formats.rollscope.run_file import read_run_file
from ...recording.provenance import Invocation, take_provenance
from ...remote.address import refuse_mirror
from ...remote.fetching import fetch
from ...remote.opening import address_in, local_checkpoint
from ...runs import Checkpoint, Parent, Status
from ...runs.fork_names import folder_label
from ...runs.provenance import Provenance
from ..algorithms.registry import is_algorithm, select_algorithm
from ..checkpoints.holds import CheckpointHold
from ..checkpoints.replay_files import fetch_buffer, fork_warnings
from ..checkpoints.store import newest_checkpoint
from ..code_names import name_of
from ..config.presets import make_config
from ..config.task_kinds import find_kind
from ..progress_file import read_progress
from ..registry import own_module
from ..results import STEP_KEYS, TIMESTEPS, meets
from ..trainable import Trainable
from .folders import PathLike, absolute, new_folder
from .recipes import (
    EnvFunction,
    algorithm_config,
    changed,
    continued_recipe,
    stop_criteria,
    survives_json,
    whole_number,
)
from .trust import Consent, load_algorithm, outside_code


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
    """These three are the user's own objects, where this process has them. The recipe only describes them."""
    mirrors: tuple[Any, ...] = ()
    """Loggers, or their kinds."""
    hold: CheckpointHold | None = field(default=None, compare=False, repr=False)
    """On the checkpoint that it begins from, for as long as it waits."""
    warnings: tuple[str, ...] = ()
    """What the user is told before it starts."""
    invocation: Invocation = field(default_factory=Invocation.current, compare=False, repr=False)
    token: str = field(default_factory=lambda: uuid4().hex, compare=False, repr=False)

    @property
    def stored_code(self) -> Recipe:
        """The recipe, without the code that this process already has."""
        return replace(self.recipe, env_function=None) if self.env_function else self.recipe

    def outside_code(self) -> list[str]:
        """What it would run that the user has yet to allow."""
        return outside_code(self.stored_code, self.consent)

    def provenance(self) -> Provenance:
        """Only code that has been loaded counts: a recipe may be someone else's, and name any folder."""
        names = self.recipe.trainable, self.recipe.env_function
        modules = [name.module for name in names if isinstance(name, CodeName)]
        modules.append(str(self.recipe.config.get("env")).partition(":")[0])
        files = [getattr(sys.modules.get(module), "__file__", None) for module in modules]
        return take_provenance(self.invocation, [*filter(None, files), *map(str, loaded_plugins())])

    def trusted(self) -> "Job":
        return replace(self, consent=replace(self.consent, trust=True))

    def continued(self) -> "Job":
        """The same job again after an interruption: it goes on from whatever its folder holds by now."""
        folder = self.present_folder()
        return replace(self, folder=folder, resumes=(folder / RUN_FILE).exists())

    def present_folder(self) -> Path:
        """Where its run is by now, if the user has renamed that. It reads the disk."""
        try:
            return Path(json.loads(self._move_file.read_bytes()))
        except OSError:
            return self.folder

    def note_move(self, folder: Path) -> None:
        """Through a file, since the job may have been started by another process."""
        if folder != self.present_folder():
            with suppress(OSError):
                write_text_whole(self._move_file, json.dumps(str(folder)))

    @property
    def _move_file(self) -> Path:
        return cache_folder() / "workers" / f"{self.token}.moved"

    def mirrored(self, mirror: object) -> "Job":
        return replace(self, mirrors=_several(mirror))


def train_job(
    env: str | EnvFunction,
    algo: str = "ppo",
    settings: Mapping[str, object] | None = None,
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
    consent = _consent(plugins, trust=True)
    select_algorithm(algo, consent.plugins)
    kind = find_kind(env, algo, settings or {}, consent.plugins)
    recipe = replace(
        train_recipe(env_id, algo, settings or {}, consent.plugins, steps, threads, kind),
        env_function=name_of(function) if function else None,
    )
    folder = new_folder(out, f"{(env_id or 'custom').rpartition('/')[2]}_{algo}")
    return Job(folder=folder, recipe=recipe, consent=consent, env_function=function)


def train_recipe(
    env_id: str | None,
    algo: str,
    settings: Mapping[str, object],
    plugins: Iterable[PathLike],
    steps: int | None = None,
    threads: int = 1,
    kind: str | None = None,
) -> Recipe:
    length = {} if steps is None else {"steps": steps}
    files = select_algorithm(algo, plugins)
    config = make_config(algo, env_id, {**length, **settings}, kind)
    return Recipe(
        trainable=algo,
        config={"env": env_id, "algo": algo, **config.to_dict()},
        stop={TIMESTEPS: config.changed(length).steps},
        keep_checkpoints=config.keep_checkpoints,
        torch_threads=whole_number("threads", threads, 1),
        plugins=files,
    )


def trainable_job(
    trainable: type[Trainable],
    config: Mapping[str, object] | None = None,
    stop: Mapping[str, float] | None = None,
    out: PathLike | None = None,
    *,
    checkpoint_frequency: int = 0,
    keep_checkpoints: int = 0,
    restore: Checkpoint | PathLike | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Job:
    check_trainable(trainable, config)
    config, consent = dict(config or {}), _consent(plugins, trust=True)
    source = None if restore is None else _checkpoint_folder(restore)
    hold = CheckpointHold(source) if source else None
    recipe = Recipe(
        trainable=name_of(trainable),
        config=plain(config),
        stop=stop_criteria(stop),
        checkpoint_frequency=whole_number("checkpoint_frequency", checkpoint_frequency, 0),
        keep_checkpoints=whole_number("keep_checkpoints", keep_checkpoints, 0),
        plugins=list(map(str, consent.plugins)),
        unsaved=[str(key) for key, value in config.items() if not survives_json({key: value})],
        restore=str(source) if source else None,
    )
    return Job(
        folder=new_folder(out, trainable.__name__),
        recipe=recipe,
        consent=consent,
        parent=_parent(source) if source else None,
        trainable=trainable,
        config=config,
        hold=hold,
    )


def resume_job(
    run: PathLike,
    steps: int | None = None,
    *,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    env: EnvFunction | None = None,
) -> Job:
    folder = address.local if (address := address_in(run)) else absolute(run)
    refuse_mirror(folder, "resume it there, or fork one of its checkpoints to go on here")
    record = read_run_file(folder)
    if record.recipe is None:
        raise InputError(f"{folder} was logged by your own training code, so Rollscope cannot resume it")
    recipe = continued_recipe(record.recipe, steps, record.step_unit, env)
    if newest := newest_checkpoint(folder):
        reached = read_checkpoint_file(newest).step
        if steps is not None and steps < reached and recipe.stop != record.recipe.stop:
            raise too_few_steps(folder, reached)
        end = read_progress(folder) if record.status is Status.FINISHED else None
        if end and steps is not None and reached < end.step and steps < end.step:
            raise InputError(
                f"{folder} finished at step {end.step:,}, and a resume to step {steps:,} would supersede its end: "
                f"fork {newest.name} instead, or give at least {end.step:,} steps"
            )
    elif record.status is Status.FINISHED:
        raise InputError(f"{folder} has no checkpoint left to go on from")
    return Job(folder=folder, recipe=recipe, consent=_consent(plugins, trust), resumes=True, env_function=env)


def fork_job(
    checkpoint: Checkpoint | PathLike,
    out: PathLike | None = None,
    steps: int | None = None,
    changes: Mapping[str, object] | None = None,
    *,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    env: str | EnvFunction | None = None,
    starts_over: bool = False,
) -> Job:
    """`steps` counts from the parent's beginning, as the curves do. Only a zip takes an id as `env`, or starts over."""
    if not isinstance(checkpoint, Checkpoint):
        checkpoint = local_checkpoint(checkpoint)
    fetch(checkpoint)
    if model := _sb3_model(checkpoint):
        job: Job = own_module(SB3_FORK, "job").sb3_fork_job(
            model, out, steps, changes or {}, _consent(plugins, trust), env, starts_over
        )
        return job
    if isinstance(env, str):
        raise InputError("env= takes a function: only a fork of a Stable-Baselines3 zip takes an id (--env)")
    source = _checkpoint_folder(checkpoint)
    fetch_buffer(fetch(source))
    hold = CheckpointHold(source)
    record, consent = read_checkpoint_file(source), _consent(plugins, trust)
    load_algorithm(record.recipe, consent)
    recipe = changed(replace(record.recipe, stop=present_end(source, record)), changes or {})
    if steps is None and "steps" in recipe.changes and is_algorithm(recipe.trainable):
        steps = recipe.config["steps"]
    recipe = continued_recipe(recipe, steps, record.step_unit, env)
    if meets(record.result | {STEP_KEYS[record.step_unit]: record.step}, recipe.stop):
        raise too_few_steps(source, record.step)
    same_function = len({each.env_function and each.env_function.name for each in (recipe, record.recipe)}) == 1
    configs = algorithm_config(record.recipe), algorithm_config(recipe)
    parent = _parent(source)
    return Job(
        folder=new_folder(out, folder_label(recipe.fork_name(parent))),
        recipe=replace(recipe, restore=str(source), plugins=consent.plugins_for(recipe.plugins)),
        consent=consent,
        parent=parent,
        env_function=env,
        hold=hold,
        warnings=tuple(fork_warnings(source, *configs)) if same_function else (),
    )


def check_trainable(trainable: object, config: object) -> None:
    if not (isinstance(trainable, type) and issubclass(trainable, Trainable)):
        raise InputError(f"expected a subclass of rollscope.Trainable, not {trainable!r}")
    if trainable.step is Trainable.step:
        raise InputError(f"{trainable.__name__} must define step()")
    if not isinstance(config, Mapping | None):
        raise InputError(f"config must be a dict, not {type(config).__name__}")


def plugin_files(plugins: PathLike | Iterable[PathLike]) -> tuple[Path, ...]:
    return tuple(map(absolute, _several(plugins)))


def present_end(checkpoint: Path, record: CheckpointRecord) -> dict[str, float]:
    """The run may have been resumed to more steps since it saved this checkpoint."""
    with suppress(InputError):
        run = read_run_file(checkpoint.parent)
        if run.id == record.run_id and run.recipe:
            return run.recipe.stop
    return record.recipe.stop


def too_few_steps(folder: Path, reached: int) -> InputError:
    return InputError(f"{folder} is at step {reached:,} already: give a larger number of steps in all (--steps)")


def _sb3_model(checkpoint: Checkpoint | PathLike) -> Path | None:
    """The zip that it is, or that it holds as a checkpoint of such a fork."""
    given = absolute(checkpoint.file if isinstance(checkpoint, Checkpoint) else checkpoint)
    folder = given.parent if given.is_file() else given
    if (folder / CHECKPOINT_FILE).is_file():
        record = read_checkpoint_file(folder)
        return folder / sb3_model_name(record.step) if record.recipe.trainable == SB3_FORK else None
    return given if given.is_file() and own_module(SB3_FORK, "job").is_model(given) else None


def _checkpoint_folder(checkpoint: Checkpoint | PathLike) -> Path:
    """A file in a checkpoint stands for the checkpoint."""
    given = absolute(checkpoint.file if isinstance(checkpoint, Checkpoint) else checkpoint)
    if (given / RUN_FILE).exists():
        raise InputError(f"{given} is a run, not a checkpoint: name one of its checkpoint_… folders")
    if given.is_file() and not (given.parent / CHECKPOINT_FILE).exists():
        raise InputError(
            f"{given} is no checkpoint of Rollscope, and no whole model of Stable-Baselines3. "
            "Another trainer's forks by your own command: open its run in the window, and fork the checkpoint there"
        )
    return given.parent if given.is_file() else given


def _parent(checkpoint: Path) -> Parent:
    record = read_checkpoint_file(checkpoint)
    return Parent(record.run_id, record.step)


def _consent(plugins: Any, trust: bool) -> Consent:
    return Consent(plugin_files(plugins), trust)


def _several(given: object) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)

"""Which sweep a folder is to run, and whether it may. Nothing is written."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ...base.errors import InputError
from ...base.plugins import load_plugin
from ...formats.rollscope.layout import SWEEP_FILE
from ...formats.rollscope.recipe import Recipe
from ...formats.rollscope.writer_file import has_writer
from ...recording.run_folder import check_new_folder
from ..algorithms.registry import saved_config, select_algorithm
from ..config.algorithm_config import WHEN_NOT_STORED, AlgorithmConfig
from ..config.presets import make_config
from ..config.settings import as_typed
from ..jobs.folders import PathLike, absolute, default_folder
from ..jobs.job import Job, train_recipe
from ..jobs.trust import Consent, outside_code
from .plan import PlannedTrial, SweepPlan
from .sweep_file import State, SweepRecord, read_sweep_file


def folder_for(plan: SweepPlan, out: PathLike | None) -> Path:
    return default_folder(f"{plan.env.rpartition('/')[2]}_{plan.algo}_sweep") if out is None else absolute(out)


def placed_in(folder: Path, record: SweepRecord, given: Collection[str] | None = None) -> SweepRecord:
    """Where the folder holds the same sweep, or a part of it, that is continued.

    `given` are the settings that the user named. By default all count as named, as in a form that shows them all.
    """
    if not (folder / SWEEP_FILE).exists():
        check_new_folder(folder)
        return record
    earlier = read_sweep_file(folder)
    is_same_task = (earlier.plan.env, earlier.plan.algo) == (record.plan.env, record.plan.algo)
    stored = saved_config(record.plan.algo, earlier.plan.settings).to_dict() if is_same_task else {}
    # A sweep that was stored before a default changed goes on with what its trials had.
    former = make_config(record.plan.algo).to_dict() | WHEN_NOT_STORED if given is not None else {}
    kept = {name: value for name, value in former.items() if name not in (given or ()) and stored.get(name) == value}
    plan = replace(record.plan, settings=record.plan.settings | kept)
    if not plan.extends(replace(earlier.plan, settings=stored)):
        names = [name for name, value in plan.settings.items() if is_same_task and stored[name] != value]
        theirs = ", ".join(f"{name}={as_typed(stored[name])}" for name in names)
        hint = f"continue it with {theirs}, or choose" if theirs else "choose"
        raise InputError(f"{folder} holds a sweep with other settings: {hint} another folder")
    return replace(record, plan=plan, endings=earlier.endings, spared=earlier.spared)


def retrying(record: SweepRecord, names: Collection[str] | None = None) -> SweepRecord:
    """Puts trials back in the queue: by default, all that failed or were stopped by hand."""
    below_median = [name for name, ending in record.endings.items() if ending.state is State.BELOW_MEDIAN]
    names = record.endings.keys() - below_median if names is None else names
    kept = {name: ending for name, ending in record.endings.items() if name not in names}
    return replace(record, endings=kept, spared=[*record.spared, *(name for name in below_median if name in names)])


def needs_consent(plan: SweepPlan, consent: Consent) -> list[str]:
    """A sweep file may come from anyone. This is the outside code that it names and the user has not allowed."""
    configs = (plan.settings_for(trial) | {"env": plan.env} for trial in plan.one_per_setting())
    recipes = (Recipe(trainable=plan.algo, config=config, plugins=plan.plugins) for config in configs)
    return list(dict.fromkeys(need for recipe in recipes for need in outside_code(recipe, consent)))


def with_plugins(record: SweepRecord, consent: Consent) -> SweepRecord:
    return replace(record, plan=replace(record.plan, plugins=consent.plugins_for(record.plan.plugins)))


def job_for(folder: Path, plan: SweepPlan, trial: PlannedTrial) -> Job:
    consent = Consent(tuple(map(Path, plan.plugins)), trust=True)
    select_algorithm(plan.algo, plan.plugins)
    recipe = train_recipe(plan.env, plan.algo, _config_of(plan, trial).to_dict(), plan.plugins)
    return Job(folder=folder / trial.name, recipe=recipe, consent=consent).continued()


def _config_of(plan: SweepPlan, trial: PlannedTrial) -> AlgorithmConfig:
    """A setting that is newer than the sweep comes from no preset."""
    return saved_config(plan.algo, plan.settings).changed(plan.settings_for(trial))


def check_can_start(folder: Path, plan: SweepPlan) -> None:
    """Refuses what would fail every trial, such as an unknown environment. It runs the plugins."""
    from ...envs.making import check_env_id

    if has_writer(folder):
        raise InputError(f"another program is running the sweep in {folder}: stop it first")
    for plugin in plan.plugins:
        load_plugin(plugin)
    select_algorithm(plan.algo, plan.plugins)
    check_env_id(plan.env)
    from ..algorithms.policies import describe_network

    refusals = []
    for trial in plan.one_per_setting():
        try:
            describe_network(plan.env, _config_of(plan, trial))
        except InputError as error:
            refusals.append(error)
        except Exception:  # a crash in the user's code, which the trial will show with its traceback
            return
        else:
            return
    raise refusals[0]

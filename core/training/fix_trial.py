"""Trying a finding's remedy: two forks from before the trouble, of which only one has it."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..analysis.diagnosis.findings import Fault, Finding
from ..analysis.diagnosis.fix_result import FixResult, judge_fix
from ..base.errors import InputError
from ..episodes.alignment import place
from ..formats.rollscope.recipe import SB3_FORK, Recipe
from ..formats.rollscope.run_file import read_run_file
from ..runs import Checkpoint, Parent, Run
from ..runs.fork_names import folder_label
from .execution.foreground import run_in_foreground
from .jobs.folders import PathLike, absolute, new_folder
from .jobs.job import Job, fork_job, plugin_files
from .jobs.recipes import EnvFunction, algorithm_config, continued_recipe
from .jobs.trust import Consent, load_algorithm
from .python_api import run_in
from .reporter import RunFailedError

_GRADUAL = Fault.Q_DIVERGED, Fault.ENTROPY_COLLAPSE, Fault.DORMANT_UNITS
"""By the step at which these show, they have been building up for long."""


class FixTrial(NamedTuple):
    fix: Job
    control: Job
    origin: str
    """Where both begin, in words."""


def can_try(finding: Finding) -> bool:
    """Whether its remedy is one of settings, for a run that Rollscope or Stable-Baselines3 can train on."""
    run = finding.run
    return bool(finding.changes) and (bool(_forkable(run)) or ("rollscope" in run.formats and "steps" in run.hparams))


def plan_fix(
    finding: Finding,
    out: PathLike | None = None,
    steps: int | None = None,
    *,
    env: str | EnvFunction | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
) -> FixTrial:
    """See `try_fix`. It reads the disk, and writes nothing."""
    run, consent = finding.run, Consent(plugin_files(plugins), trust)
    if not finding.changes:
        raise InputError(f"the remedy changes no setting that {run.name} recorded: {finding.remedy}")
    folders = [None if out is None else absolute(out) / name for name in ("fix", "control")]
    variants = list(zip(folders, (finding.changes, {}), strict=True))
    marks = [mark for mark in place(run, _forkable(run), finding.step_unit) if mark.aligned and mark.step is not None]
    marks.sort(key=lambda mark: mark.step or 0)
    # A checkpoint already holds the update that is logged at its step.
    latest = (finding.step or 0) / (2 if finding.name in _GRADUAL else 1)
    before = [mark for mark in marks if (mark.step or 0) < latest]
    recipe = read_run_file(run.path).recipe if "rollscope" in run.formats else None
    if recipe:
        load_algorithm(recipe, consent)
    if recipe and ((reshapes := _reshapes(recipe, finding.changes)) or not before):
        start = run.parent.step or 0 if run.parent and recipe.restore and not reshapes else 0
        if isinstance(env, str):
            raise InputError(f"{run.name} names its own environment: env= takes only the function that made it")
        if not start and recipe.trainable != SB3_FORK:
            recipe = replace(recipe, restore=None)
        recipe = continued_recipe(recipe, steps, finding.step_unit, env)
        fix, control = (_again(recipe, Parent(run.id, start), *each, consent, env) for each in variants)
        why = "the weights cannot follow the remedy" if reshapes else "no checkpoint comes before the trouble"
        return FixTrial(fix, control, f"step {start:,}, as the run did, since {why}")
    if not marks:
        raise InputError(f"{run.name} has no checkpoint of Rollscope or Stable-Baselines3 to fork from")
    mark = before[-1] if before else marks[0]
    fix, control = (
        fork_job(mark.item, folder, steps, changes, plugins=plugins, trust=trust, env=env, starts_over=not before)
        for folder, changes in variants
    )
    parent = Parent(run.id, mark.item.step if before else 0)  # a zip that lies alone does not know its run
    fix, control = (replace(job, parent=job.parent or parent) for job in (fix, control))
    if not before:
        return FixTrial(fix, control, "step 0 with new weights, since no checkpoint comes before the trouble")
    return FixTrial(fix, control, f"step {mark.step:,.0f}, a checkpoint from before the trouble")


def try_fix(
    finding: Finding,
    out: PathLike | None = None,
    steps: int | None = None,
    *,
    env: str | EnvFunction | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
) -> FixResult:
    """Forks a run from before its trouble, with the remedy and without, trains both, and says whether it helped.

    It works for Rollscope's runs and Stable-Baselines3's. If no checkpoint is early enough, both start over.

    :param finding: One from `diagnose` that has `changes`.
    :param out: The two runs go into its new folders `fix` and `control`. By default, into Rollscope's data folder.
    :param steps: Environment steps in all, the parent's included. By default, as many as the parent was given.
    :param env: As for `fork`.
    :param plugins: As for `fork`.
    :param trust: As for `fork`. A Stable-Baselines3 zip needs it.
    :raises InputError: If the remedy is not one of settings, or the run cannot be forked.
    """
    trial = plan_fix(finding, out, steps, env=env, plugins=plugins, trust=trust)
    for warning in trial.fix.warnings:
        warnings.warn(warning, stacklevel=2)
    for job in trial.fix, trial.control:
        with suppress(RunFailedError):  # that is a result too
            run_in_foreground(job)
    return judge_fix(finding, run_in(trial.fix.present_folder()), run_in(trial.control.present_folder()))


def _forkable(run: Run) -> list[Checkpoint]:
    return [each for each in run.checkpoints if each.trainable or each.library == "sb3"]


def _reshapes(recipe: Recipe, changes: Mapping[str, object]) -> bool:
    try:
        if config := algorithm_config(recipe):
            config.forked(changes)
    except InputError:
        return True
    return False


def _again(
    recipe: Recipe,
    parent: Parent,
    out: PathLike | None,
    changes: Mapping[str, object],
    consent: Consent,
    env: EnvFunction | None,
) -> Job:
    plugins = consent.plugins_for(recipe.plugins)
    recipe = replace(recipe, config={**recipe.config, **changes}, changes=list(changes), plugins=plugins)
    folder = new_folder(out, folder_label(recipe.fork_name(parent)))
    return Job(folder=folder, recipe=recipe, consent=consent, parent=parent, env_function=env)

"""Finds the loader for a checkpoint, among those of plugins and Rollscope's own."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..base.errors import InputError, UnreadableError, cause_of, describe
from ..base.plugins import ExtensionPoint
from ..formats.checkpoints.opening import open_weights
from ..formats.rollscope import layout
from ..ingest.loading import load
from ..remote.fetching import fetch
from ..runs import Checkpoint, Run, Video
from ..runs.meanings import stacks_of
from ..runs.signals import EpisodeSignals
from ..runs.stacks import TRL
from ..training.jobs.trust import Consent
from .checkpoint_run import MOST_FOLDERS
from .loader import PolicyLoader
from .own.loader import OwnLoader
from .policy_file import NO_POLICY_FILE, named_loader, remembered_loader
from .saved_policy import SavedPolicy
from .sb3.loader import Sb3Loader
from .state_dicts.cleanrl import CleanRlLoader
from .state_dicts.mlp import MlpLoader
from .state_dicts.rllib import RllibLoader
from .state_dicts.rsl_rl import RslRlLoader
from .state_dicts.skrl import SkrlLoader

BUILT_IN: tuple[PolicyLoader, ...] = (
    OwnLoader(),
    Sb3Loader(),
    CleanRlLoader(),
    RllibLoader(),
    RslRlLoader(),
    SkrlLoader(),
    MlpLoader(),
)
NO_LOADER = "A policy file (--policy) or a plugin with a rollscope.PolicyLoader (--plugin) makes other kinds playable"

_PLUGINS: ExtensionPoint[PolicyLoader] = ExtensionPoint("rollscope.policy_loaders", PolicyLoader)
_last_found: list[PolicyLoader] = []
"""For the GUI thread, which must not search."""


class PluginLoaders(NamedTuple):
    """What the plugins add.

    :param origins: For each loader in order of precedence, the words that name it in a message.
    :param failures: A line for each that cannot be used.
    """

    origins: dict[PolicyLoader, str]
    failures: list[str]


def plugin_loaders() -> PluginLoaders:
    """Those of installed packages, and of the files loaded so far. It imports, so it is for a worker."""
    found = _PLUGINS.find()
    origins, failures = {}, [failure.message for failure in found.failures]
    for each in found.classes:
        try:
            loader = each.cls()
            loader.matches(Path())  # so that bad patterns fail here, and not on the GUI thread
            origins[loader] = f"{each.cls.__name__} of {each.origin}"
        except Exception as error:
            failures.append(f"{each.cls.__name__} of {each.origin} failed: {describe(error)}")
    _last_found[:] = origins
    return PluginLoaders(origins, failures)


def saved_policy(
    checkpoint: Path,
    run: Run | None = None,
    plugins: Iterable[Path] = (),
    env: str | None = None,
    policy_file: str | None = None,
) -> SavedPolicy:
    """What the first loader that recognises the checkpoint knows of it. Nothing that the checkpoint holds is run.

    :param checkpoint: A file or folder.
    :param run: The one that it is shown under, where that is known.
    :param plugins: Files that the user allows it to run. Their loaders count only once they are loaded.
    :param env: An environment that the user names.
    :param policy_file: The path of one that the user names, or `NO_POLICY_FILE`. Else a remembered one counts.
    """
    if checkpoint.name in (layout.MODEL_FILE, layout.CHECKPOINT_FILE) and OwnLoader().recognizes(checkpoint.parent):
        checkpoint = checkpoint.parent
    if (checkpoint / layout.RUN_FILE).is_file():
        raise InputError(f"{checkpoint} is a run: give one of its checkpoint folders")
    if not checkpoint.exists():
        raise InputError(f"{checkpoint} is no longer there")
    fetch(checkpoint)
    if policy_file is None:
        users_own = remembered_loader(checkpoint)
    else:
        users_own = None if policy_file == NO_POLICY_FILE else named_loader(policy_file)
    if users_own:
        policy = replace(users_own.survey(checkpoint, run, env), policy_file=users_own.file)
    else:
        policy = _surveyed(checkpoint, run, env)
    policy = replace(policy, run_id=run.id if run else policy.run_id, consent=Consent(tuple(plugins)))
    return policy.in_env(env, typed=True)


def playable_checkpoints(run: Run) -> list[Checkpoint]:
    """Those that some loader offers to play, or failing that all with weights, of which only the contents can tell.

    Plugins count as of the last call of `plugin_loaders`.

    :param run: Any run. Its files are not looked at.
    """
    loaders = *_last_found, *BUILT_IN
    offered = [each for each in run.checkpoints if any(loader.offers(run, each) for loader in loaders)]
    if offered or (run.checkpoints and TRL in stacks_of(run)):  # a language model has no environment to play in
        return offered
    return [each for each in run.checkpoints if each.parameters and each.trainable is None]


def checkpoint_behind(run: Run, video: Video, signals: EpisodeSignals) -> Checkpoint | None:
    """The checkpoint that played an episode, or that was saved at its step.

    :param run: The episode's run.
    :param video: The episode.
    :param signals: Its signals, which may name the checkpoint.
    """
    if video.superseded:  # the checkpoint at its step is from a later attempt
        return None
    playable, named = playable_checkpoints(run), signals.details.get("checkpoint")
    moment = video.step, video.step_unit
    at_its_step = [each for each in playable if (each.step, each.step_unit) == moment]
    if video.step is None:
        at_its_step = [each for each in at_its_step if video.env_step is not None and str(each.file) == named]
    return next((each for each in at_its_step if str(each.file) == named), next(iter(at_its_step), None))


def _surveyed(checkpoint: Path, run: Run | None, env: str | None) -> SavedPolicy:
    origins, failures = plugin_loaders()
    for loader, origin in origins.items():
        is_recognized = False
        try:
            if is_recognized := loader.matches(checkpoint) and loader.recognizes(checkpoint):
                return replace(loader.survey(checkpoint, run, env), plugin_failures=tuple(failures))
        except Exception as error:
            if is_recognized:
                raise InputError(f"{checkpoint} cannot be played by {origin}: {describe(error)}") from error
            failures.append(f"{origin} failed on {checkpoint.name}: {cause_of(error, checkpoint)}")
    for loader in BUILT_IN:
        if loader.recognizes(checkpoint):
            return replace(loader.survey(checkpoint, run, env), plugin_failures=tuple(failures))
    if listed := _checkpoints_of_run(checkpoint):
        raise InputError(f"{checkpoint} is a run: give one of its checkpoints, such as {listed[-1].file}")
    kinds = ", ".join(loader.title for loader in BUILT_IN[:-1]) + f" or {BUILT_IN[-1].title}"
    asked = ", ".join(type(loader).__name__ for loader in origins)
    cause = f"it is no whole checkpoint of {kinds}" + (f", nor one for {asked}" if asked else "")
    try:
        open_weights(checkpoint)
    except UnreadableError as error:
        cause += f" ({cause_of(error, checkpoint)})"
    raise InputError(f"{checkpoint} cannot be played: {'; '.join([cause, *failures])}. {NO_LOADER}")


def _checkpoints_of_run(folder: Path) -> list[Checkpoint]:
    if not folder.is_dir() or next(islice(os.walk(folder), MOST_FOLDERS, None), None):
        return []
    runs = load(folder)
    listed = runs[0].checkpoints if len(runs) == 1 and runs[0].series else ()
    return [each for each in listed if each.file != folder]

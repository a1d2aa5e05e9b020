"""Loads a saved policy and gives it a task: here, or in a child process where loading runs its pickles."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ..base.errors import InputError, describe
from ..base.plugins import failure_text, file_of
from ..base.progress import CancelledError, Progress
from ..training.execution.child_process import call_in_child
from ..training.jobs.trust import load_code
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from .agent import Agent

T = TypeVar("T")
Task = Callable[["Agent", Progress], T]
"""It and its result must pickle."""


def perform(policy: SavedPolicy, task: Task[T], progress: Progress) -> T:
    """Gives the result of `task` for the agent of `policy`. `progress` hears its reports and cancels it."""
    policy.check_can_run()
    if not policy.loader.runs_code:
        return _perform_here(policy, task, progress)
    refusal = f"{policy.checkpoint} cannot be loaded or played by this Python"
    return call_in_child("The rollout's process", partial(_perform_here, policy, task), progress, refusal)


def _perform_here(policy: SavedPolicy, task: Task[T], progress: Progress) -> T:
    plugins = load_code(policy.code, policy.consent)
    try:
        return task(policy.agent(plugins), progress)
    except (InputError, OSError, CancelledError):
        raise
    except Exception as error:  # as a rule, from the user's environment or model
        raise InputError(_failure(policy, error)) from error


def _failure(policy: SavedPolicy, error: Exception) -> str:
    """Names the user's policy file or plugin, with the line where the error came through it."""
    playing, kind = f"playing {policy.checkpoint}", type(policy.loader)
    if file := policy.policy_file:
        return failure_text(f"{playing} with the policy file {file}", error, file)
    if not kind.__module__.startswith(f"{__package__}."):
        return failure_text(f"{playing} with {policy.loader} of the plugin {file_of(kind)}", error, file_of(kind))
    return f"{playing} failed: {describe(error)}"

"""Loads a saved policy and gives it a task: here, or in a process of its own where loading runs its pickles."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeVar

from ..base.crashes import new_crash_file, record_crashes, take_crash
from ..base.errors import InputError, describe
from ..base.progress import CancelledError, Progress
from ..training.execution.processes import module_command
from ..training.execution.watchdog import Watchdog
from ..training.jobs.trust import load_code
from .saved_policy import SavedPolicy

if TYPE_CHECKING:
    from .agent import Agent

T = TypeVar("T")
Task = Callable[["Agent", Progress], T]
"""It and its result must pickle."""

POLL_S = 0.05
_ORDER, _ANSWER, _PROGRESS, _OUTPUT = "order", "answer", "progress", "output"


def perform(policy: SavedPolicy, task: Task[T], progress: Progress) -> T:
    policy.check_allowed(policy.departures)
    if (needs := policy.outside_code()) and (policy.sb3 or (policy.wrappers and not policy.wrappers_are_typed)):
        raise InputError(f"playing {policy.checkpoint.name} runs {'; '.join(needs)}. Allow that with --trust")
    if policy.sb3 is None:
        return _perform_here(policy, task, progress)
    with TemporaryDirectory(prefix="rollscope-", ignore_cleanup_errors=True) as folder:
        return _perform_apart(policy, task, progress, Path(folder))


def _perform_here(policy: SavedPolicy, task: Task[T], progress: Progress) -> T:
    plugins = load_code(policy.code, policy.consent)
    agent_class: type[Agent]
    if policy.sb3:
        from .sb3.agent import Sb3Agent as agent_class
    else:
        from .agent import OwnAgent as agent_class
    try:
        return task(agent_class(policy, plugins), progress)
    except (InputError, OSError, CancelledError):
        raise
    except Exception as error:  # as a rule, from the user's environment or model
        raise InputError(f"playing {policy.checkpoint} failed: {describe(error)}") from error


def _perform_apart(policy: SavedPolicy, task: Task[T], progress: Progress, folder: Path) -> T:
    (folder / _ORDER).write_bytes(pickle.dumps((sys.path, pickle.dumps((policy, task)))))
    crash_file = new_crash_file()
    command = module_command(__name__, folder, crash_file)
    with (folder / _OUTPUT).open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    with Watchdog(process.pid):
        try:
            while process.poll() is None:
                time.sleep(POLL_S)
                progress.check()
                with suppress(FileNotFoundError, ValueError):  # not yet written, or only half
                    done, total = (folder / _PROGRESS).read_text().split()
                    progress.report(float(done), float(total))
        finally:
            process.kill()
            process.wait()
            crash = take_crash(crash_file)
            crash_file.unlink(missing_ok=True)
    if crash:
        raise InputError(crash.summary)
    if process.returncode or not (folder / _ANSWER).exists():
        last_words = (folder / _OUTPUT).read_text(errors="replace").strip().splitlines()[-1:]
        cause = ": ".join([f"its process ended with status {process.returncode}", *last_words])
        raise InputError(f"{policy.checkpoint} cannot be loaded or played by this Python: {cause}")
    result, refusal = pickle.loads((folder / _ANSWER).read_bytes())
    if refusal:
        raise InputError(refusal)
    return result


def _serve(folder: Path, crash_file: Path) -> None:
    record_crashes("The rollout's process", crash_file)
    due = 0.0

    def tell(done: float, total: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + POLL_S
            (folder / _PROGRESS).write_text(f"{done} {total}")

    sys.path[:], order = pickle.loads((folder / _ORDER).read_bytes())
    policy, task = pickle.loads(order)
    try:
        answer = _perform_here(policy, task, Progress(tell)), ""
    except (InputError, OSError) as error:
        answer = None, describe(error)
    (folder / _ANSWER).write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    _serve(*map(Path, sys.argv[1:]))

"""Training from Python: `train`, `resume` and `fork`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..library.loading import load
from ..runs import Checkpoint, Run
from .foreground import run_in_foreground
from .jobs import Job, PathLike, fork_job, resume_job, train_job
from .recipes import EnvFunction


def train(
    env: str | EnvFunction,
    algo: str = "ppo",
    steps: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    *,
    threads: int = 1,
    plugins: PathLike | Iterable[PathLike] = (),
    mirror: Any = None,
    **settings: Any,
) -> Run:
    """Trains on an environment, given by its id or by a function that makes it, into the new folder `out`.

    `settings` change the algorithm's preset for the environment. `threads` is how many torch may use. `mirror` is a
    logger from `get_logger`, the name of a kind, or a list of these. Ctrl-C saves a checkpoint before it takes effect.
    Bad input raises `InputError` before anything is written, and a run that fails raises `RuntimeError`.
    """
    job = train_job(env, algo, {"seed": seed, **settings}, out, steps=steps, threads=threads, plugins=plugins)
    return _done(job.mirrored(mirror))


def resume(
    run: Run | PathLike,
    steps: int | None = None,
    *,
    env: EnvFunction | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    mirror: Any = None,
) -> Run:
    """Goes on from a run's last checkpoint, to `steps` in all. Schedules keep their first horizon.

    Code from outside Rollscope must be given again, as `env` or `plugins`, or be allowed with `trust`.
    """
    folder = run.path if isinstance(run, Run) else run
    return _done(resume_job(folder, steps, plugins=plugins, trust=trust, env=env).mirrored(mirror))


def fork(
    checkpoint: Checkpoint | PathLike,
    out: PathLike | None = None,
    steps: int | None = None,
    *,
    env: EnvFunction | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    mirror: Any = None,
    **settings: Any,
) -> Run:
    """Starts a new run from a checkpoint, with these settings changed. The other arguments are those of `resume`."""
    return _done(fork_job(checkpoint, out, steps, settings, plugins=plugins, trust=trust, env=env).mirrored(mirror))


def run_in(folder: Path) -> Run:
    return next(run for run in load(folder, cache=False) if run.path == folder)


def _done(job: Job) -> Run:
    run_in_foreground(job)
    return run_in(job.folder)

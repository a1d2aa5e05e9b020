"""Training from Python: `train`, `resume`, `fork`, and `run` for a user's own Trainable."""

import threading
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..base.home import data_folder
from ..base.plugins import refuse_within_plugin
from ..base.stop_signals import HANG_UP
from ..ingest.loading import load
from ..runs import Checkpoint, Run
from .control import LOOK_EVERY_S
from .execution.executor_config import ExecutorConfig
from .execution.executors import ProcessExecutor
from .execution.foreground import run_in_foreground, signals_held_back
from .jobs.folders import PathLike, absolute
from .jobs.job import Job, check_trainable, fork_job, resume_job, train_job, trainable_job
from .jobs.recipes import EnvFunction
from .trainable import Trainable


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

    `algo` is "ppo", "dqn", "sac", or the name of an `Algorithm` from an installed package or from `plugins`.
    `settings` change the algorithm's preset for the environment. `threads` is how many torch may use. `mirror` is a
    logger from `get_logger`, the name of a kind, or a list of these. Ctrl-C, SIGTERM and SIGHUP save a checkpoint
    first. Bad input raises `InputError` before anything is written, and a run that fails raises `RuntimeError`.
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
    """Starts a new run from a checkpoint, with these settings changed. The other arguments are those of `resume`.

    If the checkpoint's replay buffer is no longer whole, it warns before it starts.
    """
    job = fork_job(checkpoint, out, steps, settings, plugins=plugins, trust=trust, env=env)
    for warning in job.warnings:
        warnings.warn(warning, stacklevel=2)
    return _done(job.mirrored(mirror))


def run(
    trainable: type[Trainable],
    name: str | None = None,
    config: Mapping[str, Any] | None = None,
    stop: Mapping[str, float] | None = None,
    storage_path: PathLike | None = None,
    checkpoint_frequency: int = 0,
    restore: Checkpoint | PathLike | None = None,
    executor: str = "thread",
    *,
    keep_checkpoints: int = 0,
    mirror: Any = None,
    ray_address: str | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float = 0,
) -> list[Run]:
    """Runs a Trainable in the new folder `storage_path/name/Class_<id>`, and waits for it.

    It ends, with a checkpoint, when a result is "done" or reaches any of the values in `stop`. `restore` is a
    checkpoint to begin from, counters included. With `keep_checkpoints`, only that many of the newest are kept, and
    the one with the highest "score". A run that fails raises `RuntimeError`.

    `executor` is "thread", "process" or "ray". Ray is started on this machine, unless `ray_address` names a cluster.
    """
    refuse_within_plugin()
    check_trainable(trainable, config)
    storage = data_folder("runs") if storage_path is None else absolute(storage_path)
    job = trainable_job(
        trainable,
        config,
        stop,
        storage / (name or trainable.__name__) / f"{trainable.__name__}_{uuid4().hex[:8]}",
        checkpoint_frequency=checkpoint_frequency,
        keep_checkpoints=keep_checkpoints,
        restore=restore,
    )
    interrupted = threading.Event()
    placement = ExecutorConfig(executor, ray_address, cpus_per_trial, gpus_per_trial)
    goes_on = executor == "process"  # when the script is killed, or its terminal closes
    chosen = ProcessExecutor(outlives_parent=True) if goes_on else placement.make_executor()
    with signals_held_back(interrupted, chosen.kill_all, but=HANG_UP if goes_on else ()), chosen:
        chosen.prepare(job.folder.parent)
        launch = chosen.start(job.mirrored(mirror))
        while not launch.wait(LOOK_EVERY_S):
            if interrupted.is_set():
                launch.stop()
                launch.kill_if_hung()
    if launch.failure:
        raise launch.failure.as_error()
    return [_run_in(job.present_folder())]


def _run_in(folder: Path) -> Run:
    return next(run for run in load(folder, cache=False) if run.path == folder)


def _done(job: Job) -> Run:
    run_in_foreground(job)
    return _run_in(job.present_folder())

"""Training from Python: `train`, `resume`, `fork`, and `run` for a user's own Trainable."""

import threading
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from ..base.home import data_folder
from ..base.plugins import refuse_within_plugin
from ..base.stop_signals import HANG_UP
from ..ingest.loading import load
from ..runs import Checkpoint, Run
from .control import POLL_EVERY_S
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
    mirror: object = None,
    **settings: object,
) -> Run:
    """Trains an agent into a new run folder, waits for it, and returns the run.

    Ctrl-C, SIGTERM and SIGHUP save a checkpoint first.

    :param env: A Gymnasium id, a module with a PettingZoo `parallel_env`, or a function that makes the environment.
    :param algo: "ppo", "dqn", "sac", or the name of an `Algorithm` from an installed package or from `plugins`.
    :param steps: Environment steps to train for. By default, those of the environment's preset, or else of the
        algorithm.
    :param seed: The same seed gives the same run.
    :param out: A new folder for the run. By default, one in Rollscope's data folder.
    :param threads: How many torch may use. More than one suits images.
    :param plugins: Python files to run first, which register your own environment, model or algorithm.
    :param mirror: Where else to log: a logger from `get_logger`, a kind such as "tensorboard", or a list of these.
    :param settings: Changes to the algorithm's preset for the environment, such as `lr=1e-3`. See `AlgorithmConfig`.
    :raises InputError: For bad input, before anything is written.
    :raises RuntimeError: If the run fails.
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
    mirror: object = None,
) -> Run:
    """Continues a run from its last checkpoint, in the same folder, and returns it.

    Schedules, such as a falling learning rate, keep the length that they first had. Code from outside Rollscope must be
    given again, as `env` or `plugins`, or be allowed with `trust`.

    :param run: A run that Rollscope trained, or its folder.
    :param steps: Environment steps in all, those so far included. By default, as many as it was last given.
    :param env: The function that makes its environment, if it was trained with one.
    :param plugins: The Python files that it was trained with.
    :param trust: Whether to run the outside code that the run's files name. Set it only for a run that you trust.
    :param mirror: Where else to log, as for `train`.
    :raises InputError: If the run cannot be resumed, or needs code that was neither given nor trusted.
    :raises RuntimeError: If the run fails.
    """
    folder = run.path if isinstance(run, Run) else run
    return _done(resume_job(folder, steps, plugins=plugins, trust=trust, env=env).mirrored(mirror))


def fork(
    checkpoint: Checkpoint | PathLike,
    out: PathLike | None = None,
    steps: int | None = None,
    *,
    env: str | EnvFunction | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
    trust: bool = False,
    mirror: object = None,
    **settings: object,
) -> Run:
    """Trains a new run from a checkpoint, with some settings changed, and returns it.

    It warns before it starts of what cannot be carried over, such as a replay buffer that is no longer whole.

    :param checkpoint: One of a run's `checkpoints`, or its path: one that Rollscope wrote, or a Stable-Baselines3
        zip, which needs `trust`.
    :param out: A new folder for the run. By default, one in Rollscope's data folder.
    :param steps: Environment steps in all, the parent's included. By default, as many as the parent was given.
    :param env: A function that makes the environment: the parent's, or another with the same spaces. For a zip, also
        a Gymnasium id.
    :param plugins: The Python files that the parent was trained with.
    :param trust: Whether to run the outside code that the parent's files name. Set it only for a run that you trust.
    :param mirror: Where else to log, as for `train`.
    :param settings: What to change, such as `lr=1e-4`. A zip takes Stable-Baselines3's names, such as
        `learning_rate`, and also `wrappers`, `normalizer`, `replay_buffer` and `inexact`.
    :raises InputError: For bad input, such as a setting that would change the shape of the weights.
    :raises RuntimeError: If the run fails.
    """
    job = fork_job(checkpoint, out, steps, settings, plugins=plugins, trust=trust, env=env)
    for warning in job.warnings:
        warnings.warn(warning, stacklevel=2)
    return _done(job.mirrored(mirror))


def run(
    trainable: type[Trainable],
    name: str | None = None,
    config: Mapping[str, object] | None = None,
    stop: Mapping[str, float] | None = None,
    storage_path: PathLike | None = None,
    checkpoint_frequency: int = 0,
    restore: Checkpoint | PathLike | None = None,
    executor: str = "thread",
    *,
    keep_checkpoints: int = 0,
    mirror: object = None,
    ray_address: str | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float = 0,
) -> list[Run]:
    """Runs a `Trainable` in the new folder `storage_path/name/Class_<id>`, and waits for it.

    It ends, with a checkpoint, when a result is "done" or reaches any of the values in `stop`.

    :param trainable: The class, not an instance.
    :param name: The experiment's folder. By default, the name of the class.
    :param config: Handed to `Trainable.setup`, and saved as the run's hparams.
    :param stop: By key of the results, the value at which to end, such as `{"training_iteration": 100}`.
    :param storage_path: Where the experiment's folder goes. By default, in Rollscope's data folder.
    :param checkpoint_frequency: Iterations between checkpoints; 0 for only the last.
    :param restore: A checkpoint to begin from, with its counts of iterations and steps.
    :param executor: Where it runs: "thread", "process" or "ray". A process goes on if the script is killed.
    :param keep_checkpoints: Keeps only this many of the newest, and the one with the highest "score"; 0 keeps all.
    :param mirror: Where else to log, as for `train`.
    :param ray_address: The Ray cluster to join. Without one, Ray is started on this machine.
    :param cpus_per_trial: What Ray reserves for the run.
    :param gpus_per_trial: What Ray reserves for the run. It may be a fraction.
    :return: A list that holds the one run.
    :raises RuntimeError: If the run fails.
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
        while not launch.wait(POLL_EVERY_S):
            if interrupted.is_set():
                launch.stop()
                launch.kill_if_hung()
    if launch.failure:
        raise launch.failure.as_error()
    return [run_in(job.present_folder())]


def run_in(folder: Path) -> Run:
    return next(run for run in load(folder, cache=False) if run.path == folder)


def _done(job: Job) -> Run:
    run_in_foreground(job)
    return run_in(job.present_folder())

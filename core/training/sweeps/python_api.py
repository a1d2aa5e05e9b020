"""Running a sweep from Python."""

import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ...base.plugins import refuse_within_plugin
from ...ingest.loading import load
from ...runs import Run
from ..execution.executor_config import ExecutorConfig
from ..execution.foreground import signals_held_back
from ..jobs.folders import PathLike
from ..jobs.job import plugin_files
from .opening import folder_for, placed_in, retrying
from .plan import make_plan
from .queue import TrialQueue
from .status import SweepView
from .sweep_file import State, SweepRecord

log = logging.getLogger(__name__)


def sweep(
    env: str,
    algo: str = "ppo",
    steps: int | None = None,
    out: PathLike | None = None,
    *,
    grid: Mapping[str, object] | None = None,
    random: Mapping[str, object] | None = None,
    samples: int = 10,
    seeds: int = 1,
    parallel: int | None = None,
    median_stop: bool = False,
    retry: bool = False,
    executor: str | None = None,
    ray_address: str | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float = 0,
    plugins: PathLike | Iterable[PathLike] = (),
    **settings: object,
) -> list[Run]:
    """Trains a run, called a trial, for each point of `grid`, each draw from `random`, and each seed.

    The same call again continues a sweep that was interrupted. A trial that fails is logged as a warning, and its run
    has the status "failed".

    :param env: A Gymnasium id.
    :param algo: "ppo", "dqn", "sac", or the name of an `Algorithm` from an installed package or from `plugins`.
    :param steps: Environment steps for each trial. The default is that of `train`.
    :param out: The sweep's folder, which gets a run folder for each trial. By default, one in Rollscope's data folder.
    :param grid: By setting, the values to try in every combination, such as `{"lr": [1e-3, 3e-4]}`.
    :param random: By setting, a range or a list to draw from, such as `{"lr": "loguniform(1e-5, 1e-2)", "n_epochs": [4,
        10]}`.
    :param samples: How many draws to take from `random`.
    :param seeds: How many runs to train of each combination.
    :param parallel: Trials at once. By default, one a core, or as many as Ray has room for.
    :param median_stop: Whether to stop a trial whose return falls below the median of the others at the same stage.
    :param retry: Whether a sweep that is continued also takes up its trials that failed or were stopped.
    :param executor: "thread", "process" or "ray". By default "process", or "ray" with a `ray_address`.
    :param ray_address: The Ray cluster to join. Without one, Ray is started on this machine.
    :param cpus_per_trial: What Ray reserves for each trial.
    :param gpus_per_trial: What Ray reserves for each trial. Also give `device="cuda"`.
    :param plugins: Python files to run first, which register your own environment, model or algorithm.
    :param settings: Settings that hold for all trials, as for `train`.
    :return: The trials' runs.
    :raises InputError: For bad input, before anything is written.
    """
    refuse_within_plugin()
    settings |= {} if steps is None else {"steps": steps}
    files = list(map(str, plugin_files(plugins)))
    plan = make_plan(env, algo, settings, grid=grid, random=random, samples=samples, seeds=seeds, plugins=files)
    executor = executor or ("ray" if ray_address else "process")
    placement = ExecutorConfig(executor, ray_address, cpus_per_trial, gpus_per_trial)
    folder = folder_for(plan, out)
    asked = SweepRecord(plan=plan, placement=placement, parallel=parallel, median_stop=median_stop)
    record = placed_in(folder, asked, given=settings)
    view = sweep_in_foreground(folder, retrying(record) if retry else record)
    for trial in view.trials:
        if trial.ending and trial.state is State.FAILED:
            log.warning("%s failed: %s", trial.folder, trial.ending.message)
    runs = {run.path: run for run in load(view.folder, cache=False)}
    return [runs[trial.folder] for trial in view.trials if trial.folder in runs]


def sweep_in_foreground(
    folder: Path, record: SweepRecord, on_change: Callable[[SweepView], object] = lambda view: None
) -> SweepView:
    """Ctrl-C, SIGTERM and SIGHUP take effect once the trials have saved a checkpoint."""
    queue = TrialQueue(folder, record)
    with signals_held_back(queue.stop_switch, queue.kill):
        return queue.run(on_change)

"""Train a grid or a random search of settings, times seeds, into a run folder per trial.

The same command again continues a sweep that was interrupted. So does --out DIR without ENV.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..training.execution.executor_config import EXECUTORS, ExecutorConfig
from ..training.jobs.folders import absolute
from ..training.jobs.trust import Consent
from ..training.sweeps.opening import folder_for, needs_consent, placed_in, retrying, with_plugins
from ..training.sweeps.plan import make_plan
from ..training.sweeps.python_api import sweep_in_foreground
from ..training.sweeps.space import RANGE_FORMS
from ..training.sweeps.status import SweepView
from ..training.sweeps.sweep_file import RETRIABLE, State, SweepRecord, read_sweep_file
from .terminal import progress_bar
from .training import (
    add_algo_argument,
    add_code_arguments,
    add_new_run_arguments,
    add_steps_argument,
    count,
    key_and_value,
)

_PLAN_ARGUMENTS = ("algo", "steps", "settings", "grid", "random", "samples", "seeds")
_RAY_ARGUMENTS = ("ray_address", "cpus_per_trial", "gpus_per_trial")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env", metavar="ENV", nargs="?", help="a gymnasium id, such as CartPole-v1")
    add_algo_argument(parser)
    add_steps_argument(parser, "environment steps for each trial")
    add_new_run_arguments(parser, "DIR")
    add_code_arguments(parser, trust=True)

    trials = parser.add_argument_group("what to try")
    repeated: dict[str, Any] = {"type": key_and_value, "action": "append", "default": []}
    trials.add_argument(
        "--grid",
        **repeated,
        metavar="KEY=V1,V2",
        help="try each of a setting's values, in every combination; may repeat",
    )
    trials.add_argument(
        "--random", **repeated, metavar="KEY=RANGE", help=f"draw a setting from {RANGE_FORMS}; may repeat"
    )
    trials.add_argument("--samples", type=count, metavar="N", help="how many draws for --random; 10 by default")
    trials.add_argument("--seeds", type=count, metavar="N", help="runs of each combination of settings; 1 by default")
    trials.add_argument("--median-stop", action="store_true", help="stop trials whose return falls below the median")
    trials.add_argument(
        "--retry",
        action="store_true",
        help="when continuing a sweep, also take up the trials that failed or were stopped",
    )

    where = parser.add_argument_group("where to run")
    where.add_argument(
        "--executor", type=str.lower, choices=EXECUTORS, help="what each trial runs in; process by default"
    )
    where.add_argument("--parallel", type=count, metavar="N", help="trials at once; by default as many as fit")
    where.add_argument("--ray-address", metavar="A", help="join this Ray cluster, such as HOST:6379 or auto")
    where.add_argument(
        "--cpus-per-trial", type=float, metavar="N", help="CPUs that Ray reserves for each trial; 1 by default"
    )
    where.add_argument(
        "--gpus-per-trial", type=float, metavar="N", help="GPUs that Ray reserves for each trial; add --set device=cuda"
    )


def run(arguments: argparse.Namespace) -> int:
    """Exit status 1 means that some trial failed."""
    folder, record = _described(arguments) if arguments.env else _stored(arguments)
    states: dict[str, State] = {}
    try:
        with progress_bar("Sweeping", " trials") as progress:

            def show(view: SweepView) -> None:
                _print_endings(view, states)
                progress.report(view.fraction * len(view.trials), len(view.trials))

            view = sweep_in_foreground(folder, retrying(record) if arguments.retry else record, show)
    except KeyboardInterrupt:
        if states:
            print(f"Stopped. `rollscope sweep --out DIR` continues the sweep in {folder}", file=sys.stderr)
        raise
    print(f"{view.tally}: {view.folder}")
    return 1 if view.counts[State.FAILED] else 0


def _described(arguments: argparse.Namespace) -> tuple[Path, SweepRecord]:
    if arguments.samples and not arguments.random:
        raise InputError("--samples counts the draws of --random, which is not given")
    plan = make_plan(
        arguments.env,
        arguments.algo or "ppo",
        dict(arguments.settings) | ({"steps": arguments.steps} if arguments.steps else {}),
        grid=_by_key("--grid", arguments.grid),
        random=_by_key("--random", arguments.random),
        plugins=list(map(str, arguments.plugins)),
        **_given(arguments, "samples", "seeds"),
    )
    folder = folder_for(plan, arguments.out)
    asked = _as_asked(SweepRecord(plan=plan, placement=ExecutorConfig()), arguments)
    return folder, placed_in(folder, asked, given=dict(arguments.settings))


def _stored(arguments: argparse.Namespace) -> tuple[Path, SweepRecord]:
    if arguments.out is None or any(getattr(arguments, name) for name in _PLAN_ARGUMENTS):
        raise InputError("name an environment, such as CartPole-v1, or give only --out DIR to continue that sweep")
    folder, consent = absolute(arguments.out), Consent(tuple(arguments.plugins), arguments.trust)
    record = read_sweep_file(folder)
    if needs := needs_consent(record.plan, consent):
        raise InputError(f"this sweep needs code from outside Rollscope: {'; '.join(needs)}. Give --plugin or --trust")
    if (address := record.placement.ray_address) and not (arguments.ray_address or arguments.executor):
        raise InputError(f"this sweep ran on a cluster: give --ray-address {address} again, or another --executor")
    return folder, _as_asked(with_plugins(record, consent), arguments)


def _as_asked(record: SweepRecord, arguments: argparse.Namespace) -> SweepRecord:
    executor = arguments.executor or ("ray" if arguments.ray_address else record.placement.executor)
    usual = (
        replace(record.placement, ray_address=None)
        if executor == record.placement.executor
        else ExecutorConfig(executor)
    )
    return replace(
        record,
        placement=replace(usual, **_given(arguments, *_RAY_ARGUMENTS)),
        parallel=arguments.parallel or record.parallel,
        median_stop=arguments.median_stop or record.median_stop,
    )


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _by_key(flag: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    keys = [key for key, _ in pairs]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{flag} names {repeated[0]} twice: give all its values at once")
    return dict(pairs)


def _print_endings(view: SweepView, states: dict[str, State]) -> None:
    from tqdm import tqdm

    for trial in view.trials:
        before, states[trial.name] = states.get(trial.name), trial.state
        has_changed = trial.state is not before and (before is not None or trial.state is State.FAILED)
        if has_changed and trial.state in (State.FINISHED, *RETRIABLE):
            cause = f": {trial.ending.message}" if trial.ending and trial.ending.message else ""
            tqdm.write(f"{trial.name} {trial.state}{cause}", sys.stderr if trial.state is State.FAILED else sys.stdout)

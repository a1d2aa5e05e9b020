"""Train an agent into a new run folder, with the preset for the environment where there is one."""

import argparse

from ..training.config.algorithm_config import DEVICES
from ..training.jobs.job import train_job
from .training import (
    add_algo_argument,
    add_code_arguments,
    add_mirror_argument,
    add_new_run_arguments,
    add_steps_argument,
    run_job,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "env", metavar="ENV", help="a Gymnasium id, such as CartPole-v1, or a module with a PettingZoo parallel_env"
    )
    add_algo_argument(parser, "ppo")
    add_steps_argument(parser, "environment steps to train for; by default the preset's")
    parser.add_argument("--seed", metavar="S", help="the same seed gives the same run; 0 by default")
    parser.add_argument("--device", choices=DEVICES, help="where the networks run; cpu by default")
    parser.add_argument(
        "--threads", type=int, default=1, metavar="N", help="threads for torch, 1 by default; more suit images"
    )
    add_new_run_arguments(parser)
    add_code_arguments(parser, trust=False)
    add_mirror_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    flags = {name: value for name in ("seed", "device") if (value := getattr(arguments, name)) is not None}
    job = train_job(
        arguments.env,
        arguments.algo,
        dict(arguments.settings) | flags,
        arguments.out,
        steps=arguments.steps,
        threads=arguments.threads,
        plugins=arguments.plugins,
    )
    return run_job(job.mirrored(arguments.mirror))

"""Start a new run from a checkpoint, with some settings changed. With none changed, it repeats its parent."""

import argparse
import sys

from ..training.jobs.job import fork_job
from .terminal import existing_path
from .training import add_code_arguments, add_mirror_argument, add_new_run_arguments, add_steps_argument, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        type=existing_path,
        metavar="CHECKPOINT",
        help="a checkpoint folder of a run that Rollscope trained",
    )
    add_steps_argument(parser, "steps in all, the parent's included; by default as many as the parent was given")
    add_new_run_arguments(parser)
    add_code_arguments(parser, trust=True)
    add_mirror_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    job = fork_job(
        arguments.checkpoint,
        arguments.out,
        arguments.steps,
        dict(arguments.settings),
        plugins=arguments.plugins,
        trust=arguments.trust,
    )
    for warning in job.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return run_job(job.mirrored(arguments.mirror))

"""Start a new run from a checkpoint, with some settings changed. With none changed, it repeats its parent."""

import argparse
import sys

from ..training.jobs.job import fork_job
from .terminal import checkpoint_path
from .training import add_code_arguments, add_mirror_argument, add_new_run_arguments, add_steps_argument, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        type=checkpoint_path,
        metavar="CHECKPOINT",
        help="a checkpoint folder of a run that Rollscope trained, or a Stable-Baselines3 zip",
    )
    add_steps_argument(parser, "steps in all, the parent's included; by default as many as the parent was given")
    add_new_run_arguments(parser)
    add_code_arguments(parser, trust=True)
    add_mirror_argument(parser)
    parser.add_argument("--env", metavar="ENV", help="a zip's gymnasium id; by default the one that its run names")
    parser.add_argument(
        "--wrapper",
        action="append",
        dest="wrappers",
        metavar="W",
        help='wrap the environment of a zip, as in "VecFrameStack(4)"; may repeat, innermost first. '
        "These replace the wrappers that the run names",
    )
    parser.add_argument(
        "--normalizer", metavar="FILE.pkl", help="a zip's saved VecNormalize, or none; by default its own is looked for"
    )
    parser.add_argument("--inexact", action="store_true", help="fork a zip even if it cannot go on as it was trained")


def run(arguments: argparse.Namespace) -> int:
    flags = {name: getattr(arguments, name) for name in ("normalizer", "inexact")}
    flags["wrappers"] = ", ".join(arguments.wrappers or ())
    job = fork_job(
        arguments.checkpoint,
        arguments.out,
        arguments.steps,
        dict(arguments.settings) | {name: value for name, value in flags.items() if value},
        plugins=arguments.plugins,
        trust=arguments.trust,
        env=arguments.env,
    )
    for warning in job.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return run_job(job.mirrored(arguments.mirror))

"""Go on from a run's last checkpoint. Schedules, such as a falling learning rate, keep their first length."""

import argparse

from ..training.jobs.job import resume_job
from .terminal import local_or_remote
from .training import add_code_arguments, add_mirror_argument, add_steps_argument, run_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=local_or_remote, metavar="RUN", help="the folder of a run that Rollscope trained")
    add_steps_argument(parser, "steps in all, those so far included; by default as many as the run was last given")
    add_code_arguments(parser, trust=True)
    add_mirror_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    job = resume_job(arguments.run, arguments.steps, plugins=arguments.plugins, trust=arguments.trust)
    return run_job(job.mirrored(arguments.mirror))

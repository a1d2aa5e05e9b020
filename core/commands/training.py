"""What the commands that train share."""

import argparse
import sys
from pathlib import Path

from ..training.checkpoints.store import newest_checkpoint
from ..training.config.built_in import BUILT_IN
from ..training.execution.foreground import run_in_foreground
from ..training.jobs.job import Job
from ..training.progress_file import read_progress
from ..training.reporter import RunFailedError
from .terminal import add_plugin_argument, progress_bar


def add_algo_argument(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    choices = "{" + ",".join([*BUILT_IN, "NAME"]) + "}"
    help = "the algorithm, ppo by default; NAME is one from an installed package or a --plugin"
    parser.add_argument("--algo", type=str.lower, default=default, metavar=choices, help=help)


def add_steps_argument(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("--steps", type=count, metavar="N", help=help)


def add_new_run_arguments(
    parser: argparse.ArgumentParser, folder: str = "RUN", example: str = "lr=1e-3 or hidden=[64,64]"
) -> None:
    parser.add_argument(
        "--out", type=Path, metavar=folder, help="a new folder to write to; by default one in Rollscope's data folder"
    )
    parser.add_argument(
        "--set",
        type=key_and_value,
        action="append",
        default=[],
        dest="settings",
        metavar="KEY=VALUE",
        help=f"change a setting, such as {example}; may repeat",
    )


def add_code_arguments(parser: argparse.ArgumentParser, *, trust: bool) -> None:
    add_plugin_argument(parser, "to register your own environment, model, algorithm or policy loader")
    if trust:
        parser.add_argument(
            "--trust",
            action="store_true",
            help="run the outside code that the run's files name; only for files that you trust",
        )


def add_mirror_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mirror",
        action="append",
        default=[],
        metavar="KIND",
        help="also log to csv, tensorboard, wandb or mlflow, under RUN/mirrors; may repeat",
    )


def run_job(job: Job) -> int:
    """Ctrl-C saves a checkpoint first; a second one does not wait for it."""
    try:
        with progress_bar("Training", " steps") as progress:
            status = run_in_foreground(job, progress)
    except RunFailedError as error:
        print(f"{error.details}{job.present_folder()} failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        if (folder := job.present_folder()).is_dir() and (checkpoint := newest_checkpoint(folder)):
            print(f"Stopped. `rollscope resume` goes on from {checkpoint}", file=sys.stderr)
        raise
    reached = read_progress(folder := job.present_folder())
    print(f"{status.capitalize()}{f' at step {reached.step:,}' if reached else ''}: {folder}")
    return 0


def count(text: str) -> int:
    """Takes 50000, 50_000 and 5e4 alike."""
    try:
        if (number := float(text)).is_integer() and number >= 1:
            return int(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value

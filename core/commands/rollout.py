"""Play episodes with a checkpoint of Rollscope or of Stable-Baselines3, and record them with all their signals."""

import argparse
import sys
from pathlib import Path

from ..base.errors import describe
from ..base.numbers import counted, number_text
from ..formats.signals_file import read_signals
from ..library.shelf import shelve_copy
from ..training.rollouts.recording import roll_out
from ..training.rollouts.saved_policy import saved_policy
from .terminal import existing_path, print_json, progress_bar
from .training import add_code_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=existing_path, metavar="CHECKPOINT")
    parser.add_argument("--episodes", type=int, default=1, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the first episode; the next has S + 1")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder for them; they show under their run either way"
    )
    parser.add_argument("--env", metavar="ENV", help="by default the one that it was trained in")
    parser.add_argument("--sample", action="store_true", help="sample the actions, instead of taking the likeliest")
    parser.add_argument(
        "--normalizer",
        type=existing_path,
        metavar="FILE.pkl",
        help="a Stable-Baselines3 model's saved VecNormalize, where it is not found beside it",
    )
    add_code_arguments(parser, trust=True)
    parser.add_argument("--json", action="store_true", help="print the returns and lengths as JSON")


def run(arguments: argparse.Namespace) -> None:
    policy = saved_policy(arguments.checkpoint, plugins=arguments.plugins).in_env(arguments.env, typed=True)
    if arguments.normalizer:
        policy = policy.with_normalizer(arguments.normalizer)
    if arguments.trust:
        policy = policy.trusted()
    for warning in policy.warnings:
        _warn(warning)
    with progress_bar("Playing", " episodes") as progress:
        rollout = roll_out(
            policy,
            arguments.episodes,
            arguments.seed,
            greedy=not arguments.sample,
            out=arguments.out,
            progress=progress,
        )
    if signals_file := rollout.videos[0].signals_file:
        for warning in read_signals(signals_file).details["warnings"][len(policy.warnings) :]:
            _warn(warning)  # what shows only once the policy is loaded
    if arguments.out:
        try:
            shelve_copy(rollout.folder)
        except OSError as error:
            _warn(f"The episodes will not show under their run: {describe(error)}")
    returns = [video.episode_return or 0.0 for video in rollout.videos]
    lengths = [video.frames - 1 for video in rollout.videos]
    if arguments.json:
        print_json({"returns": returns, "lengths": lengths})
        return
    for seed, (episode_return, length) in enumerate(zip(returns, lengths, strict=True), arguments.seed):
        print(f"Seed {seed}: return {number_text(episode_return)} in {counted(length, 'step')}")
    print(f"Recorded in {rollout.folder}")


def _warn(warning: str) -> None:
    print(f"Warning: {warning}", file=sys.stderr)

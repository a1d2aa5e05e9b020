"""Play episodes with a checkpoint of Rollscope, Stable-Baselines3 or a plugin, and record them with their signals."""

import argparse
import sys
from pathlib import Path

from ..base.errors import describe
from ..base.numbers import counted, number_text
from ..base.plugins import load_plugin
from ..ingest.rollout_store import store_copy
from ..policies.registry import saved_policy
from ..policies.rollouts import roll_out
from .terminal import existing_path, print_json, progress_bar
from .training import add_code_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", type=existing_path, metavar="CHECKPOINT", help="the file or folder of the policy to play"
    )
    parser.add_argument("--episodes", type=int, default=1, metavar="N", help="how many episodes to play; 1 by default")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the first episode's seed, 0 by default; the next has S + 1"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder for the episodes; they show under their run either way"
    )
    parser.add_argument(
        "--env", metavar="ENV", help="the gymnasium id to play in; by default the one that the policy was trained in"
    )
    parser.add_argument(
        "--wrapper",
        action="append",
        dest="wrappers",
        metavar="W",
        help='wrap the environment, as in "RescaleAction(-1, 1)"; may repeat, innermost first. '
        "These replace the wrappers that the run names",
    )
    parser.add_argument("--sample", action="store_true", help="sample the actions, instead of taking the likeliest")
    parser.add_argument(
        "--normalizer",
        metavar="FILE.pkl",
        help="a Stable-Baselines3 model's saved VecNormalize, or none if it had none; "
        "with any but its own, the episodes are labelled inexact",
    )
    parser.add_argument(
        "--inexact",
        action="store_true",
        help="play even where the policy cannot play as it was trained, and label the episodes so",
    )
    add_code_arguments(parser, trust=True)
    parser.add_argument("--json", action="store_true", help="print the returns and lengths as JSON")


def run(arguments: argparse.Namespace) -> None:
    for file in arguments.plugins:  # first, since one may read the checkpoint or its run
        load_plugin(file)
    policy = saved_policy(arguments.checkpoint, plugins=arguments.plugins, env=arguments.env)
    for failure in policy.plugin_failures:
        _warn(failure)
    if arguments.wrappers:
        policy = policy.with_wrappers(arguments.wrappers, typed=True)
    if arguments.normalizer:
        policy = policy.with_typed_normalizer(arguments.normalizer)
    if arguments.trust:
        policy = policy.trusted()
    if arguments.inexact:
        policy = policy.inexact()
    with progress_bar("Playing", " episodes") as progress:
        rollout = roll_out(
            policy,
            arguments.episodes,
            arguments.seed,
            greedy=not arguments.sample,
            out=arguments.out,
            progress=progress,
        )
    for warning in rollout.warnings:
        _warn(warning)
    if arguments.out:
        try:
            store_copy(rollout.folder)
        except OSError as error:
            _warn(f"The episodes will not show under their run: {describe(error)}")
    returns = [video.episode_return or 0.0 for video in rollout.videos]
    lengths = [video.frames - 1 for video in rollout.videos]
    if arguments.json:
        print_json({"returns": returns, "lengths": lengths} | ({"inexact": True} if rollout.inexact else {}))
        return
    label = " (inexact)" if rollout.inexact else ""
    for seed, (episode_return, length) in enumerate(zip(returns, lengths, strict=True), arguments.seed):
        print(f"Seed {seed}: return {number_text(episode_return)} in {counted(length, 'step')}{label}")
    print(f"Recorded in {rollout.folder}")


def _warn(warning: str) -> None:
    print(f"Warning: {warning}", file=sys.stderr)

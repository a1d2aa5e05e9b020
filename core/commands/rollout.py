"""Play episodes with a checkpoint, whoever trained it, and record them with their signals."""

import argparse
import sys
from pathlib import Path

from ..base.errors import InputError, describe
from ..base.numbers import counted, number_text
from ..base.plugins import try_plugins
from ..ingest.rollout_store import store_copy
from ..policies.own.loader import OwnLoader
from ..policies.policy_file import NO_POLICY_FILE, remember_policy_file
from ..policies.registry import saved_policy
from ..policies.rollouts import Rollout, roll_out
from ..policies.saved_policy import SavedPolicy
from ..policies.state_dicts.network import ACTIVATIONS, Output
from ..training.jobs.trust import Consent, outside_code
from .terminal import checkpoint_path, print_json, prints_to_stderr, progress_bar
from .training import add_code_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", type=checkpoint_path, metavar="CHECKPOINT", help="the file or folder of the policy to play"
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
    parser.add_argument(
        "--activation", choices=ACTIVATIONS, metavar="NAME", help="of hidden layers, where no file says: %(choices)s"
    )
    parser.add_argument(
        "--outputs",
        choices=[each.value for each in Output],
        metavar="KIND",
        help="what the last layer gives, where no file says: %(choices)s",
    )
    parser.add_argument("--network", metavar="NAME", help="the one that acts, where the file holds several")
    parser.add_argument(
        "--policy",
        metavar="FILE.py",
        help=f"your code that loads the checkpoint. It is remembered for the project, until you give {NO_POLICY_FILE}",
    )
    parser.add_argument("--sample", action="store_true", help="sample the actions, instead of taking the likeliest")
    parser.add_argument(
        "--normalizer",
        metavar="FILE",
        help="a Stable-Baselines3 model's saved VecNormalize, an .npz for CleanRL's PPO, or none if it had none; "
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
    with prints_to_stderr():
        rollout = _play(arguments)
    returns = [video.episode_return or 0.0 for video in rollout.videos]
    lengths = [video.frames - 1 for video in rollout.videos]
    if arguments.json:
        print_json({"returns": returns, "lengths": lengths} | ({"inexact": True} if rollout.inexact else {}))
        return
    label = " (inexact)" if rollout.inexact else ""
    for seed, (episode_return, length) in enumerate(zip(returns, lengths, strict=True), arguments.seed):
        print(f"Seed {seed}: return {number_text(episode_return)} in {counted(length, 'step')}{label}")
    print(f"Recorded in {rollout.folder}")


def _play(arguments: argparse.Namespace) -> Rollout:
    policy = _answered(_found_policy(arguments), arguments)
    if policy.policy_file and not arguments.policy:
        print(f"Playing with {policy.policy_file}, which is remembered for this project.", file=sys.stderr)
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
    if arguments.policy:
        remember_policy_file(policy.checkpoint, policy.policy_file)
    for warning in rollout.warnings:
        _warn(warning)
    if arguments.out:
        try:
            store_copy(rollout.folder)
        except OSError as error:
            _warn(f"The episodes will not show under their run: {describe(error)}")
    return rollout


def _found_policy(arguments: argparse.Namespace) -> SavedPolicy:
    """A plugin that fails may have held a loader or an environment, so it is left out only where neither counts."""
    failures = {each.file: each.message for each in try_plugins(arguments.plugins)}
    refusal = InputError("; ".join(failures.values()))
    if failures and (arguments.env or arguments.wrappers):
        raise refusal
    plugins = [file for file in arguments.plugins if file not in failures]
    try:
        policy = saved_policy(arguments.checkpoint, plugins=plugins, env=arguments.env, policy_file=arguments.policy)
    except InputError as error:
        if failures:
            raise refusal from error
        raise
    if failures and (not isinstance(policy.loader, OwnLoader) or outside_code(policy.code, Consent())):
        raise refusal
    for message in failures.values():
        _warn(message)
    return policy


def _answered(policy: SavedPolicy, arguments: argparse.Namespace) -> SavedPolicy:
    """An option that it cannot use is refused."""
    given = {key: value for key in ("network", "activation", "outputs") if (value := getattr(arguments, key))}
    answered, choices = policy.with_answers(given), {each.key: each.choices for each in policy.questions}
    for key, value in given.items():
        if key in choices and key not in answered.answers:
            raise InputError(f"--{key} must be one of {', '.join(choices[key])}, not {value}")
        is_so_already = key == "activation" and policy.network and policy.network.activations == {value}
        if key not in choices and not is_so_already:
            known = f"it plays as {policy.summary}" if policy.summary else "its loader knows its network"
            raise InputError(
                f"--{key} does not apply to {policy.checkpoint.name}: {known}. A policy file can differ (--policy)"
            )
    return answered


def _warn(warning: str) -> None:
    print(f"Warning: {warning}", file=sys.stderr)

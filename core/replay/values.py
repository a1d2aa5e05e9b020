"""Values and action probabilities for a training episode, from a checkpoint: the policy that played it is gone."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ..base.errors import InputError, describe
from ..base.progress import Progress
from ..formats.episode_log.wrapper_names import OBSERVING_WRAPPERS
from ..formats.rollscope.signals_file import read_signals, write_signals
from ..policies.probing import predict_on_episode
from ..policies.registry import playable_checkpoints, saved_policy
from ..runs import Checkpoint, KeptEpisode, Run
from ..runs.signals import EpisodeSignals
from .origin import EnvOrigin


def nearest_checkpoint(run: Run, kept: KeptEpisode) -> Checkpoint | None:
    """For a superseded episode, only one from before it: the later ones are of another attempt."""
    placed = [(step, each) for each in playable_checkpoints(run) if (step := each.env_step) is not None]
    near = [(abs(step - kept.step), each) for step, each in placed if not kept.superseded or step < kept.step]
    return min(near, key=lambda pair: pair[0])[1] if near else None


def with_values(
    run: Run, kept: KeptEpisode, origin: EnvOrigin, signals_file: Path, trusts_checkpoint: bool, progress: Progress
) -> Path:
    """A file beside `signals_file`, whose details have a `values_label`, or as `no_values` the reason for none."""
    checkpoint = nearest_checkpoint(run, kept)
    if checkpoint:
        name = hashlib.sha256(ascii((checkpoint.file, checkpoint.saved_at)).encode()).hexdigest()[:12]
        if (file := signals_file.with_name(f"values-{name}.npz")).exists():
            return file
    signals = read_signals(signals_file)
    try:
        if not checkpoint:
            raise InputError("the run has no checkpoint near it that can be played")
        signals = _judged(run, checkpoint, origin, signals, trusts_checkpoint, progress)
    except (InputError, OSError) as error:
        name = hashlib.sha256(ascii(describe(error)).encode()).hexdigest()[:12]
        file = signals_file.with_name(f"no-values-{name}.npz")
        signals = replace(signals, details={**signals.details, "no_values": describe(error)})
    if not file.exists():
        write_signals(file, signals)
    return file


def _judged(
    run: Run, checkpoint: Checkpoint, origin: EnvOrigin, signals: EpisodeSignals, trusted: bool, progress: Progress
) -> EpisodeSignals:
    policy = saved_policy(checkpoint.file, run, origin.consent.plugins)
    # Leave to run the environment's code is none to unpickle a checkpoint.
    if trusted or (origin.consent.trust and not policy.loader.runs_code):
        policy = policy.trusted()
    if not origin.recipe:
        wrappers = [*origin.described.wrappers, *(each.short_name for each in policy.wrappers)]
        others = [name for name in dict.fromkeys(wrappers) if name not in OBSERVING_WRAPPERS]
        if others or signals.details.get("wrapped"):
            through = ", ".join(others) or "a wrapper"
            raise InputError(f"the policy saw the environment through {through}, and a replay is of the bare one")
    answers = predict_on_episode(policy, signals, progress)
    config = origin.recipe.config if origin.recipe else {}
    details = {
        "values_label": f"from the checkpoint at step {checkpoint.env_step:,}",
        "values_checkpoint": str(checkpoint.file),
        "gamma": config.get("gamma", policy.gamma),
        "values_are_scaled": bool(
            config.get("normalize_reward") or signals.details.get("values_are_scaled") or policy.normalizer_file
        ),
    }
    return replace(
        signals,
        values=answers.values,
        action_probabilities=answers.action_probabilities,
        agent_values=answers.agent_values,
        agent_probabilities=answers.agent_probabilities,
        details={**signals.details, **details},
    )

"""A W&B run's config as hparams."""

import re
from collections.abc import Mapping
from typing import Any

from ...runs.hparams import flatten

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_SB3_STATE = re.compile(
    r"_last_.*|_(logger|episode_num|n_updates|n_calls|current_progress_remaining)|ep_.*_buffer"
    r"|num_timesteps|start_time|lr_schedule|exploration_rate|ent_coef_tensor|log_ent_coef|batch_norm_stats.*"
)


def hparams_of(config: Mapping[str, object]) -> dict[str, Any]:
    hparams = flatten({key: value for key, value in config.items() if key not in ("_wandb", "wandb_version")})
    return _sb3_settings(hparams) if "algo" in hparams and "_last_obs" in hparams else hparams


def _sb3_settings(attributes: Mapping[str, object]) -> dict[str, Any]:
    """`WandbCallback` prints every attribute of the model, its first observation too, in which all seeds differ."""
    settings = {}
    for key, value in attributes.items():
        if _SB3_STATE.fullmatch(key):
            continue
        if isinstance(value, str) and _ADDRESS.search(value):
            # Under its own key, it would hide what the model's zip says of a schedule, or pass for an environment's id.
            key, value = f"{key}_repr", _ADDRESS.sub("", value)
        settings[key] = value
    return settings

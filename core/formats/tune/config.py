"""A trial's config as the hparams that really ran."""

from collections.abc import Mapping
from typing import Any

from ...runs.hparams import flatten


def hparams_of(config: Mapping[str, object]) -> dict[str, Any]:
    """RLlib's RLModule stack keeps the older stack's defaults under the well-known names. They get the real values."""
    ran = dict(config)
    if config.get("enable_rl_module_and_learner") is True:
        if "_model_config" in config:
            ran.pop("model", None)
            if isinstance(model := config["_model_config"], dict) and model:
                ran["model"] = model
        per_learner = config.get("_train_batch_size_per_learner") or config.get("train_batch_size_per_learner")
        learners = config.get("num_learners") or 1
        if isinstance(per_learner, int) and isinstance(learners, int):
            ran["train_batch_size"] = per_learner * learners
    return flatten(ran)

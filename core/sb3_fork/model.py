"""Loads a model with changed settings, and lets it learn one round at a time. It runs the zip's pickles."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecEnv

from ..base.errors import InputError
from ..policies.sb3.files import saved_under
from ..policies.sb3.loading import explained_failure
from ..policies.sb3.state import ModelState
from .config import SCHEDULES, algorithm_of, model_settings

_MADE_ANEW = ("lr_schedule", "exploration_schedule")
_PRIVATE_METHODS = {
    "_setup_model": ["self"],
    "_setup_learn": ["self", "total_timesteps", "callback"],
    "_update_current_progress_remaining": ["self", "num_timesteps", "total_timesteps"],
}
"""With their first parameters. No public call can renew a model's weights, or pause `learn` and keep its schedules."""


def load_model(saved: ModelState, env: VecEnv, changes: Mapping[str, Any], horizon: int, device: torch.device) -> Any:
    """Each call of its `learn` then does one round of collecting and updating, as within one long call."""
    name, changes = algorithm_of(saved), dict(changes)
    algorithm = getattr(stable_baselines3, name, None) or resolve_name(f"sb3_contrib:{name}")
    # Loading expects the entropy weight as it was saved, and puts the saved value back.
    weight = {"ent_coef": changes.pop("ent_coef")} if saved.is_off_policy and "ent_coef" in changes else {}
    # A pickled function runs only in the Python that saved it, so constants are not unpickled.
    constants = {key: each.default for key, each in model_settings(saved).items() if key in SCHEDULES and each.default}
    replaced = dict.fromkeys(_MADE_ANEW) | constants | changes | {"verbose": 0}
    with explained_failure(saved.file, saved_under(saved.file)), warnings.catch_warnings():
        warnings.filterwarnings("error", "Could not deserialize")  # or a default would take the value's place
        warnings.filterwarnings("ignore", "`n_steps=.*NStepReplayBuffer")  # said of the class that it chose itself
        model = _in_rounds(algorithm, horizon).load(saved.file, env, device, custom_objects=replaced)
    if weight:
        _set_entropy_weight(model, weight["ent_coef"])
    if isinstance(noise := model.action_noise, VectorizedActionNoise) and noise.n_envs != env.num_envs:
        model.action_noise = noise.base_noise
    if (normalizer := model.get_vec_normalize_env()) and normalizer.gamma == saved.settings.get("gamma"):
        normalizer.gamma = model.gamma
    if saved.is_off_policy:
        _match_buffer(model)
    if saved.is_ars:  # loading zeroes the weights that it goes on from
        data, _, _ = load_from_zip_file(saved.file, custom_objects=replaced, device=device)
        model.weights, model.pop_size = (data or {})["weights"].to(device), 2 * model.n_delta
    return model


def start_over(model: Any) -> None:
    """The weights and optimisers become those of a new model with its settings and seed."""
    model.num_timesteps = model._n_updates = model._episode_num = 0
    model._current_progress_remaining = 1.0
    model.ep_info_buffer = model.ep_success_buffer = None
    model._setup_model()


def load_buffer(model: Any, file: Path) -> None:
    empty = model.replay_buffer
    with explained_failure(file):
        model.load_replay_buffer(file)
    for key in "__class__", "n_envs", "obs_shape", "action_dim":
        if (found := getattr(model.replay_buffer, key)) != (needed := getattr(empty, key)):
            raise InputError(f"{file} does not fit the model: its {key.strip('_')} is {found}, not {needed}")
    _match_buffer(model)


def optimizers_of(model: Any) -> Iterator[torch.optim.Optimizer]:
    parts = (attrgetter(name)(model) for name in model.get_parameters())
    return (part for part in parts if isinstance(part, torch.optim.Optimizer))


def _in_rounds(algorithm: Any, horizon: int) -> Any:
    """A subclass, since whatever is set on the model itself would be saved in its zips."""
    _check_private_methods(algorithm)
    log_interval = inspect.signature(algorithm.learn).parameters["log_interval"].default
    has_begun, rounds = False, 0

    class InRounds(algorithm):  # type: ignore[misc]
        num_timesteps: int

        def learn_one_round(self, callback: Any) -> None:
            is_on_policy = hasattr(self, "rollout_buffer")
            self.learn(1, callback, 1 if is_on_policy else log_interval, reset_num_timesteps=False)

        def _setup_learn(self, total_timesteps: int, callback: Any, *args: Any, **kwargs: Any) -> tuple[int, Any]:
            nonlocal has_begun
            if not has_begun:
                super()._setup_learn(horizon - self.num_timesteps, callback, *args, **kwargs)
                has_begun = True
            return self.num_timesteps + 1, callback

        def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
            # The last rollout may pass the end, where a linear learning rate would be negative.
            super()._update_current_progress_remaining(min(num_timesteps, horizon), horizon)

        def dump_logs(self, iteration: int = 0) -> None:
            nonlocal rounds
            if not iteration:
                super().dump_logs()
            elif (rounds := rounds + 1) % log_interval == 0:
                super().dump_logs(rounds)

        def train(self, *args: Any, **kwargs: Any) -> None:
            """A buffer that starts empty fills first: a few steps, drawn over and over, would undo the training."""
            buffer = getattr(self, "replay_buffer", None)
            if buffer is None or buffer.full or (buffer.size() + 1) * buffer.n_envs > self.learning_starts:
                super().train(*args, **kwargs)

    return InRounds


def _check_private_methods(algorithm: type) -> None:
    """An override that the library no longer calls would change the schedules without a sign."""
    for name, expected in _PRIVATE_METHODS.items():
        method = getattr(algorithm, name, None)
        if method is None or list(inspect.signature(method).parameters)[: len(expected)] != expected:
            raise InputError(
                f"Stable-Baselines3 {stable_baselines3.__version__} has changed {algorithm.__name__}.{name}, "
                "which a fork relies on: update Rollscope, or install an earlier Stable-Baselines3"
            )


def _set_entropy_weight(model: Any, weight: float | None) -> None:
    """None learns it, from the fixed value on."""
    if weight is None:
        model.ent_coef = "auto"
        model.log_ent_coef = model.ent_coef_tensor.clamp(min=1e-8).log().reshape(1).requires_grad_(True)
        model.ent_coef_optimizer = torch.optim.Adam([model.log_ent_coef], lr=model.lr_schedule(1))
        del model.ent_coef_tensor
    else:
        model.ent_coef, model.log_ent_coef, model.ent_coef_optimizer = weight, None, None
        model.ent_coef_tensor = torch.tensor(weight, device=model.device)


def _match_buffer(model: Any) -> None:
    """An n-step buffer discounts by itself."""
    if "gamma" in model.replay_buffer_kwargs:
        model.replay_buffer_kwargs["gamma"] = model.replay_buffer.gamma = model.gamma

"""A Stable-Baselines3 policy. Loading one runs its pickles, so this is for a process of its own."""

import json
import pickle
import platform
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import StackedObservations, VecNormalize, VecTransposeImage
from stable_baselines3.common.vec_env.patch_gym import _convert_space
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from ...base.errors import InputError, describe
from ...envs.making import Env
from ...envs.vector import SEED_LIMIT
from ..algorithms.policy import Decision
from .agent import Agent, Outputs, preference
from .saved_policy import SavedPolicy
from .sb3_files import saved_under
from .zoo_wrappers import FrameStack, stacking_axis, wrapped

_NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_ALSO_USED = ("use_sde", "gamma", "exploration_final_eps")


class Sb3Agent(Agent):
    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        super().__init__(saved, plugins)
        with _loading(saved.checkpoint, saved_under(saved.checkpoint)):
            self._policy, data = _load_policy(saved.checkpoint)
        self.observation_space, self.action_space = self._policy.observation_space, self._policy.action_space
        self.gamma = data.get("gamma", 0.99)
        self._epsilon = data.get("exploration_final_eps", 0.0)
        assert saved.sb3
        file, self._wrapping = saved.sb3.normalizer, saved.sb3.wrapping
        self._normalizer = self._load_normalizer(file) if file else None
        self.values_are_scaled = bool(self._normalizer and self._normalizer.norm_reward)

    @torch.no_grad()
    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision:
        if generator is not None:
            # Stable-Baselines3 samples from the process-wide generator.
            torch.manual_seed(int(torch.randint(SEED_LIMIT, (), generator=generator)))
        action, memory = self._policy.predict(self._normalized(observation), memory, deterministic=generator is None)
        _, value, probabilities = self._assess(self._inputs(observation))
        if generator is not None and probabilities is not None and isinstance(self._policy, DQNPolicy):
            action = torch.multinomial(probabilities, 1).numpy()[0]
        return Decision(
            action[()],
            None if value is None else float(value),
            None if probabilities is None else probabilities.numpy(),
            memory,
        )

    def _networks(self) -> torch.nn.Module:
        return self._policy

    def _inputs(self, observation: Any) -> dict[str, Tensor]:
        inputs, _ = self._policy.obs_to_tensor(self._normalized(observation))
        return inputs if isinstance(inputs, dict) else {"": inputs}

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        action, value, _ = self._assess(inputs)
        if action is None or value is None:
            raise InputError(f"Rollscope cannot look inside the {type(self._policy).__name__} of this checkpoint")
        if isinstance(self.observation_space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError("Stable-Baselines3's policies give no gradient for a discrete observation")
        return Outputs(action, value)

    def _assess(self, inputs: dict[str, Tensor]) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        """What it prefers, its value and its probabilities, as far as its kind is known."""
        policy, observation = self._policy, inputs.get("", inputs)
        if isinstance(policy, DQNPolicy):
            scores = policy.q_net(observation)[0]
            best = torch.nn.functional.one_hot(scores.argmax(), len(scores))
            return preference(scores), scores.max(), best * (1 - self._epsilon) + self._epsilon / len(scores)
        if isinstance(policy, ActorCriticPolicy) and not hasattr(policy, "lstm_actor"):
            choice: Any = policy.get_distribution(observation)
            value = policy.predict_values(observation)
            if isinstance(self.action_space, spaces.Discrete):
                return preference(choice.distribution.logits), value, choice.distribution.probs[0]
            if isinstance(self.action_space, spaces.Box):
                return choice.mode(), value, None
            parts = choice.distribution if isinstance(choice.distribution, list) else [choice.distribution]
            return torch.cat([part.logits for part in parts], dim=1), value, None
        if hasattr(getattr(policy, "critic", None), "q1_forward"):
            action = policy._predict(observation, deterministic=True)
            # A critic that shares the actor's features detaches them.
            policy.critic.share_features_extractor = False
            return action, torch.cat(policy.critic(observation, action)).min(), None
        return None, None, None

    def _normalized(self, observation: Any) -> Any:
        if not isinstance(observation, dict):
            observation = np.asarray(observation)
        normalizer, count = self._normalizer, self._wrapping.frame_stack
        if not normalizer:
            return observation
        if count == 1:
            return normalizer.normalize_obs(observation)
        axis = stacking_axis(normalizer.observation_space)
        frames: list[Any] = [normalizer.normalize_obs(frame) for frame in np.split(observation, count, axis)]
        return np.concatenate(frames, axis)

    def _wrapped(self, env: Env) -> Env:
        for name, kwargs in self._wrapping.wrappers:
            env = wrapped(env, name, kwargs)
        count, normalizer = self._wrapping.frame_stack, self._normalizer
        return FrameStack(env, count, normalizer.unnormalize_obs if normalizer else np.asarray) if count > 1 else env

    def _as_seen(self, observation_space: spaces.Space[Any]) -> spaces.Space[Any]:
        if isinstance(observation_space, spaces.Dict):
            return spaces.Dict([(key, self._as_seen(part)) for key, part in observation_space.items()])
        if not (isinstance(observation_space, spaces.Box) and is_image_space(observation_space)):
            return observation_space
        if not is_image_space_channels_first(observation_space):
            return VecTransposeImage.transpose_space(observation_space)
        return observation_space

    def _load_normalizer(self, file: Path) -> VecNormalize:
        with _loading(file):
            normalizer = pickle.loads(file.read_bytes())
        if not isinstance(normalizer, VecNormalize):
            raise InputError(f"{file} holds a {type(normalizer).__name__}, not a VecNormalize")
        space: Any = normalizer.observation_space
        if (count := self._wrapping.frame_stack) > 1:
            space = StackedObservations(1, count, space).stacked_observation_space
        shapes = self._as_seen(space).shape, self.observation_space.shape
        if shapes[0] != shapes[1]:
            raise InputError(f"{file} normalises observations of shape {shapes[0]}, but the model takes {shapes[1]}")
        return normalizer


def _load_policy(model: Path) -> tuple[Any, dict[str, Any]]:
    """The policy alone: the zip does not name its algorithm, and pickled schedules break between Pythons."""
    with zipfile.ZipFile(model) as archive:
        unused = dict.fromkeys(json.loads(archive.read("data")).keys() - {*_NEEDED, *_ALSO_USED})
    data, weights, _ = load_from_zip_file(model, custom_objects=unused, device="cpu")
    if data is None or any(key not in data for key in _NEEDED):
        raise ValueError(f"its {', '.join(key for key in _NEEDED if key not in (data or {}))} cannot be unpickled")
    settings = {key: value for key, value in data["policy_kwargs"].items() if key != "device"}
    if (layers := settings.get("net_arch")) and isinstance(layers, list) and isinstance(layers[0], dict):
        settings["net_arch"] = layers[0]  # as versions before 1.8 wrote it
    if data.get("use_sde"):
        settings["use_sde"] = True
    policy = data["policy_class"](
        _convert_space(data["observation_space"]), _convert_space(data["action_space"]), lambda _: 0.0, **settings
    )
    missing, _ = policy.load_state_dict(weights["policy"], strict=False)
    # Versions before 1.7 had one name for the shared features.
    if missing := [name for name in missing if not name.startswith(("pi_features", "vf_features"))]:
        raise ValueError(f"it has no weights for {missing[0]}")
    policy.set_training_mode(False)
    return policy, data


@contextmanager
def _loading(file: Path, saved_by: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        here = f"Python {platform.python_version()}, Stable-Baselines3 {stable_baselines3.__version__}"
        origin = f" It was saved under {saved_by}." if saved_by and saved_by != here else ""
        raise InputError(f"{file} cannot be loaded here ({here}): {describe(error)}.{origin}") from error

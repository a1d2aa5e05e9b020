"""A Stable-Baselines3 policy. Loading one runs its pickles, so this is for a process of its own."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize, VecTransposeImage
from torch import Tensor

from ...base.errors import InputError
from ...envs.limits import LONGEST_EPISODE
from ...envs.making import Env
from ...envs.true_episodes import RewardTap, with_true_rewards
from ...envs.vector import SEED_LIMIT
from ...envs.wrappers import Wrapper
from ...runs.signals import EpisodeSignals
from ...training.algorithms.episodes.playing import LiveEpisode
from ...training.algorithms.policy import Decision
from ..differentiable_agent import DifferentiableAgent, Outputs, preference
from ..mismatches import Mismatch
from ..saved_policy import SavedPolicy
from .environment_evidence import EnvironmentEvidence
from .files import VecNormalizeFile
from .loading import SavedNormalizer, load_sb3_policy
from .vec_wrappers import VecWrapped, WholeGame

_MASKS = "action_masks"


class _Memory(NamedTuple):
    step: int = 0
    state: Any = None
    """Of a recurrent policy."""


class Sb3Agent(DifferentiableAgent):
    transposes_images = True
    _HINT_FOR_SHAPES = (
        f'{DifferentiableAgent._HINT_FOR_SHAPES}, such as --wrapper AtariWrapper --wrapper "VecFrameStack(4)"'
    )

    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        super().__init__(saved, plugins)
        self._policy, self._settings = load_sb3_policy(saved.checkpoint)
        self.observation_space, self.action_space = self._policy.observation_space, self._policy.action_space
        self.gamma = self._settings.get("gamma", 0.99)
        chosen = saved.normalizer
        assert isinstance(chosen, VecNormalizeFile)
        file, self._choice = chosen.file, chosen.choice
        self._normalizer = SavedNormalizer(file, self.observation_space) if file else None
        if file and not chosen.mismatch and chosen.given(file).mismatch:
            raise InputError(f"{file} or {saved.checkpoint.name} has just been overwritten: ask again")
        self.values_are_scaled = bool(self._normalizer and self._normalizer.saved.norm_reward)
        self._takes_masks = _MASKS in inspect.signature(self._policy.predict).parameters
        self.mask: NDArray[np.bool_] | None = None
        """Of the observation that it is asked about."""

    @torch.no_grad()
    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision:
        step, state = memory or _Memory()
        if generator is not None:
            # Stable-Baselines3 samples from the process-wide generator.
            torch.manual_seed(int(torch.randint(SEED_LIMIT, (), generator=generator)))
            if self._noise_is_due(step):
                getattr(self._policy, "actor", self._policy).reset_noise()
        seen = self._normalized(observation, step)
        action, state = self._policy.predict(seen, state, deterministic=generator is None, **self._masking)
        _, value, probabilities = self._assess(self._inputs(observation, memory))
        if generator is not None and probabilities is not None and self._q_values:
            action = torch.multinomial(probabilities, 1).numpy()[0]
        return Decision(
            action[()],
            None if value is None else float(value),
            None if probabilities is None else probabilities.numpy(),
            _Memory(step + 1, state),
        )

    def along(self, played: EpisodeSignals) -> Iterator[Any]:
        masks = played.action_masks if self._takes_masks else None
        if self._takes_masks and masks is None:
            self._go_unmasked("this episode was recorded without them. Roll out a new one")
        for frame, observation in enumerate(super().along(played)):
            self.mask = None if masks is None else masks[frame]
            yield observation

    def make_env(self) -> Env:
        env = super().make_env()
        act = None if self._takes_masks else self._trial_action
        try:
            evidence = EnvironmentEvidence(
                self.saved, env, act, lambda steps: self._episode(env, 0, max_steps=steps).play()
            )
            set_random_seed(0)
            self._add_mismatches(evidence.mismatches(self._choice, self.observation_space))
        except BaseException:
            env.close()
            raise
        if not evidence.has_stepped:
            return env
        env.close()  # not every environment forgets all at a reset
        return super().make_env()

    def _trial_action(self, observation: object) -> Any:
        # As late in an episode, where a frame stack is full.
        return self._policy.predict(self._normalized(observation, LONGEST_EPISODE))[0][()]

    def _episode(self, env: Env, seed: int, **how: Any) -> LiveEpisode:
        set_random_seed(seed % 2**32)  # wrappers such as the Zoo's draw from the process-wide generators
        player = _Player(self, env, reads_masks=self._takes_masks and env.has_wrapper_attr(_MASKS))
        return _Episode(env, player, seed, **how)

    @property
    def _masking(self) -> dict[str, Any]:
        return {} if self.mask is None else {_MASKS: self.mask}

    @property
    def _q_values(self) -> Callable[[Any], Tensor] | None:
        if quantiles := getattr(self._policy, "quantile_net", None):
            return lambda observation: quantiles(observation).mean(dim=1)
        return getattr(self._policy, "q_net", None)

    def _noise_is_due(self, step: int) -> bool:
        """As in training, gSDE draws at the start of each collection, and every `sde_sample_freq` steps into it."""
        settings = self._settings
        if not settings.get("use_sde"):
            return False
        if frequency := settings.get("train_freq"):
            step %= frequency.frequency if frequency.unit.value == "step" else step + 1
        else:
            step %= settings.get("n_steps") or step + 1
        every = settings.get("sde_sample_freq", -1)
        return bool(step == 0 or (every > 0 and step % every == 0))

    def _go_unmasked(self, cause: str) -> None:
        refusal = f"{self.saved.checkpoint.name} takes action masks, but {cause}"
        self._add_mismatches([Mismatch("it gets no action masks", refusal)])

    def _named_weights(self) -> Iterable[tuple[str, Tensor]]:
        return cast(torch.nn.Module, self._policy).named_parameters()

    def _inputs(self, observation: Any, memory: Any) -> dict[str, Tensor]:
        inputs, _ = self._policy.obs_to_tensor(self._normalized(observation, (memory or _Memory()).step))
        return inputs if isinstance(inputs, dict) else {"": inputs}

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        action, value, _ = self._assess(inputs)
        if action is None or value is None:
            raise InputError(f"Rollscope cannot look inside the {type(self._policy).__name__} of this checkpoint")
        if isinstance(self.observation_space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError("Stable-Baselines3's policies give no gradient for a discrete observation")
        return Outputs(action, value, _Memory((memory or _Memory()).step + 1))

    def _assess(self, inputs: dict[str, Tensor]) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        """What it prefers, its value and its probabilities, as far as its kind is known."""
        policy, observation = self._policy, inputs.get("", inputs)
        if q_values := self._q_values:
            scores, epsilon = q_values(observation)[0], self._settings.get("exploration_rate", 0.0)
            best = torch.nn.functional.one_hot(scores.argmax(), len(scores))
            return preference(scores), scores.max(), best * (1 - epsilon) + epsilon / len(scores)
        if (self._takes_masks or isinstance(policy, ActorCriticPolicy)) and not hasattr(policy, "lstm_actor"):
            choice: Any = policy.get_distribution(observation, **self._masking)
            value = policy.predict_values(observation)
            if isinstance(self.action_space, spaces.Discrete):
                logits = choice.distribution.logits[0]
                return preference(self._allowed(logits)), value, choice.distribution.probs[0]
            if isinstance(self.action_space, spaces.Box):
                return choice.mode(), value, None
            parts = choice.distributions if self._takes_masks else choice.distribution
            logits = torch.cat([part.logits for part in (parts if isinstance(parts, list) else [parts])], dim=1)[0]
            return self._allowed(logits), value, None
        if hasattr(getattr(policy, "critic", None), "q1_forward"):
            action = policy(observation, deterministic=True)
            # A critic that shares the actor's features detaches them. Reading first fails if the name ever changes.
            if policy.critic.share_features_extractor:
                policy.critic.share_features_extractor = False
            return action, torch.cat(policy.critic(observation, action)).min(), None
        return None, None, None

    def _allowed(self, logits: Tensor) -> Tensor:
        return logits[torch.tensor(self.mask.ravel())] if self.mask is not None and self.mask.any() else logits

    def _normalized(self, observation: object, step: int) -> Any:
        if not isinstance(observation, dict):
            observation = np.asarray(observation)
        return self._normalizer(observation, step) if self._normalizer else observation

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(score := RewardTap(env))
        self._check_no_fresh_statistics(env, "no zip holds them")
        return WholeGame(env, score) if WholeGame.suits(env) else with_true_rewards(env)

    def _wrap(self, env: Env, wrapper: Wrapper, make: Callable[..., object]) -> Env:
        if isinstance(make, type) and issubclass(make, VecNormalize):  # the saved one takes its place
            return env
        if wrapper.is_vector or (isinstance(make, type) and issubclass(make, VecEnvWrapper)):
            return VecWrapped(env, lambda inner: make(inner, *wrapper.args, **wrapper.kwargs))
        return super()._wrap(env, wrapper, make)

    def _check_fit(self, env: Env) -> None:
        super()._check_fit(env)
        if self._takes_masks and not env.has_wrapper_attr(_MASKS):
            self._go_unmasked(
                f"{self.saved.env_title} has no action_masks(). Name the wrapper that adds it (--wrapper)"
            )

    def _as_seen(self, observation_space: spaces.Space[Any], key: str = "") -> spaces.Space[Any]:
        if isinstance(observation_space, spaces.Dict):
            return spaces.Dict([(key, self._as_seen(part, key)) for key, part in observation_space.items()])
        if not (isinstance(observation_space, spaces.Box) and is_image_space(observation_space)):
            return observation_space
        if self._normalizer and key in self._normalizer.moments:
            clip = self._normalizer.saved.clip_obs
            return spaces.Box(-clip, clip, observation_space.shape)
        if not is_image_space_channels_first(observation_space):
            return cast(spaces.Space[Any], VecTransposeImage.transpose_space(observation_space))
        return observation_space


class _Player:
    """Gives the agent what Stable-Baselines3 takes from the environment itself, and not from its observation."""

    def __init__(self, agent: Sb3Agent, env: Env, *, reads_masks: bool) -> None:
        self._agent, self._env, self._reads_masks = agent, env, reads_masks
        self._masks: list[NDArray[np.bool_]] = []

    def decide(self, observation: object, memory: object = None, generator: torch.Generator | None = None) -> Decision:
        if self._reads_masks:
            self._masks.append(np.array(self._env.get_wrapper_attr(_MASKS)(), bool))
        self._agent.mask = self._masks[-1] if self._masks else None
        starts_afresh = self._env.has_wrapper_attr("lost_a_life") and self._env.get_wrapper_attr("lost_a_life")
        return self._agent.decide(observation, None if starts_afresh else memory, generator)

    def with_masks(self, signals: EpisodeSignals) -> EpisodeSignals:
        return replace(signals, action_masks=np.array(self._masks)) if self._masks else signals


class _Episode(LiveEpisode):
    policy: _Player

    def signals(self) -> EpisodeSignals:
        return self.policy.with_masks(super().signals())

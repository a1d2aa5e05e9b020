"""A policy that Rollscope trained."""

from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor

from ...envs.action_masks import Mask
from ...envs.making import Env
from ...envs.nested import to_leaves
from ...models.preprocessors import Chained
from ...models.spaces import FlatBox, is_continuous, leaf_values, unflatten
from ...runs.signals import EpisodeSignals
from ...training.algorithms.episodes.playing import LiveEpisode
from ...training.algorithms.policies import load_policy
from ...training.algorithms.policy import Decision, uses_action_masks
from ..differentiable_agent import DifferentiableAgent, Outputs, preference
from ..mismatches import Mismatch
from ..saved_policy import SavedPolicy


class OwnAgent(DifferentiableAgent):
    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType]) -> None:
        super().__init__(saved, plugins)
        # The policy's own file may name code that the recipe, which the user was asked about, does not.
        self._policy = policy = load_policy(saved.checkpoint, trust=saved.consent.trust)
        self.observation_space, self.action_space = policy.observation_space, policy.action_space
        self.gamma, self.values_are_scaled = policy.config.gamma, policy.config.normalize_reward
        self.max_episode_steps = policy.config.max_episode_steps
        self._env_warnings: list[str] = []
        self._mask: Mask | None = None
        """Of the recorded observation that it is asked about."""

    def decide(self, observation: object, memory: object = None, generator: torch.Generator | None = None) -> Decision:
        return self._policy.decide(observation, memory, generator, self._mask)

    def along(self, played: EpisodeSignals) -> Iterator[Any]:
        masks = played.action_masks if uses_action_masks(self._policy.config) else None
        for frame, observation in enumerate(super().along(played)):
            self._mask = None if masks is None else masks[frame]
            yield observation

    def _episode(self, env: Env, seed: int, **how: Any) -> LiveEpisode:
        return LiveEpisode(env, self._policy, seed, **how)

    def _named_weights(self) -> Iterable[tuple[str, Tensor]]:
        return self._policy.networks.named_parameters()

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(env)
        self._env_warnings = self._policy.env_warnings(env)
        return self._policy.playing_env(env)

    @property
    def warnings(self) -> list[str]:
        return [*super().warnings, *self._env_warnings]

    def _other_bounds(self, role: str, trained: spaces.Space[Any], given: spaces.Space[Any]) -> Iterable[Mismatch]:
        # It knows its own environment, so one that the user names is meant to differ.
        is_chosen = self.saved.env_is_typed or self.saved.wrappers_are_typed
        return [Mismatch(each.label) if is_chosen else each for each in super()._other_bounds(role, trained, given)]

    def _inputs(self, observation: object, memory: object) -> dict[str, Tensor]:
        whole, space = self._policy.inputs_for(observation), self._policy.feature_space
        if isinstance(self._policy.preprocessor, Chained):
            return {"preprocessed": whole}
        if not isinstance(space, FlatBox):
            return {"": whole}
        parts = leaf_values(space.original_space, unflatten(space.original_space, whole))
        return dict(zip(to_leaves(self.observation_space, observation), parts, strict=True))

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        whole = torch.cat([part.flatten() for part in inputs.values()]).view(1, *self._policy.feature_space.shape)
        masks = None if self._mask is None else torch.tensor(self._mask[None])
        outputs, distribution, values, memory = self._policy.masked(self._policy.assess(whole, memory), masks)
        if isinstance(self.action_space, spaces.Discrete):
            return Outputs(preference(outputs if masks is None else outputs[masks]), values, memory)
        return Outputs(distribution.mode() if is_continuous(self.action_space) else outputs, values, memory)

"""A policy that is computed from plain weights, as its loader described it."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from types import ModuleType
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation
from torch import Tensor

from ...base.errors import InputError
from ...envs.making import Env
from ...envs.true_episodes import with_true_rewards
from ...training.algorithms.policy import Decision
from ..differentiable_agent import DifferentiableAgent, Outputs, preference
from ..saved_policy import SavedPolicy
from .atari import as_cleanrl_sees
from .forward import forward
from .network import OUTPUTS, WAY_FORWARD, Chain, Output, tensor_names, widths
from .statistics import CLIP, EPSILON, ESTIMATION_STEPS, MeanAndVariance, UnsavedStatistics, read_statistics
from .stored import Stored

_STEPS_PER_ESTIMATE = 20


class StateDictAgent(DifferentiableAgent):
    def __init__(self, saved: SavedPolicy, plugins: Sequence[ModuleType], stored: Stored) -> None:
        super().__init__(saved, plugins)
        assert saved.network
        self._network = network = saved.network
        self._output = Output(saved.answers["outputs"]) if "outputs" in saved.answers else network.output
        self._shapes, self._name = stored.shapes, saved.checkpoint.name
        used = {
            *tensor_names(network.actor, network.to_action, *network.critics),
            network.noise and network.noise.tensor,
        }
        self._weights = {
            name: torch.tensor(each.load()).float() for name, each in stored.tensors.items() if name in used
        }
        self.gamma, self.values_are_scaled = saved.gamma, network.values_are_scaled
        self._statistics: MeanAndVariance | None = None
        saved.check_env_is_known()
        with closing(self.make_env()) as env:
            self.observation_space, self.action_space = env.observation_space, env.action_space
            self._critics = self._critics_that_fit()
            if isinstance(unsaved := saved.normalizer, UnsavedStatistics):
                if unsaved.file:
                    self._statistics = read_statistics(unsaved.file, self._input_size(self.observation_space))
                elif unsaved.mismatch:
                    self._estimate_statistics(env)

    @torch.no_grad()
    def decide(self, observation: Any, memory: Any = None, generator: torch.Generator | None = None) -> Decision:
        action, value = self._assess(self._inputs(observation, memory), generator)
        space, estimate = self.action_space, None if value is None else float(value)
        if isinstance(space, spaces.Box):
            return Decision(action.numpy().reshape(space.shape).astype(space.dtype), estimate)
        assert isinstance(space, spaces.Discrete)
        probabilities = action.softmax(dim=0) if self._output is Output.LOGITS else None
        choice = action.argmax()
        if generator is not None:
            if probabilities is None:
                raise self._cannot_sample()
            choice = torch.multinomial(probabilities, 1, generator=generator)
        return Decision(space.start + int(choice), estimate, None if probabilities is None else probabilities.numpy())

    def _inputs(self, observation: Any, memory: Any) -> dict[str, Tensor]:
        keys = self._keys(self.observation_space)
        parts = {key: observation[key] for key in keys} if keys else {"": observation}
        return {key: torch.tensor(np.asarray(part), dtype=torch.float32)[None] for key, part in parts.items()}

    def _outputs(self, inputs: dict[str, Tensor], memory: Any) -> Outputs:
        action, value = self._assess(inputs, None)
        return Outputs(preference(action) if isinstance(self.action_space, spaces.Discrete) else action, value)

    def _assess(self, inputs: dict[str, Tensor], generator: torch.Generator | None) -> tuple[Tensor, Tensor | None]:
        """The continuous action, or a score for each discrete one; and the value."""
        seen = inputs[""] if "" in inputs else torch.cat([part.flatten(1) for part in inputs.values()], dim=1)
        if statistics := self._statistics:
            mean, variance = (torch.tensor(each, dtype=torch.float32) for each in statistics)
            seen = ((seen - mean) / (variance + EPSILON).sqrt()).clamp(-CLIP, CLIP)
        outputs = self._forward(self._network.actor, seen)
        if isinstance(self.action_space, spaces.Box):
            outputs = self._continuous(outputs, self.action_space, generator)
        if self._network.critics_take_action:
            seen = torch.cat([seen.flatten(1), outputs], dim=1)
        values = [self._forward(critic, seen) for critic in self._critics]
        value = torch.cat(values).min() if values else None
        if self._output is Output.Q_VALUES:
            q_values = self._q_values(outputs[0], value)
            return q_values, q_values.max()
        return outputs[0], value

    def _q_values(self, outputs: Tensor, value_stream: Tensor | None) -> Tensor:
        if atoms := self._network.atoms:
            return outputs.view(-1, atoms.count).softmax(dim=1) @ torch.linspace(atoms.low, atoms.high, atoms.count)
        return outputs if value_stream is None else outputs - outputs.mean() + value_stream

    def _continuous(self, outputs: Tensor, space: spaces.Box, generator: torch.Generator | None) -> Tensor:
        network, noise = self._network, self._network.noise
        action, spread = outputs.chunk(2, dim=1) if network.has_spread_outputs else (outputs, outputs)
        is_clipped = self._output is Output.CLIPPED
        if generator is not None:
            if noise is None:
                raise self._cannot_sample()
            spread = self._weights[noise.tensor].flatten() if noise.tensor else spread
            spread = spread.clamp(*noise.bounds) if noise.bounds else spread
            draw = torch.randn(action.shape, generator=generator)
            action = self._forward(noise.then, action + draw * (spread.exp() if noise.is_log else spread))
            is_clipped |= noise.is_clipped
        action = self._forward(network.to_action, action)
        low, high = (torch.tensor(bound, dtype=torch.float32).flatten() for bound in (space.low, space.high))
        if self._output in (Output.TANH, Output.SCALED) and space.is_bounded():
            unit = action.tanh() if self._output is Output.TANH else action.clamp(-1, 1)
            return low + (unit + 1) / 2 * (high - low)
        return action.clamp(low, high) if is_clipped else action

    def _forward(self, chain: Chain, inputs: Tensor) -> Tensor:
        return forward(chain, inputs, self._weights, self.saved.answers.get("activation"))

    def _cannot_sample(self) -> InputError:
        return InputError(f"nothing in {self._name} says how its actions were sampled. Play greedy ones")

    def _estimate_statistics(self, env: Env) -> None:
        """From the same seed each time, so that an episode depends on its own seed alone."""
        observation, _ = env.reset(seed=0)
        generator, seen = torch.Generator().manual_seed(0), []
        for step in range(ESTIMATION_STEPS):
            seen.append(observation)
            if step % _STEPS_PER_ESTIMATE == 1:
                self._statistics = MeanAndVariance(np.mean(seen, axis=0), np.var(seen, axis=0))
            observation, _, terminated, truncated, _ = env.step(self.decide(observation, None, generator).action)
            if terminated or truncated:
                observation, _ = env.reset()

    def _named_weights(self) -> Iterable[tuple[str, Tensor]]:
        return self._weights.items()

    def _wrapped(self, env: Env) -> Env:
        env = super()._wrapped(env)
        self._check_no_fresh_statistics(env, "no file holds them")
        if self._network.sees_atari_frames:
            env = as_cleanrl_sees(env)
        return with_true_rewards(FlattenObservation(env) if self._network.flattens_observations else env)

    def _keys(self, space: spaces.Space[Any]) -> tuple[str, ...]:
        return self._network.observation_keys if isinstance(space, spaces.Dict) else ()

    def _input_size(self, space: spaces.Space[Any]) -> int:
        parts = [space.spaces.get(key) for key in self._keys(space)] if isinstance(space, spaces.Dict) else [space]
        boxes = [part for part in parts if isinstance(part, spaces.Box)]
        if not boxes or len(boxes) < len(parts):
            raise InputError(
                f"{self._name} takes an array, and {self.saved.env_title} gives a {type(space).__name__}. "
                "Name the wrappers that it was trained with, such as --wrapper FlattenObservation"
            )
        return sum(math.prod(box.shape) for box in boxes)

    def _critics_that_fit(self) -> list[Chain]:
        """A critic that saw more than the actor cannot be asked."""
        space, network = self.observation_space, self._network
        if network.sees_atari_frames or network.critics_take_action:
            return list(network.critics)
        if isinstance(space, spaces.Dict) and len(space) > len(network.observation_keys):
            return []
        return [critic for critic in network.critics if widths(critic, self._shapes)[0] == self._input_size(space)]

    def _check_fit(self, env: Env) -> None:
        network, space, title = self._network, env.action_space, self.saved.env_title
        inputs, *_, outputs = widths(network.actor, self._shapes)
        if not network.sees_atari_frames and inputs != (given := self._input_size(env.observation_space)):
            raise InputError(f"{self._name} takes {inputs} numbers, and {title} gives {given}. {self._HINT_FOR_SHAPES}")
        if not isinstance(space, spaces.Box | spaces.Discrete):
            raise InputError(f"Rollscope cannot tell how {self._name} chooses in {space}. {WAY_FORWARD}")
        is_discrete = isinstance(space, spaces.Discrete)
        outputs //= network.atoms.count if network.atoms else 2 if network.has_spread_outputs else 1
        if outputs != spaces.flatdim(space) or (self._output and self._output.is_discrete != is_discrete):
            kind = f" ({OUTPUTS[self._output].lower()})" if self._output else ""
            raise InputError(
                f"{self._name} has {outputs} outputs{kind}, which do not fit the actions of {title}, {space}. "
                f"{self._HINT_FOR_SHAPES}"
            )
        if isinstance(space, spaces.Box):
            if self._output is None:
                choices = ", ".join(each for each in Output if not each.is_discrete)
                raise InputError(f"{self._name} does not say how its outputs become actions (--outputs): {choices}")
            if (
                "outputs" in self.saved.answers
                and self._output in (Output.TANH, Output.SCALED)
                and not space.is_bounded()
            ):
                raise InputError(f"the actions of {title} have no bounds to scale to. {WAY_FORWARD}")

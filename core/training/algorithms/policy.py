"""What an algorithm learns: from an observation to an action and a value."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from gymnasium.spaces import Discrete, Space
from numpy.typing import NDArray
from torch import Tensor, nn

from ...base.errors import InputError
from ...envs.action_masks import Mask
from ...envs.making import Env
from ...envs.normalizing import Moments, WrapperStatistics, has_observation_normalizer
from ...envs.true_episodes import with_true_rewards
from ...formats.rollscope.layout import MODEL_FILE
from ...models.actions import ActionAdapter
from ...models.catalog import ModelCatalog, get_training_preprocessor
from ...models.distributions import ActionDistribution
from ...models.normalizers import ObservationNormalizer
from ...models.spaces import FlatBox, is_image, leaves
from ..config.algorithm_config import AlgorithmConfig
from .saved_spaces import check_spaces_fit, describe_spaces
from .state_files import POLICY_FILE, as_tensors, read_state, read_weights, write_state, write_weights

Values = TypeVar("Values", bound=Tensor | None, covariant=True)


class PolicyOutput(NamedTuple, Generic[Values]):
    """What a policy makes of a batch of observations. Gradients flow from `outputs` and `values` to the inputs.

    :param outputs: What the action is chosen from: logits, a Gaussian's parameters, or the value of each action.
    :param distribution: Over actions. Greedy play takes its mode.
    :param values: One for each observation, or None for a policy without a critic.
    :param memory: For the next step of a recurrent policy.
    """

    outputs: Tensor
    distribution: ActionDistribution
    values: Values
    memory: Tensor | None = None


class Decision(NamedTuple):
    """What a policy does in one observation.

    :param action: As the environment takes it.
    :param value: The return that the policy expects, if it estimates one.
    :param probabilities: Of each action of a Discrete space.
    :param memory: Handed back at the next step.
    """

    action: Any
    value: float | None = None
    probabilities: NDArray[Any] | None = None
    memory: Any = None


class Policy(ABC):
    """The networks that an `Algorithm` trains. Evaluations, rollouts and the window's probes play it by themselves.

    A subclass defines `build_networks` and `assess`. Rollscope makes the instances, and saves and loads the weights.
    An observation becomes features (one array), then inputs (normalised, on the device), then a `PolicyOutput`.
    A policy keeps nothing from one call to the next: a recurrent one is handed its memory, None at an episode's start.

    :param config: The algorithm's settings.
    :param observation_space: The environment's. `feature_space` is that of the networks' inputs.
    :param action_space: The environment's.
    :param device: Where the networks go once they are built.
    :param generator: Draws the first weights.
    """

    def __init__(
        self,
        config: AlgorithmConfig,
        observation_space: Space[Any],
        action_space: Space[Any],
        device: torch.device,
        generator: torch.Generator,
    ) -> None:
        self.config, self.device = config, device
        self.observation_space, self.action_space = observation_space, action_space
        self.preprocessor = get_training_preprocessor(observation_space, config.model_config())
        """Turns an observation into features."""
        self.feature_space = self.preprocessor.observation_space
        """The space of the features, and so of the networks' inputs."""
        self.normalizer = self._normalizer() if config.normalize_obs else None
        self.actions = ActionAdapter(action_space, scaled=self.scales_actions())
        self.env_statistics: list[Moments] | None = None
        """Of each `NormalizeObservation` within the environment, as in training. None where they are not known."""
        # Built on the CPU, so that a seed gives the same first weights on every device.
        self.networks = nn.ModuleDict(self.build_networks(generator)).to(device)
        """What `build_networks` gave, as a `torch.nn.ModuleDict` on the device."""
        if not any(parameter.requires_grad for parameter in self.networks.parameters()):
            raise InputError(f"the model {config.custom_model} has no parameters to train")
        self.set_training(False)

    @abstractmethod
    def build_networks(self, generator: torch.Generator) -> dict[str, nn.Module]:
        """Makes the networks, and gives them by name, first the one that chooses actions. They become `networks`.

        Raise `InputError` for a space or setting that the algorithm cannot take.

        :param generator: Draw the first weights from it, as `make_model` does, so that a seed repeats.
        """

    @abstractmethod
    def assess(self, inputs: Tensor, memory: Tensor | None = None) -> PolicyOutput[Tensor | None]:
        """Runs the networks.

        :param inputs: A batch, from `inputs`.
        :param memory: What the step before gave, for a recurrent policy.
        """

    def choices(self, inputs: Tensor, memory: Tensor | None = None) -> tuple[ActionDistribution, Tensor | None]:
        """The distribution and the next memory, for where the values would be wasted work.

        :param inputs: As for `assess`.
        :param memory: As for `assess`.
        """
        assessment = self.assess(inputs, memory)
        return assessment.distribution, assessment.memory

    def masked(self, assessment: PolicyOutput[Values], masks: Mask | Tensor | None) -> PolicyOutput[Values]:
        """The assessment, with no chance left for the actions that masks forbid.

        :param assessment: From `assess`, with a logit for each action as its `outputs`.
        :param masks: True for each allowed action, with a row for each observation. None allows all.
        """
        if masks is None:
            return assessment
        logits = assessment.outputs.where(torch.as_tensor(masks, device=self.device), -math.inf)
        return assessment._replace(distribution=type(assessment.distribution)(logits))

    def allowed_choices(
        self, inputs: Tensor, memory: Tensor | None, masks: Mask | None
    ) -> tuple[ActionDistribution, Tensor | None]:
        """As `choices`, among the allowed actions.

        :param inputs: As for `assess`.
        :param memory: As for `assess`.
        :param masks: As for `masked`.
        """
        if masks is None:
            return self.choices(inputs, memory)
        _, distribution, _, memory = self.masked(self.assess(inputs, memory), masks)
        return distribution, memory

    def playing_env(self, env: Env) -> Env:
        """Makes a new environment show what training showed, learn nothing from play, and pay its true rewards."""
        self.freeze_normalizers(env)
        return with_true_rewards(env)

    def freeze_normalizers(self, env: Env) -> None:
        """Gives the environment's `NormalizeObservation` wrappers the training's statistics, for good."""
        if self.env_statistics is not None:
            WrapperStatistics(env).freeze_at(self.env_statistics)

    def env_warnings(self, env: Env) -> list[str]:
        if self.env_statistics is not None or not has_observation_normalizer(env):
            return []
        return [
            "The checkpoint does not hold the statistics of the environment's NormalizeObservation, so the policy sees "
            "other values than in training. Resume or fork the run to get checkpoints that hold them."
        ]

    def scales_actions(self) -> bool:
        """Whether the distribution's actions are in units of half their Box, rather than in the environment's."""
        return False

    def make_model(self, num_outputs: Any, generator: torch.Generator, **defaults: Any) -> nn.Module:
        """A network from the catalog, as the settings `hidden`, `activation`, `model` and `custom_model` ask.

        :param num_outputs: How many numbers it gives for each observation.
        :param generator: Draws its first weights.
        :param defaults: Keys for the catalog, such as `output_gain`. The user's settings replace them.
        """
        settings = defaults | self.config.model_config()
        return ModelCatalog.get_model(self.feature_space, self.action_space, num_outputs, settings, generator)

    def _normalizer(self) -> ObservationNormalizer:
        space = self.feature_space
        parts = leaves(space.original_space if isinstance(space, FlatBox) else space)
        images = [is_image(part) for part in parts]
        if space.dtype == np.uint8 or all(images):
            raise InputError("normalize_obs is for vector observations: images are scaled already")
        pixels = np.repeat(images, [part.low.size for part in parts]) if any(images) else None
        return ObservationNormalizer(space.shape, exempt=pixels)

    def set_training(self, training: bool) -> None:
        """Switches the networks between training and evaluation mode, as `torch.nn.Module.train` does.

        Only a user's model has layers that care, and cuDNN differentiates an LSTM in training mode only.

        :param training: True around a gradient update, and False for choosing actions.
        """
        if self.config.custom_model:
            self.networks.train(training)

    def inputs(self, features: NDArray[Any]) -> Tensor:
        """Turns features into what the networks take: a tensor on the device, normalised if the settings ask.

        :param features: A batch, such as `Algorithm.features`.
        """
        return torch.from_numpy(self.normalizer(features) if self.normalizer else features).to(self.device)

    def inputs_for(self, observation: object) -> Tensor:
        """A batch of one."""
        return self.inputs(self.preprocessor.transform(observation)[None])

    @torch.no_grad()
    def decide(
        self, observation: Any, memory: Any = None, generator: torch.Generator | None = None, mask: Mask | None = None
    ) -> Decision:
        """Samples the action with a generator, and is greedy without one."""
        assessment = self.assess(self.inputs_for(observation), memory)
        _, distribution, values, memory = self.masked(assessment, None if mask is None else mask[None])
        action = distribution.mode() if generator is None else distribution.sample(generator)
        probabilities = self._probabilities(distribution)
        value = None if values is None else float(values)
        return Decision(self.actions.to_single_env(action), value, probabilities, memory)

    def _probabilities(self, distribution: Any) -> NDArray[Any] | None:
        known = isinstance(self.action_space, Discrete) and hasattr(distribution, "log_probs")
        return distribution.log_probs[0].exp().numpy(force=True) if known else None

    def save(self, folder: Path) -> None:
        write_weights(folder / MODEL_FILE, self.networks)
        state = {
            "algo": self.config.algo,
            "config": self.config.to_dict(),
            "spaces": describe_spaces(self.observation_space, self.action_space),
            "normalizer": self.normalizer.state_dict() if self.normalizer else None,
            "env_statistics": self.env_statistics,
        }
        write_state(folder / POLICY_FILE, state)

    def restore(self, folder: Path) -> None:
        saved = read_state(folder / POLICY_FILE)
        check_spaces_fit(folder, saved["spaces"], self.observation_space, self.action_space)
        weights = read_weights(folder / MODEL_FILE)
        if reason := _first_misfit(weights, self.networks.state_dict()):
            raise InputError(f"the weights in {folder} do not fit the network: {reason}")
        if (saved["normalizer"] is None) != (self.normalizer is None):
            raise InputError(f"the weights in {folder} were trained with another value of normalize_obs")
        self.networks.load_state_dict(weights)
        self.env_statistics = saved.get("env_statistics")
        if self.normalizer:
            self.normalizer.load_state_dict(as_tensors(saved["normalizer"]))


def uses_action_bounds(config: AlgorithmConfig) -> bool:
    """Whether a policy's action space has the bounds that `ClipAction` hides."""
    return getattr(config, "scale_actions", True)


def uses_action_masks(config: AlgorithmConfig) -> bool:
    return getattr(config, "use_action_masks", False)


def _first_misfit(saved: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> str | None:
    for name in {**wanted, **saved}:
        was, now = (str(list(side[name].shape)) if name in side else "absent" for side in (saved, wanted))
        if was != now:
            return f"{name} was {was} and would be {now}"
    return None

"""Chooses the network, the action distribution and the preprocessor that suit an environment's spaces."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, Space
from torch import Tensor, nn

from ..base.errors import InputError
from .config import ModelConfig, complete, is_count
from .continuous import Deterministic, DiagGaussian, Dirichlet, SquashedGaussian
from .discrete import Bernoulli, Categorical, MultiCategorical
from .distributions import ActionDistribution, MultiActionDistribution, bind
from .layers import gets_convolutions
from .networks import ComplexInputNetwork, Critic, FullyConnectedNetwork, VisionNetwork
from .preprocessors import Chained, Preprocessor, built_in_preprocessor
from .recurrent import RecurrentNetwork
from .registry import Registry
from .seeding import DrawingFrom
from .spaces import (
    NESTED,
    FlatBox,
    Simplex,
    is_continuous,
    is_vector,
    leaves,
    nest,
    supported_leaves,
    unflatten,
)

_MODELS = Registry("custom model", nn.Module)
_DISTRIBUTIONS = Registry("custom action distribution", object, ("required_model_output_shape",))
_PREPROCESSORS = Registry("custom preprocessor", object, ("transform",))

_CONTINUOUS: dict[str, type[ActionDistribution]] = {
    "gaussian": DiagGaussian,
    "squashed_gaussian": SquashedGaussian,
    "deterministic": Deterministic,
    "dirichlet": Dirichlet,
}
_CUSTOM_ENCODER_WIDTH = 256


class ModelCatalog:
    """Networks, action distributions and preprocessors for gymnasium's spaces; users' own are registered by name."""

    @staticmethod
    def get_model(
        obs_space: Space[Any],
        action_space: Space[Any],
        num_outputs: int | Sequence[int],
        model_config: ModelConfig | None = None,
        generator: torch.Generator | None = None,
    ) -> nn.Module:
        """A network from a batch of observations to `(batch, num_outputs)`.

        :param obs_space: That of its inputs. With the settings, it decides the kind of network.
        :param action_space: The environment's.
        :param num_outputs: How many numbers it gives for each observation, or the shape that `get_action_dist` gave.
        :param model_config: Settings such as `custom_model` or `use_lstm`. Those left out have their defaults.
        :param generator: Draws the first weights. By default, torch's global one.
        """
        config = complete(model_config)
        size = math.prod(_checked_shape(num_outputs, "num_outputs"))
        with DrawingFrom(generator):
            if config["use_lstm"]:
                return RecurrentNetwork(*_encoder(obs_space, action_space, config), action_space, size, config)
            return _network(obs_space, action_space, size, config)

    @staticmethod
    def get_action_dist(
        action_space: Space[Any], model_config: ModelConfig | None = None
    ) -> tuple[type[ActionDistribution], Any]:
        """A distribution class bound to this space, and the number (or shape) of the model outputs that it takes.

        :param action_space: The environment's. It decides the kind of distribution.
        :param model_config: Its `custom_action_dist` chooses your own instead.
        """
        config = complete(model_config)
        if custom := config["custom_action_dist"]:
            cls: Any = _DISTRIBUTIONS.find(custom)
        else:
            cls = _built_in_distribution(action_space, config)
        if issubclass(cls, MultiActionDistribution):
            plain = {**config, "custom_action_dist": None}
            children = [ModelCatalog.get_action_dist(leaf, plain) for leaf in supported_leaves(action_space, "action")]
            classes, sizes = map(list, zip(*children, strict=True))
            return bind(cls, action_space, config, child_classes=classes, child_sizes=sizes), sum(sizes)
        size = cls.required_model_output_shape(action_space, config)
        shape = _checked_shape(size, f"the result of {cls.__name__}.required_model_output_shape")
        return bind(cls, action_space, config, shape), (shape if np.ndim(size) else shape[0])

    @staticmethod
    def get_preprocessor(obs_space: Space[Any], model_config: ModelConfig | None = None) -> Preprocessor:
        """A preprocessor that turns each observation into one array.

        :param obs_space: The environment's. It decides the kind of preprocessor.
        :param model_config: Its `custom_preprocessor` chooses your own instead.
        """
        config = complete(model_config)
        if custom := config["custom_preprocessor"]:
            return cast(Preprocessor, _PREPROCESSORS.find(custom)(obs_space, config))
        return built_in_preprocessor(obs_space, config)

    @staticmethod
    def register_custom_model(name: str, cls: type) -> None:
        """Makes your own network known by a name.

        :param name: What the setting `custom_model` then takes.
        :param cls: `cls(obs_space, action_space, num_outputs, model_config)` must make a `torch.nn.Module`.
        """
        _MODELS.register(name, cls)

    @staticmethod
    def register_custom_action_dist(name: str, cls: type) -> None:
        """Makes your own action distribution known by a name.

        :param name: What the setting `custom_action_dist` then takes.
        :param cls: A subclass of `ActionDistribution`.
        """
        _DISTRIBUTIONS.register(name, cls)

    @staticmethod
    def register_custom_preprocessor(name: str, cls: type) -> None:
        """Makes your own preprocessor known by a name.

        :param name: What the setting `custom_preprocessor` then takes.
        :param cls: A subclass of `Preprocessor`.
        """
        _PREPROCESSORS.register(name, cls)


def get_training_preprocessor(obs_space: Space[Any], model_config: ModelConfig | None = None) -> Preprocessor:
    """Always gives a Box. An image stays in bytes, a quarter of the room in a buffer, for the network to scale."""
    config = complete(model_config)
    keep_bytes = not config["custom_model"]  # a user's network is spared the scaling
    if not config["custom_preprocessor"]:
        return built_in_preprocessor(obs_space, config, keep_bytes)
    custom = ModelCatalog.get_preprocessor(obs_space, config)
    return Chained(obs_space, custom, built_in_preprocessor(custom.observation_space, config, keep_bytes))


def get_critic(
    obs_space: Space[Any],
    action_space: Box,
    model_config: ModelConfig | None = None,
    generator: torch.Generator | None = None,
) -> Critic:
    config = complete(model_config)
    with DrawingFrom(generator):
        # Without hidden layers of its own, a built-in encoder leaves a plain vector as it is.
        encoder_config = config if config["custom_model"] else {**config, "fcnet_hiddens": []}
        return Critic(*_encoder(obs_space, action_space, encoder_config), action_space, config)


def _network(
    obs_space: Space[Any], action_space: Space[Any], num_outputs: int | None, config: ModelConfig
) -> nn.Module:
    custom = config["custom_model"]
    if isinstance(obs_space, FlatBox) and (
        custom or any(gets_convolutions(leaf, config) for leaf in leaves(obs_space.original_space))
    ):
        network = _network(obs_space.original_space, action_space, num_outputs, config)
        network.register_forward_pre_hook(partial(_restore_nesting, obs_space.original_space))
        return network
    if custom:
        network = _MODELS.find(custom)(obs_space, action_space, num_outputs, config)
        _make_lazy_weights(network, obs_space)
        network.register_forward_hook(partial(_check_outputs, num_outputs))
        return cast(nn.Module, network)
    if isinstance(obs_space, Box) and is_vector(obs_space):
        return FullyConnectedNetwork(obs_space, action_space, num_outputs, config)
    if isinstance(obs_space, Box) and gets_convolutions(obs_space, config):
        return VisionNetwork(obs_space, action_space, num_outputs, config)
    return ComplexInputNetwork(obs_space, action_space, num_outputs, config)


def _make_lazy_weights(model: nn.Module, obs_space: Space[Any]) -> None:
    """Lazy layers, such as `nn.LazyLinear`, make their weights in the first pass: that must be under our generator."""
    if any(map(nn.parameter.is_lazy, model.parameters())):
        with torch.no_grad():
            model.eval()(nest(obs_space, [torch.zeros(1, *leaf.shape) for leaf in leaves(obs_space)]))
        model.train()


def _check_outputs(num_outputs: int | None, model: nn.Module, _arguments: object, outputs: object) -> None:
    """A size that is fixed in a user's model would otherwise be broadcast into a loss without a word."""
    if isinstance(outputs, Tensor) and (outputs.ndim < 2 or outputs.shape[1:].numel() != num_outputs):
        raise InputError(
            f"{type(model).__name__} gave shape {tuple(outputs.shape)}, not (batch, {num_outputs}): "
            "size its last layer by num_outputs"
        )


def _encoder(obs_space: Space[Any], action_space: Space[Any], config: ModelConfig) -> tuple[nn.Module, int]:
    """A network to build upon, and the number of features that it gives."""
    if config["custom_model"]:
        config = {**config, "output_gain": 1.0}
        return _network(obs_space, action_space, _CUSTOM_ENCODER_WIDTH, config), _CUSTOM_ENCODER_WIDTH
    network: Any = _network(obs_space, action_space, None, config)
    return network, network.width


def _restore_nesting(space: Space[Any], _network: nn.Module, arguments: tuple[Tensor]) -> tuple[Any]:
    return (unflatten(space, arguments[0]),)


def _built_in_distribution(space: Space[Any], config: ModelConfig) -> type[ActionDistribution]:
    supported_leaves(space, "action")
    if isinstance(space, NESTED):
        return MultiActionDistribution
    if isinstance(space, Simplex):
        return Dirichlet
    if is_continuous(space):
        return _CONTINUOUS[config["action_dist"]]
    if isinstance(space, MultiBinary):
        return Bernoulli
    return Categorical if isinstance(space, Discrete) else MultiCategorical


def _checked_shape(size: Any, what: str) -> tuple[int, ...]:
    shape = np.ravel(size).tolist()
    if not shape or not all(map(is_count, shape)):
        raise InputError(f"{what} must be a whole number above 0, or a shape, not {size!r}")
    return tuple(shape)

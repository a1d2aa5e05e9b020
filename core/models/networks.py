"""The built-in feed-forward networks: a body that suits the observation, under one linear head."""

import math
from collections.abc import Sequence
from typing import Any, cast

import torch
from gymnasium.spaces import Box, Space
from torch import Tensor, nn

from .config import ModelConfig
from .layers import Flattening, ImageEncoder, OneHot, dense_layers, gets_convolutions, output_layer
from .spaces import is_discrete, leaf_values, supported_leaves


class Network(nn.Module):
    """With `num_outputs=None` there is no head, and the body's `width` features come out."""

    def __init__(
        self,
        inputs: "Flattening | ImageEncoder | _JoinedLeaves",
        hidden: Sequence[int],
        activation: str,
        action_space: Space[Any],
        num_outputs: int | None,
        config: ModelConfig,
    ) -> None:
        super().__init__()
        sizes = [inputs.width, *hidden]
        self.width = sizes[-1]
        self.inputs = inputs
        self.hidden = nn.Sequential(*dense_layers(sizes, activation))
        self.head = output_layer(self.width, num_outputs, action_space, config) if num_outputs else nn.Identity()

    def forward(self, obs: object) -> Tensor:
        return cast(Tensor, self.head(self.hidden(self.inputs(obs))))


class FullyConnectedNetwork(Network):
    def __init__(self, obs_space: Box, action_space: Space[Any], num_outputs: int | None, config: ModelConfig) -> None:
        inputs = Flattening(obs_space)
        super().__init__(inputs, config["fcnet_hiddens"], config["fcnet_activation"], action_space, num_outputs, config)


class VisionNetwork(Network):
    def __init__(self, obs_space: Box, action_space: Space[Any], num_outputs: int | None, config: ModelConfig) -> None:
        inputs = ImageEncoder(obs_space, config)
        hidden = config["post_fcnet_hiddens"]
        super().__init__(inputs, hidden, config["conv_activation"], action_space, num_outputs, config)


class ComplexInputNetwork(Network):
    """The hidden layers come after the leaves are joined, so that an output can depend on how two leaves relate."""

    def __init__(
        self, obs_space: Space[Any], action_space: Space[Any], num_outputs: int | None, config: ModelConfig
    ) -> None:
        inputs = _JoinedLeaves(obs_space, config)
        super().__init__(inputs, config["fcnet_hiddens"], config["fcnet_activation"], action_space, num_outputs, config)


class Critic(nn.Module):
    """The value of an action in a state. The action joins the observation, or what the encoder makes of it."""

    def __init__(self, encoder: nn.Module, width: int, action_space: Box, config: ModelConfig) -> None:
        super().__init__()
        sizes = [width + math.prod(action_space.shape), *config["fcnet_hiddens"]]
        self.encoder = encoder
        self.hidden = nn.Sequential(*dense_layers(sizes, config["fcnet_activation"]))
        self.head = output_layer(sizes[-1], 1, action_space, config)

    def forward(self, obs: object, action: Tensor) -> Tensor:
        joined = torch.cat([self.encoder(obs), action.reshape(len(action), -1).float()], dim=1)
        return cast(Tensor, self.head(self.hidden(joined)).squeeze(1))


class _JoinedLeaves(nn.Module):
    def __init__(self, space: Space[Any], config: ModelConfig) -> None:
        super().__init__()
        encoders = [_leaf_encoder(leaf, config) for leaf in supported_leaves(space, "observation")]
        self.space = space
        self.leaves = nn.ModuleList(encoders)
        self.width = sum(encoder.width for encoder in encoders)

    def forward(self, obs: object) -> Tensor:
        parts = leaf_values(self.space, obs)
        return torch.cat([encode(part) for encode, part in zip(self.leaves, parts, strict=True)], dim=1)


def _leaf_encoder(space: Any, config: ModelConfig) -> ImageEncoder | OneHot | Flattening:
    if gets_convolutions(space, config):
        return ImageEncoder(space, config)
    return OneHot(space) if is_discrete(space) else Flattening(space)

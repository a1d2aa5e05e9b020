"""The pieces that networks are made of. Those that take observations say how many features they give: `width`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
import torch
from gymnasium.spaces import Box, Space
from torch import Tensor, nn

from .config import ModelConfig
from .spaces import choices, full_brightness, has_channels_first, is_continuous, is_frame_stack, is_image

_ACTIVATIONS = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "linear": nn.Identity,
}

# (channels, kernel, stride), as RLlib has them for these sizes.
_USUAL_FILTERS: dict[tuple[int, int], list[Any]] = {
    (96, 96): [(16, 8, 4), (32, 4, 2), (256, 11, 2)],
    (84, 84): [(16, 8, 4), (32, 4, 2), (256, 11, 1)],
    (64, 64): [(16, 4, 2), (32, 4, 2), (64, 4, 2), (128, 4, 2)],
    (42, 42): [(16, 4, 2), (32, 4, 2), (256, 11, 1)],
    (10, 10): [(16, 5, 2), (32, 5, 2)],
}
_LONGEST_SIDE_LEFT = 12

_Weighted = TypeVar("_Weighted", nn.Linear, nn.Conv2d)


def orthogonal(layer: _Weighted, gain: float = math.sqrt(2)) -> _Weighted:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def dense_layers(sizes: Sequence[int], activation: str) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [orthogonal(nn.Linear(inputs, outputs)), _ACTIVATIONS[activation]()]
    return layers


def output_layer(width: int, num_outputs: int, action_space: Space[Any], config: ModelConfig) -> nn.Module:
    gaussian = is_continuous(action_space) and num_outputs == 2 * math.prod(action_space.shape or ())
    if config["free_log_std"] and gaussian:
        mean = orthogonal(nn.Linear(width, num_outputs // 2), config["output_gain"])
        return MeanAndFreeLogStd(mean, config["log_std_init"])
    return orthogonal(nn.Linear(width, num_outputs), config["output_gain"])


class MeanAndFreeLogStd(nn.Module):
    """A Gaussian's inputs, with a spread that is learned but does not depend on the observation."""

    def __init__(self, mean: nn.Linear, log_std: float) -> None:
        super().__init__()
        self.mean = mean
        self.log_std = nn.Parameter(torch.full([mean.out_features], float(log_std)))

    def forward(self, features: Tensor) -> Tensor:
        mean = self.mean(features)
        return torch.cat([mean, self.log_std.expand_as(mean)], dim=-1)


class Flattening(nn.Module):
    def __init__(self, space: Any) -> None:
        super().__init__()
        self.width = math.prod(space.shape)
        self.brightness = full_brightness(space)

    def forward(self, obs: Tensor) -> Tensor:
        return _scaled(obs if obs.ndim == 2 else obs.reshape(len(obs), self.width), self.brightness)


class OneHot(nn.Module):
    offsets: Tensor

    def __init__(self, space: Space[Any]) -> None:
        super().__init__()
        lowest, counts = choices(space)
        self.width = int(counts.sum())
        self.register_buffer("offsets", torch.from_numpy(np.cumsum(counts) - counts - lowest), persistent=False)

    def forward(self, obs: Tensor) -> Tensor:
        columns = obs.reshape(len(obs), len(self.offsets)).long() + self.offsets
        return torch.zeros(len(obs), self.width, device=obs.device).scatter_(1, columns, 1.0)


class ImageEncoder(nn.Module):
    """Convolutions over an image of any size, with its channels first or last. A stack's frames are more channels."""

    def __init__(self, space: Box, config: ModelConfig) -> None:
        super().__init__()
        self.brightness = full_brightness(space)
        frame = space.shape[-3:]
        self.channels_first = has_channels_first(frame, config["channels_first"])
        channels, height, width = frame if self.channels_first else (frame[2], *frame[:2])
        channels *= math.prod(space.shape[:-3])
        filters = config["conv_filters"] or default_filters(height, width)
        size = np.array([height, width])
        layers: list[nn.Module] = []
        for number, (outputs, kernel, stride) in enumerate(filters, start=1):
            kernel, stride = np.broadcast_to(kernel, 2), np.broadcast_to(stride, 2)
            last = number == len(filters)
            padding = _padding(size, kernel, stride, last)
            if last and (kernel == size).all():  # the same sums as a convolution, at up to twice its speed
                layers += [nn.Flatten(), orthogonal(nn.Linear(int(channels * size.prod()), outputs))]
            else:
                layers.append(orthogonal(nn.Conv2d(channels, outputs, _pair(kernel), _pair(stride), _pair(padding))))
            layers.append(_ACTIVATIONS[config["conv_activation"]]())
            channels, size = outputs, (size + 2 * padding - kernel) // stride + 1
        self.convolutions = nn.Sequential(*layers)
        self.width = int(channels * size.prod())

    def forward(self, obs: Tensor) -> Tensor:
        images = _scaled((obs if self.channels_first else obs.movedim(-1, -3)).flatten(1, -3), self.brightness)
        return cast(Tensor, self.convolutions(images).flatten(1))


def gets_convolutions(space: Space[Any], config: ModelConfig) -> bool:
    return is_image(space) or (config["convolve_stacks"] and is_frame_stack(space))


def default_filters(height: int, width: int) -> list[Any]:
    """Halves the image until it is small, then sums up what is left in 256 features."""
    if (height, width) in _USUAL_FILTERS:
        return _USUAL_FILTERS[height, width]
    filters: list[Any] = []
    while max(height, width) > _LONGEST_SIDE_LEFT:
        filters.append((min(16 << len(filters), 64), 4, 2))
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    return [*(filters or [(16, 3, 1)]), (256, (height, width), 1)]


def _padding(size: np.ndarray, kernel: np.ndarray, stride: np.ndarray, last: bool) -> np.ndarray:
    """Enough for `size / stride` positions, rounded up; for the last layer, only what makes its kernel fit."""
    positions = 1 if last else -(-size // stride)
    return cast(np.ndarray, (np.maximum((positions - 1) * stride + kernel - size, 0) + 1) // 2)


def _pair(values: np.ndarray) -> tuple[int, int]:
    return int(values[0]), int(values[1])


def _scaled(obs: Tensor, brightness: float) -> Tensor:
    return obs.float() if brightness == 1 else obs.float() / brightness

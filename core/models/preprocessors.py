"""Turn whatever an environment observes into one array."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.spaces import Box, Space
from gymnasium.vector.utils import batch_space, iterate
from torch.nn import functional

from ..base.errors import InputError
from .config import ModelConfig, complete
from .spaces import (
    NESTED,
    FlatBox,
    choices,
    full_brightness,
    has_channels_first,
    is_discrete,
    is_image,
    leaf_values,
    nest,
    supported_leaves,
)

_ATARI_SHAPE = (210, 160, 3)
_ATARI_SIDE = 84


class Preprocessor:
    """Turns observations into arrays for the model. A subclass defines `transform`, and sets `observation_space`.

    :param obs_space: The space of the observations that it is given.
    :param model_config: The model's settings. Your own are under "custom_model_config".
    """

    observation_space: Any
    """The space that the results of `transform` lie in."""

    def __init__(self, obs_space: Space[Any], model_config: ModelConfig | None = None) -> None:
        self.input_space: Any = obs_space
        """The `obs_space` that it was made with."""
        self.observation_space = obs_space
        self.model_config = complete(model_config)

    def transform(self, obs: Any) -> np.ndarray:
        """The array that stands for one observation.

        :param obs: As the environment gives it, without a batch dimension.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define transform")

    def transform_batch(self, obs: object) -> np.ndarray:
        """Transforms each observation, and stacks the results. Override it to do that faster.

        :param obs: A batch, as a vector environment gives it.
        """
        return np.stack([self.transform(single) for single in iterate(self._batch_space, obs)])

    @cached_property
    def _batch_space(self) -> Space[Any]:
        return batch_space(self.input_space, 1)


class _Batched(Preprocessor):
    """Works on whole batches, and takes one observation as a batch of one."""

    def transform(self, obs: Any) -> np.ndarray:
        parts = [np.asarray(part)[None] for part in leaf_values(self.input_space, obs)]
        return self.transform_batch(nest(self.input_space, parts))[0, ...]

    def _checked(self, obs: object) -> np.ndarray:
        batch = np.asarray(obs)
        if batch.shape[1:] != self.input_space.shape:
            raise InputError(f"an observation of shape {batch.shape[1:]} does not fit the space {self.input_space}")
        return batch


class FloatPreprocessor(_Batched):
    """Changes nothing but the type, to float32."""

    def __init__(self, obs_space: Any, model_config: ModelConfig | None = None) -> None:
        super().__init__(obs_space, model_config)
        bounds = (obs_space.low, obs_space.high) if isinstance(obs_space, Box) else (0, 1)
        with np.errstate(over="ignore"):  # a bound beyond float32 is no bound
            low, high = (np.full(obs_space.shape, bound, np.float32) for bound in bounds)
        self.observation_space = Box(low, high, obs_space.shape)

    def transform_batch(self, obs: object) -> np.ndarray:
        return self._checked(obs).astype(np.float32)


class OneHotPreprocessor(_Batched):
    def __init__(self, obs_space: Space[Any], model_config: ModelConfig | None = None) -> None:
        super().__init__(obs_space, model_config)
        self._lowest, self._counts = choices(obs_space)
        self._first_columns = np.cumsum(self._counts) - self._counts
        self.observation_space = Box(0.0, 1.0, (int(self._counts.sum()),), np.float32)

    def transform_batch(self, obs: object) -> np.ndarray:
        values = self._checked(obs).reshape(-1, len(self._counts))
        chosen = values.astype(np.int64) - self._lowest
        outside = (chosen < 0) | (chosen >= self._counts)
        if outside.any():
            raise InputError(f"the observation {values[outside][0]} lies outside the space {self.input_space}")
        encoded = np.zeros((len(chosen), *self.observation_space.shape), np.float32)
        np.put_along_axis(encoded, chosen + self._first_columns, 1.0, axis=1)
        return encoded


class ImagePreprocessor(_Batched):
    """Scales bytes to [0, 1], and resizes to `dim` by `dim` where that is set. Atari frames are 84 by 84 by default."""

    def __init__(self, obs_space: Box, model_config: ModelConfig | None = None, keep_bytes: bool = False) -> None:
        super().__init__(obs_space, model_config)
        shape = obs_space.shape
        self._side = self.model_config["dim"] or (_ATARI_SIDE if shape == _ATARI_SHAPE else None)
        if self._side and is_image(obs_space):
            self._channels_first = has_channels_first(shape, self.model_config["channels_first"])
            shape = (shape[0], self._side, self._side) if self._channels_first else (self._side, self._side, shape[2])
        low, high = obs_space.low.min(), obs_space.high.max()
        self._keeps_bytes = keep_bytes and obs_space.dtype == np.uint8
        self._brightness = np.float32(full_brightness(obs_space))
        if self._keeps_bytes:
            self.observation_space = Box(int(low), int(high), shape, np.uint8)
        else:
            self.observation_space = Box(float(low / self._brightness), float(high / self._brightness), shape)

    def transform_batch(self, obs: object) -> np.ndarray:
        images = self._checked(obs)
        if images.shape[1:] != self.observation_space.shape:
            images = self._resized(images)
        return images.astype(np.uint8) if self._keeps_bytes else images.astype(np.float32) / self._brightness

    def _resized(self, images: np.ndarray) -> np.ndarray:
        channel_axis = 1 if self._channels_first else 3
        planes = torch.from_numpy(images.astype(np.float32)).movedim(channel_axis, 1)
        resized = functional.interpolate(planes, size=self._side, mode="area").movedim(1, channel_axis).contiguous()
        return (resized.round() if self._keeps_bytes else resized).numpy()


class FlatteningPreprocessor(_Batched):
    """The preprocessed leaves of a Tuple or Dict, end to end, in the space's own order."""

    def __init__(self, obs_space: Space[Any], model_config: ModelConfig | None = None) -> None:
        super().__init__(obs_space, model_config)
        found = supported_leaves(obs_space, "observation")
        self._children = [built_in_preprocessor(leaf, self.model_config) for leaf in found]
        boxes = [child.observation_space for child in self._children]
        self.observation_space = FlatBox(nest(obs_space, boxes, spaces.Tuple, spaces.Dict))

    def transform_batch(self, obs: object) -> np.ndarray:
        pairs = zip(self._children, leaf_values(self.input_space, obs), strict=True)
        parts = [child.transform_batch(part) for child, part in pairs]
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


class Chained(Preprocessor):
    """A user's preprocessor, followed by the built-in one for whatever space it gives."""

    def __init__(self, obs_space: Space[Any], first: Any, then: Preprocessor) -> None:
        super().__init__(obs_space)
        self._first, self._then = first, then
        self.observation_space = then.observation_space

    def transform(self, obs: Any) -> np.ndarray:
        transformed = self._first.transform(obs)
        try:
            return self._then.transform(transformed)
        except InputError as error:
            raise InputError(f"after {type(self._first).__name__}.transform, {error}") from error


def built_in_preprocessor(space: Any, config: ModelConfig, keep_bytes: bool = False) -> Preprocessor:
    supported_leaves(space, "observation")
    if isinstance(space, NESTED):
        return FlatteningPreprocessor(space, config)
    if is_discrete(space):
        return OneHotPreprocessor(space, config)
    if full_brightness(space) > 1 or (is_image(space) and config["dim"]):
        return ImagePreprocessor(space, config, keep_bytes)
    return FloatPreprocessor(space, config)

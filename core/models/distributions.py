"""What every action distribution offers, and the one that joins several."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import torch
from gymnasium.spaces import Space
from torch import Tensor

from .config import ModelConfig
from .spaces import leaf_values, nest, unflatten


class ActionDistribution:
    """Turns a batch of a model's outputs into actions, which have the action space's own values and shape.

    The catalog hands out a subclass in which `action_space` and `model_config` are set.

    :param inputs: The model's outputs, as `(batch, *shape)` with the shape from `required_model_output_shape`.
    """

    action_space: Any
    """The space that its actions lie in."""
    model_config: ModelConfig
    """The model's settings. Your own are under "custom_model_config"."""

    def __init__(self, inputs: Tensor) -> None:
        self.inputs = inputs

    @classmethod
    def required_model_output_shape(cls, action_space: object, model_config: ModelConfig) -> int | Sequence[int]:
        """How many outputs the model must give, or their shape, for one observation.

        :param action_space: The space that the actions must lie in.
        :param model_config: The model's settings. Your own are under "custom_model_config".
        """
        raise NotImplementedError(f"{cls.__name__} does not define required_model_output_shape")

    def sample(self, generator: torch.Generator | None = None) -> Any:
        """Draws one action for each row of the batch.

        :param generator: Draw only from this, so that a seed repeats. In training, it is on the CPU.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define sample")

    def mode(self) -> Any:
        """The action to take when not exploring."""
        raise NotImplementedError(f"{type(self).__name__} does not define mode")

    def log_prob(self, actions: Any) -> Tensor:
        """The log of each action's probability or density: one number for each row of the batch.

        :param actions: A batch, as `sample` gives it.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define log_prob")

    def entropy(self) -> Tensor:
        """In nats: one number for each row of the batch."""
        raise NotImplementedError(f"{type(self).__name__} does not define entropy")

    def sample_with_log_prob(self, generator: torch.Generator | None = None) -> tuple[Any, Tensor]:
        """Actions and their `log_prob`. Override it where the two are cheaper or more exact together.

        :param generator: As for `sample`.
        """
        actions = self.sample(generator)
        return actions, self.log_prob(actions)

    @classmethod
    def _constants(cls, action_space: object) -> dict[str, Any]:
        """Class attributes that are worked out once for a space, not at every step of a rollout."""
        return {}


class MultiActionDistribution(ActionDistribution):
    """Independent distributions, `children`, for the leaves of a Tuple or Dict. Actions are nested like the space.

    :param inputs: The model's outputs, with those of each leaf side by side in the last dimension.
    """

    child_classes: Sequence[type[ActionDistribution]]
    """The distribution class of each leaf. The catalog sets it."""
    child_sizes: list[int]
    """How many of the model's outputs each leaf takes. The catalog sets it."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__(inputs)
        parts = inputs.split(self.child_sizes, dim=-1)
        self.children = [cls(part) for cls, part in zip(self.child_classes, parts, strict=True)]
        """The distribution of each leaf, for this batch."""

    def sample(self, generator: torch.Generator | None = None) -> Any:
        return nest(self.action_space, [child.sample(generator) for child in self.children])

    def mode(self) -> Any:
        return nest(self.action_space, [child.mode() for child in self.children])

    def log_prob(self, actions: Any) -> Tensor:
        if isinstance(actions, Tensor):
            actions = unflatten(self.action_space, actions)
        parts = leaf_values(self.action_space, actions)
        return _total(child.log_prob(part) for child, part in zip(self.children, parts, strict=True))

    def entropy(self) -> Tensor:
        return _total(child.entropy() for child in self.children)


def bind(
    cls: Any, action_space: Space[Any], config: ModelConfig, shape: tuple[int, ...] = (), **attributes: Any
) -> type[ActionDistribution]:
    """A subclass of the same name that knows its space and configuration, and gets its inputs in `shape`."""
    if issubclass(cls, ActionDistribution):
        bases: tuple[type, ...] = (cls,)
        attributes |= cls._constants(action_space)
    else:
        bases = (cls, ActionDistribution)
    attributes |= {"action_space": action_space, "model_config": config, "__module__": cls.__module__}
    bound: Any = type(cls.__name__, bases, attributes)
    if len(shape) > 1:

        def reshape_inputs(self: object, inputs: Tensor) -> None:
            shaped = inputs.shape[1:][-len(shape) :] == shape
            super(bound, self).__init__(inputs if shaped else inputs.unflatten(-1, shape))

        bound.__init__ = reshape_inputs
    return cast(type[ActionDistribution], bound)


def _total(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack(list(terms)).sum(0)

"""Random numbers from a run's own generator, so that runs in one process do not disturb each other."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_DRAWS = {
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.normal, torch.bernoulli, torch.multinomial),
    *(Tensor.uniform_, Tensor.normal_, Tensor.random_, Tensor.bernoulli_, Tensor.exponential_),
}
# These take no generator in every torch that we support, so they are spelled as a fill.
_FILL_OF: dict[Callable[..., Any], Callable[..., Tensor]] = {
    torch.rand_like: Tensor.uniform_,
    torch.randn_like: Tensor.normal_,
}


class DrawingFrom(TorchFunctionMode):
    """Inside this block, and on this thread only, torch's random functions default to the given generator.

    That reaches the initialisation inside `nn.Linear` and inside users' models, which offer no way to pass one.
    """

    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__()
        self._generator = generator

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("generator") is None:
            if func in _FILL_OF and "generator" not in kwargs:
                with torch.no_grad():
                    return _FILL_OF[func](torch.empty_like(*args, **kwargs), generator=self._generator)
            if func in _DRAWS or "generator" in kwargs:
                kwargs = {**kwargs, "generator": self._generator}
        return func(*args, **kwargs)


def noise(draw: Callable[..., Tensor], like: Tensor, generator: torch.Generator | None) -> Tensor:
    """`torch.rand` or `torch.randn` in the shape of a tensor, which need not be on the generator's device."""
    device = like.device if generator is None else generator.device
    return draw(like.shape, generator=generator, dtype=like.dtype, device=device).to(like.device)

"""Adam with gradient clipping, for networks so small that Python's overhead is most of an update."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

_DEFAULTS = {"beta1": 0.9, "beta2": 0.999, "weight_decay": 0.0, "amsgrad": False, "maximize": False}


class Adam:
    """torch's fused Adam kernel, without `torch.optim.Adam`, which spends seconds on imports and checks each step.

    Gradients and moments each lie in one flat tensor, so clipping and saving are one operation. The learning rate is
    an argument of each step and no part of the state: a fork's new rate cannot be overwritten by its parent's.
    """

    def __init__(self, parameters: Iterable[Tensor], max_grad_norm: float, epsilon: float = 1e-8) -> None:
        self._parameters: list[Tensor] = [parameter for parameter in parameters if parameter.requires_grad]
        self._max_grad_norm = max_grad_norm
        self._constants: dict[str, Any] = {**_DEFAULTS, "eps": epsilon}
        for parameter in self._parameters:
            parameter.data = parameter.data.contiguous()  # The kernel pairs numbers by their place in memory.
        sizes = [parameter.numel() for parameter in self._parameters]
        first = self._parameters[0]
        self._gradient, self._mean, self._square = (first.new_zeros(sum(sizes)) for _ in range(3))
        self._gradients, self._means, self._squares = (
            [part.view_as(parameter) for part, parameter in zip(flat.split(sizes), self._parameters, strict=True)]
            for flat in (self._gradient, self._mean, self._square)
        )
        self._count = first.new_zeros(len(sizes))
        self._counts = list(self._count.unbind())
        self.gradients = dict(zip(self._parameters, self._gradients, strict=True))
        """Where `step` takes each parameter's gradient from."""

    def minimise(self, loss: Tensor, lr: float) -> None:
        """One step down the loss. Parameters of other optimisers get no gradient, which saves their share of work.

        :param loss: A single number that depends on the parameters.
        :param lr: The learning rate of this step.
        """
        self.backward(loss)
        self.step(lr)

    def backward(self, loss: Tensor) -> None:
        """Fills `gradients` by autograd."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        torch.cat([gradient.ravel() for gradient in gradients], out=self._gradient)

    @torch.no_grad()
    def step(self, lr: float) -> None:
        if self._max_grad_norm:
            norm = torch.linalg.vector_norm(self._gradient)
            self._gradient.div_(norm.div_(self._max_grad_norm).clamp_(min=1))
        self._count.add_(1)
        moments = self._means, self._squares
        torch._fused_adam_(self._parameters, self._gradients, *moments, [], self._counts, lr=lr, **self._constants)

    def state(self) -> dict[str, Any]:
        """The moments and the number of steps, for a checkpoint."""
        tensors = {"mean": self._mean, "square": self._square, "count": self._counts[0]}
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes back what `state` gave."""
        for name, tensor in {"mean": self._mean, "square": self._square, "count": self._count}.items():
            tensor.copy_(torch.from_numpy(state[name]))

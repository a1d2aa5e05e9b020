"""Backpropagation through one network. For dense layers it is written out, which halves the time of small ones."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import MeanAndFreeLogStd
from .networks import Critic, FullyConnectedNetwork

Gradients = Mapping[Tensor, Tensor]
"""For each parameter, the tensor that its gradient is written into."""

# Each function, and from the slopes at its outputs and those outputs to the slopes at its inputs.
_ACTIVATIONS: dict[type, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    nn.Tanh: (Tensor.tanh_, torch.ops.aten.tanh_backward.default),
    nn.ReLU: (Tensor.relu_, lambda slopes, outputs: torch.ops.aten.threshold_backward.default(slopes, outputs, 0)),
}


@torch.enable_grad()
def loss_with(slopes: Mapping[Tensor, Tensor]) -> Tensor:
    """A number with these derivatives by these tensors. Given to autograd as they are, they make it import sympy."""
    return reduce(torch.add, (torch.dot(values.ravel(), slope.ravel()) for values, slope in slopes.items()))


class Backprop:
    """By autograd, for any network. Slopes are a loss's derivatives by a batch of values, in their shape."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network

    def __call__(self, inputs: Tensor, *actions: Tensor) -> Tensor:
        """The network's outputs. Only a `Critic` takes actions."""
        return cast(Tensor, self._network(inputs, *actions))

    def forward(self, inputs: Tensor, *actions: Tensor) -> Tensor:
        """The outputs, detached. One call of `backward` or of `action_slopes` may follow."""
        self._actions = [each.detach().requires_grad_() for each in actions]
        with torch.enable_grad():
            self._outputs = self(inputs, *self._actions)
        return self._outputs.detach()

    def backward(self, slopes: Tensor, gradients: Gradients) -> None:
        """From the slopes at the outputs to the parameters' gradients."""
        parameters = [parameter for parameter in self._network.parameters() if parameter.requires_grad]
        if parameters:
            found = torch.autograd.grad(loss_with({self._outputs: slopes}), parameters, materialize_grads=True)
            for parameter, gradient in zip(parameters, found, strict=True):
                gradients[parameter].copy_(gradient)

    def action_slopes(self, slopes: Tensor) -> Tensor:
        """From the slopes at a critic's values to those at its actions."""
        return torch.autograd.grad(loss_with({self._outputs: slopes}), self._actions)[0]


class DenseBackprop(Backprop):
    """Runs the kernels that autograd would, so gives the same numbers, without a graph or the modules' hooks."""

    def __init__(self, network: Any, flattening: nn.Module) -> None:
        super().__init__(network)
        self._flatten = flattening.forward
        self._log_std = network.head.log_std if isinstance(network.head, MeanAndFreeLogStd) else None
        self._layers = [(each.weight, each.bias) for each in network.modules() if isinstance(each, nn.Linear)]
        self._activate, self._slopes_before_activation = _ACTIVATIONS[type(network.hidden[-1])]

    def __call__(self, inputs: Tensor, *actions: Tensor) -> Tensor:
        return self._run(inputs, actions, [])

    def forward(self, inputs: Tensor, *actions: Tensor) -> Tensor:
        self._actions, self._layer_inputs = list(actions), cast(list[Tensor], [])
        with torch.no_grad():
            return self._run(inputs, actions, self._layer_inputs)

    def _run(self, inputs: Tensor, actions: tuple[Tensor, ...], layer_inputs: list[Tensor]) -> Tensor:
        values: Tensor = self._flatten(inputs)
        if actions:
            values = torch.cat([values, actions[0].reshape(len(values), -1).float()], dim=1)
        for weight, bias in self._layers:
            layer_inputs.append(self._activate(values) if layer_inputs else values)
            values = functional.linear(values, weight, bias)
        if self._log_std is not None:
            return torch.cat([values, self._log_std.expand_as(values)], dim=1)
        return values.squeeze(1) if actions else values

    @torch.no_grad()
    def backward(self, slopes: Tensor, gradients: Gradients) -> None:
        if self._log_std is not None:
            slopes, at_log_std = slopes.chunk(2, dim=1)
            torch.sum(at_log_std, 0, out=gradients[self._log_std])
        for (weight, bias), inputs, at_outputs in zip(
            self._layers, self._layer_inputs, self._slopes(slopes), strict=True
        ):
            torch.mm(at_outputs.t(), inputs, out=gradients[weight])
            torch.sum(at_outputs, 0, out=gradients[bias])

    @torch.no_grad()
    def action_slopes(self, slopes: Tensor) -> Tensor:
        (actions,), (first_weight, _) = self._actions, self._layers[0]
        return self._slopes(slopes)[0].mm(first_weight)[:, -actions[0].numel() :].reshape(actions.shape)

    def _slopes(self, at_outputs: Tensor) -> list[Tensor]:
        """At each linear layer's outputs."""
        slopes = [at_outputs[:, None] if self._actions else at_outputs]
        for (weight, _), inputs in zip(self._layers[:0:-1], self._layer_inputs[:0:-1], strict=True):
            slopes.insert(0, self._slopes_before_activation(slopes[0].mm(weight), inputs))
        return slopes


def backprop_through(network: Any) -> Backprop:
    first: Any = network.encoder if type(network) is Critic else network
    is_dense = type(first) is FullyConnectedNetwork and len(network.hidden) and type(network.hidden[-1]) in _ACTIVATIONS
    return DenseBackprop(network, first.inputs) if is_dense else Backprop(network)

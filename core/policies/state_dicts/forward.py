"""Computes a described network with torch, so that it has gradients."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from . import network as steps


def forward(chain: steps.Chain, inputs: Tensor, weights: Mapping[str, Tensor], activation: str | None) -> Tensor:
    """For a batch. `activation` stands for those that the chain does not name."""
    x = inputs
    for step in chain:
        match step:
            case steps.Linear(name):
                x = functional.linear(x.flatten(1), weights[f"{name}.weight"], weights.get(f"{name}.bias"))
            case steps.Conv(name, stride):
                x = functional.conv2d(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"), stride)
            case steps.LayerNorm(name, epsilon):
                x = functional.layer_norm(x, x.shape[1:], weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon)
            case steps.Activation(name):
                x = getattr(torch.nn, steps.ACTIVATIONS[str(name or activation)])()(x)
            case steps.Standardize(mean, variance, epsilon):
                x = (x.flatten(1) - weights[mean].flatten()) / (weights[variance].flatten().sqrt() + epsilon)
            case steps.Unstandardize(mean, variance):
                x = x * weights[variance].sqrt() + weights[mean]
            case steps.Affine(scale, bias):
                x = x * weights[scale].flatten() + weights[bias].flatten()
            case steps.Clamp(limit):
                x = x.clamp(-limit, limit)
            case steps.Divide(divisor):
                x = x / divisor
    return x

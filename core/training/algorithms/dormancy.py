"""The share of a policy's hidden units that have stopped telling observations apart."""

from functools import partial

import torch
from torch import Tensor, nn

from .policy import Policy

THRESHOLD = 0.025
"""As in Sokar et al. (2023), "The Dormant Neuron Phenomenon in Deep Reinforcement Learning"."""
_ACTIVATIONS = nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Sigmoid


@torch.no_grad()
def dormant_by_layer(policy: Policy, inputs: Tensor) -> dict[str, float]:
    """A unit is dormant when it is all but silent beside its layer, or all but constant, as a saturated tanh is."""
    shares: dict[str, float] = {}
    last_layer = [""]

    def note_layer(name: str, *_: object) -> None:
        last_layer[0] = name

    def measure(_module: nn.Module, _inputs: object, outputs: Tensor) -> None:
        units = outputs.movedim(1, 0).flatten(1)
        size = units.abs().mean(dim=1)
        dormant = (size <= THRESHOLD * size.mean()) | (units.std(dim=1, correction=0) <= THRESHOLD * size)
        shares[last_layer[0]] = float(dormant.float().mean()) if size.isfinite().all() else float("nan")

    hooks = []
    for name, module in policy.networks.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d):
            hooks.append(module.register_forward_hook(partial(note_layer, name)))
        elif isinstance(module, _ACTIVATIONS):
            hooks.append(module.register_forward_hook(measure))
    try:
        policy.assess(inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return shares

"""A model in a few lines, to be shown before it is trained."""

from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Layer:
    name: str
    description: str
    parameters: int


@dataclass(frozen=True)
class ModelSummary:
    name: str
    layers: tuple[Layer, ...]
    parameters: int

    def __str__(self) -> str:
        width = max((len(layer.description) for layer in self.layers), default=0)
        rows = [
            f"  {layer.description:<{width}}  {layer.parameters:>9,}" if layer.parameters else f"  {layer.description}"
            for layer in self.layers
        ]
        return "\n".join([f"{self.name}, {self.parameters:,} parameters", *rows])


def summarize(model: nn.Module) -> ModelSummary:
    layers = []
    for name, module in model.named_modules():
        own = sum(parameter.numel() for parameter in module.parameters(recurse=False))
        is_leaf = next(module.children(), None) is None
        if own or (is_leaf and not isinstance(module, nn.Identity | nn.Sequential)):
            layers.append(Layer(name, _describe(module), own))
    return ModelSummary(type(model).__name__, tuple(layers), sum(parameter.numel() for parameter in model.parameters()))


def _describe(module: nn.Module) -> str:
    match module:
        case nn.Linear():
            details = f"{module.in_features} → {module.out_features}"
        case nn.Conv2d():
            kernel, stride = ("×".join(map(str, extent)) for extent in (module.kernel_size, module.stride))
            details = f"{module.in_channels} → {module.out_channels}, kernel {kernel}, stride {stride}"
        case nn.RNNBase():
            details = f"{module.input_size} → {module.hidden_size}"
        case nn.Flatten():
            details = ""
        case _:
            details = module.extra_repr()
    return f"{type(module).__name__} {details}".strip()

"""Any other state dict that is a plain multilayer perceptron. The user says what the file cannot."""

import re
from itertools import groupby
from pathlib import Path

from ..mismatches import Mismatch
from .loader import FoundPolicy, Settings, StateDictLoader, setting
from .network import Activation, Architecture, Shapes, UnknownNetworkError, mlp, some_of
from .stored import Stored

MOST_LAYERS = 64
_EXPLORATION = re.compile(r"(^|\.)((actor|action|policy|pi)_)?(log_?std\w*|std|sigma|log_alpha)$")
"""Greedy actions do not depend on these."""


class MlpLoader(StateDictLoader):
    title = "plain weights"

    def recognizes(self, checkpoint: Path) -> bool:
        return bool(self._tensor_names(checkpoint))

    def read(self, checkpoint: Path) -> Stored:
        stored = super().read(checkpoint)
        is_one_layer = stored.tensors.keys() <= {"weight", "bias"}
        return Stored({f"layer.{name}": each for name, each in stored.tensors.items()}) if is_one_layer else stored

    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        paths, mismatches = mlp_paths(stored.shapes), unused_tensors(checkpoint, stored.shapes)
        networks = [
            Architecture(title=title, actor=mlp(layers, Activation(None)), output=None, mismatches=mismatches)
            for title, layers in paths.items()
        ]
        return FoundPolicy(networks, gamma=setting(settings, "gamma"))


def mlp_paths(shapes: Shapes) -> dict[str, list[str]]:
    """The ways from an input to an output through linear layers, each under a name for the user to choose by."""
    weights = {name.removesuffix("weight").rstrip("."): shape for name, shape in shapes.items() if "weight" in name}
    others = [name for name in shapes if "weight" in name and not (name.endswith(".weight") and len(shapes[name]) == 2)]
    if others or not 0 < len(weights) <= MOST_LAYERS:
        raise UnknownNetworkError("it is no plain MLP" + (f", as it has {some_of(others)}" if others else ""))
    blocks: list[list[str]] = []
    for _, siblings in groupby(weights, key=lambda name: name.rpartition(".")[0]):
        names = list(siblings)
        if len({name.rstrip("0123456789") for name in names}) == 1:  # safetensors puts 10 before 2
            names.sort(key=lambda name: (len(name), name))
        blocks.append(names[:1])
        for name in names[1:]:
            if weights[name][1] == weights[blocks[-1][-1]][0]:
                blocks[-1].append(name)
            else:
                blocks.append([name])

    def continues(head: list[str], body: list[str]) -> bool:
        return weights[body[-1]][0] == weights[head[0]][1] != weights[body[0]][1]

    paths = []
    for body in (block for block in blocks if not any(continues(block, other) for other in blocks)):
        paths += [body + head for head in blocks if continues(head, body)] or [body]
    return {_title(path, paths): path for path in paths}


def unused_tensors(checkpoint: Path, shapes: Shapes) -> tuple[Mismatch, ...]:
    """What lies beside the layers may be a normaliser, which only the user's code knows how to apply."""
    names = [
        name
        for name, shape in shapes.items()
        if shape and not (name.endswith((".weight", ".bias")) or _EXPLORATION.search(name))
    ]
    if not names:
        return ()
    refusal = (
        f"{checkpoint.name} also holds {some_of(names)}, which a plain MLP does not use. Give a policy file (--policy)"
    )
    return (Mismatch(f"it plays without {some_of(names)}", refusal),)


def _title(path: list[str], paths: list[list[str]]) -> str:
    if len(paths) == 1:
        return "A plain MLP"
    parent = path[-1].rpartition(".")[0]
    return parent if parent and sum(each[-1].rpartition(".")[0] == parent for each in paths) == 1 else path[-1]

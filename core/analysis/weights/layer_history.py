"""Each layer's norm and change at each checkpoint of a run."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...base.errors import InputError, describe
from ...base.progress import Progress
from ...formats.checkpoints.opening import open_weights
from ...formats.checkpoints.tensor import StoredTensor
from ...remote.fetching import unfetched
from ...runs import Checkpoint
from ...runs.tags import natural_key
from .changes import Sums, sums_of

_ROLE = re.compile(r"[./](weight|bias|kernel)(_\w+)?(:0)?$")
NOT_FETCHED = "it is still on its host: see File > Fetch the run's videos and checkpoints"


def layer_of(tensor_name: str) -> str:
    return _ROLE.sub("", tensor_name) or tensor_name


@dataclass(frozen=True)
class LayerMeasures:
    """Of one checkpoint, by layer."""

    checkpoint: Checkpoint
    norms: Mapping[str, float] = field(default_factory=dict)
    changes: Mapping[str, float] = field(default_factory=dict)
    """Relative to the last readable checkpoint before it."""
    problem: str = ""


class LayerHistory:
    """Remembers what it has measured, so a growing run costs only its new checkpoints. For one thread at a time."""

    def __init__(self) -> None:
        self._known: dict[tuple[Checkpoint | None, Checkpoint], LayerMeasures] = {}

    def of(self, checkpoints: Sequence[Checkpoint], progress: Progress) -> list[LayerMeasures]:
        previous: Checkpoint | None = None
        readings, used = [], {}
        for checkpoint in progress.over(checkpoints):
            key = previous, checkpoint
            if unfetched([checkpoint.file]):
                readings.append(LayerMeasures(checkpoint, problem=NOT_FETCHED))
                continue
            if key not in self._known:
                self._known[key] = _read(previous, checkpoint, progress)
            used[key] = self._known[key]
            readings.append(used[key])
            previous = previous if used[key].problem else checkpoint
        self._known = used
        return readings


def first_nan(readings: Sequence[LayerMeasures]) -> tuple[Checkpoint, list[str]] | None:
    """With the layers that have one. An infinity counts unless it was there from the start, as in a mask."""
    masks = {layer for reading in readings[:1] for layer, norm in reading.norms.items() if math.isinf(norm)}
    for reading in readings:
        norms = reading.norms.items()
        if layers := [layer for layer, norm in norms if math.isnan(norm) or (math.isinf(norm) and layer not in masks)]:
            return reading.checkpoint, sorted(layers, key=natural_key)
    return None


def _read(previous: Checkpoint | None, checkpoint: Checkpoint, progress: Progress) -> LayerMeasures:
    sums: dict[str, Sums] = {}
    new_layers = set()
    try:
        earlier = _earlier_tensors(previous, progress)
        for name, tensor in open_weights(checkpoint.file, progress).tensors.items():
            progress.check()
            if not tensor.is_integral:
                layer, old = layer_of(name), earlier.get(name)
                if not (old and old.shape == tensor.shape):
                    old = tensor
                    new_layers.add(layer)
                sums[layer] = sums.get(layer, Sums()) + sums_of(old, tensor, progress)
    except (InputError, OSError) as error:
        return LayerMeasures(checkpoint, problem=describe(error))
    changes = {layer: each.relative_change for layer, each in sums.items() if layer not in new_layers}
    return LayerMeasures(checkpoint, {layer: each.norm for layer, each in sums.items()}, changes)


def _earlier_tensors(previous: Checkpoint | None, progress: Progress) -> Mapping[str, StoredTensor]:
    try:
        return open_weights(previous.file, progress).tensors if previous else {}
    except (InputError, OSError):  # pruned since it was measured
        return {}

"""What RLlib's connectors did to observations. Of those that a user adds, only `MeanStdFilter` is known."""

import base64
import io
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...formats.checkpoints.tensor import StoredTensor
from ...formats.fileio.damage import errors_naming
from ...formats.pickles.loading import read_pickle
from ..mismatches import Mismatch
from .network import Chain, Clamp, Standardize

_PIPELINE = "env_runner/env_to_module_connector"
_FILTER = "MeanStdFilter"
_KNOWN = {
    _FILTER,
    "AddObservationsFromEpisodesToBatch",
    "AddStatesFromEpisodesToBatch",
    "AddTimeDimToBatchAndZeroPad",
    "BatchIndividualItems",
    "FlattenObservations",
    "NumpyToTensor",
}
_MEAN, _VARIANCE = f"{_FILTER}.mean", f"{_FILTER}.variance"
_EPSILON = 1e-6
_LARGEST_ARRAY_BYTES = 1 << 26


def filter_of(algorithm: Path | None) -> tuple[Chain, dict[str, StoredTensor]]:
    """The steps of its `MeanStdFilter` and their tensors, which are empty where it saved none."""
    if algorithm is None or not (file := algorithm / _PIPELINE / _FILTER / "state.pkl").is_file():
        return (), {}
    match read_pickle(file):
        case {None: {"running_stats": [{"num_pushes": int(count)} as statistics]} as state} if count > 1:
            with errors_naming(file):
                mean, squares = (_array(statistics[name]) for name in ("mean_array", "sum_sq_diff_array"))
            arrays = {
                _MEAN: mean if state.get("de_mean_to_zero") else np.zeros_like(mean),
                _VARIANCE: squares / (count - 1) if state.get("de_std_to_one") else np.ones_like(mean),
            }
            clipping = [Clamp(limit)] if (limit := state.get("clip_by_value")) else []
            steps: Chain = Standardize(_MEAN, _VARIANCE, _EPSILON), *clipping
            return steps, {name: StoredTensor.of_array(file, array) for name, array in arrays.items()}
    return (), {}


def connector_mismatches(algorithm: Path | None, config: Mapping[str, Any]) -> tuple[Mismatch, ...]:
    missing = []
    if config.get("_env_to_module_connector"):
        names = _connector_names(algorithm) or ["env_to_module_connector"]
        missing += [name for name in names if name not in _KNOWN or (name == _FILTER and not filter_of(algorithm)[0])]
    if config.get("_module_to_env_connector"):
        missing.append("module_to_env_connector")
    refusal = "it was trained with its own {}, which Rollscope cannot repeat. Give a policy file (--policy)"
    return tuple(Mismatch(f"it plays without its {name}", refusal.format(name)) for name in missing)


def _connector_names(algorithm: Path | None) -> list[str]:
    if algorithm and (file := algorithm / _PIPELINE / "class_and_ctor_args.pkl").is_file():
        match read_pickle(file):
            case {"ctor_args_and_kwargs": (_, {"connectors": list(connectors)})}:
                kinds = (each[0] if isinstance(each, tuple) else each for each in connectors)
                names = (str(getattr(kind, "name", "_")) for kind in kinds)
                return ["connector" if name.startswith("_") else name for name in names]
    return []


def _array(text: str) -> NDArray[Any]:
    data = zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST_ARRAY_BYTES)
    return np.asarray(np.load(io.BytesIO(data)), np.float64)

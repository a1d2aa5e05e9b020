"""Spaces as plain values, so that a policy can be rebuilt without making its environment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from ...base.errors import InputError
from ...models.spaces import Simplex

_ROLES = ("observation", "action")


def describe_spaces(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> dict[str, Any]:
    return dict(zip(_ROLES, map(_described, (observation_space, action_space)), strict=True))


def rebuild_spaces(saved: Mapping[str, Any]) -> list[spaces.Space[Any]]:
    return [_rebuilt(saved[role]) for role in _ROLES]


def check_spaces_fit(checkpoint: Path, saved: Mapping[str, Any], *given: spaces.Space[Any]) -> None:
    for role, space in zip(_ROLES, given, strict=True):
        if not _same_layout(saved[role], _described(space)):
            misfit = f"the {role} space {_rebuilt(saved[role])}, which does not fit {space}"
            raise InputError(f"{checkpoint} was trained for {' '.join(misfit.split())}")


def _described(space: spaces.Space[Any]) -> dict[str, Any]:
    match space:
        case Simplex():
            return {"kind": "Simplex", "n": space.shape[0]}
        case spaces.Box():
            return {"kind": "Box", "shape": list(space.shape), "low": space.low.copy(), "high": space.high.copy()}
        case spaces.Discrete():
            return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"kind": "MultiDiscrete", "n": space.nvec.tolist(), "start": space.start.tolist()}
        case spaces.MultiBinary():
            return {"kind": "MultiBinary", "shape": list(space.shape), "size": np.asarray(space.n).tolist()}
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [_described(part) for part in space.spaces]}
        case spaces.Dict():
            return {"kind": "Dict", "keys": list(space), "parts": [_described(part) for part in space.values()]}
    return {"kind": type(space).__name__}


def _rebuilt(saved: Mapping[str, Any]) -> spaces.Space[Any]:
    """A kind that only a user's preprocessor understands, such as Text, comes back as a bare Space."""
    parts = [_rebuilt(part) for part in saved.get("parts", ())]
    match saved["kind"]:
        case "Simplex":
            return Simplex(saved["n"])
        case "Box":
            return spaces.Box(saved["low"], saved["high"], dtype=saved["low"].dtype)
        case "Discrete":
            return spaces.Discrete(saved["n"], start=saved["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(np.array(saved["n"]), start=np.array(saved["start"]))
        case "MultiBinary":
            return spaces.MultiBinary(saved["size"])
        case "Tuple":
            return spaces.Tuple(parts)
        case "Dict":
            return spaces.Dict(list(zip(saved["keys"], parts, strict=True)))
    return spaces.Space()


def _same_layout(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether a network for one described space suits the other. A Box's bounds may differ."""
    names = ("kind", "shape", "n", "start", "keys")
    parts, other_parts = first.get("parts", ()), second.get("parts", ())
    return (
        all(first.get(name) == second.get(name) for name in names)
        and len(parts) == len(other_parts)
        and all(map(_same_layout, parts, other_parts))
    )

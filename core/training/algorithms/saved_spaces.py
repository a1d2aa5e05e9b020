"""Spaces as plain values, so that a policy can be rebuilt without making its environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ...models.spaces import Simplex


def describe_space(space: spaces.Space[Any]) -> dict[str, Any]:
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
            return {"kind": "Tuple", "parts": [describe_space(part) for part in space.spaces]}
        case spaces.Dict():
            return {"kind": "Dict", "keys": list(space), "parts": [describe_space(part) for part in space.values()]}
    return {"kind": type(space).__name__}


def rebuild_space(saved: Mapping[str, Any]) -> spaces.Space[Any]:
    """A kind that only a user's preprocessor understands, such as Text, comes back as a bare Space."""
    parts = [rebuild_space(part) for part in saved.get("parts", ())]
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


def same_layout(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether a network for one described space suits the other. A Box's bounds may differ."""
    names = ("kind", "shape", "n", "start", "keys")
    parts, other_parts = first.get("parts", ()), second.get("parts", ())
    return (
        all(first.get(name) == second.get(name) for name in names)
        and len(parts) == len(other_parts)
        and all(map(same_layout, parts, other_parts))
    )

"""Hparams are flat: nested keys are joined with dots."""

from collections.abc import Mapping
from typing import Any


def flatten(nested: Mapping[Any, Any], separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping) and value:
            flat |= {f"{key}{separator}{inner}": leaf for inner, leaf in flatten(value, separator).items()}
        else:
            flat[str(key)] = value
    return flat

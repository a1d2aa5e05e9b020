"""Settings that are known to work, by environment or kind of task, and algorithm."""

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from ....resources import RESOURCES
from ..algorithms.registry import config_class
from .algorithm_config import AlgorithmConfig


@cache
def presets() -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
    """Environment id, then algorithm, then the settings that differ from the defaults."""
    return tomllib.loads((RESOURCES / "presets.toml").read_text(encoding="utf-8"))


@cache
def kind_defaults() -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
    """Kind of task, then algorithm or "all", then the settings that differ from the defaults."""
    return tomllib.loads((RESOURCES / "task_kinds.toml").read_text(encoding="utf-8"))


def make_config(
    algo: str, env_id: str | None = None, settings: Mapping[str, object] | None = None, kind: str | None = None
) -> AlgorithmConfig:
    """The algorithm's defaults, then the environment's preset or else those for its `kind`, then `settings`."""
    for_kind = kind_defaults().get(kind or "", {})
    preset = presets().get(env_id or "", {}).get(algo, for_kind.get(algo, {}))
    return config_class(algo)(**{**for_kind.get("all", {}), **preset}).changed(settings or {})

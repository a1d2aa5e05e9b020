"""Rollscope's own Trainables by name. Each is imported only when a run needs it."""

from importlib import import_module
from types import ModuleType

from ..base.errors import InputError
from .config.algorithms import CONFIGS
from .trainable import Trainable

_WITH_OWN_PACKAGE = {"index_search": "IndexSearch"}
"""Those that are no RL algorithm, with their class. Each has a package in `core` of its name, with the
modules `trainable`, `config` (its `SETTINGS`) and `command_line`."""


def built_in_trainable(name: str) -> type[Trainable]:
    if name not in CONFIGS:
        return getattr(own_module(name, "trainable"), _WITH_OWN_PACKAGE[name])
    from .algorithms.registry import algorithm_class

    return algorithm_class(name)


def own_module(name: str, module: str) -> ModuleType:
    if name not in _WITH_OWN_PACKAGE:
        known = ", ".join([*CONFIGS, *_WITH_OWN_PACKAGE])
        raise InputError(f"this Rollscope has no trainer named {name!r}: it has {known}")
    return import_module(f"..{name}.{module}", __package__)

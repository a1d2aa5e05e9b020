"""The Trainables that a run names by a word: algorithms, and Rollscope's others. Each is imported only when needed."""

from importlib import import_module
from types import ModuleType

from ..base.errors import InputError
from .algorithms.registry import algorithm_class
from .trainable import WITH_OWN_PACKAGE, Trainable


def built_in_trainable(name: str) -> type[Trainable]:
    if name not in WITH_OWN_PACKAGE:
        return algorithm_class(name)
    trainable: type[Trainable] = getattr(own_module(name, "trainable"), WITH_OWN_PACKAGE[name])
    return trainable


def own_module(name: str, module: str) -> ModuleType:
    if name not in WITH_OWN_PACKAGE:
        raise InputError(f"this Rollscope has no trainer named {name!r}")
    return import_module(f"..{name}.{module}", __package__)

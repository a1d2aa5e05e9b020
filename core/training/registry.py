"""Rollscope's own Trainables by name. Each is imported only when a run needs it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from ..base.errors import InputError
from .algorithms.config import CONFIGS
from .trainable import Trainable


def _algorithm(algo: str) -> type[Trainable]:
    from .algorithms.registry import algorithm_class

    return algorithm_class(algo)


_LOADERS: dict[str, Callable[[], type[Trainable]]] = {algo: partial(_algorithm, algo) for algo in CONFIGS}
_LOADERS["index_search"] = lambda: import_module("..index_search.trainable", __package__).IndexSearch


def built_in_trainable(name: str) -> type[Trainable]:
    if name not in _LOADERS:
        raise InputError(f"this Rollscope has no trainer named {name!r}: it has {', '.join(_LOADERS)}")
    return _LOADERS[name]()

"""Finds an algorithm by its name. torch is imported only then."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..config.algorithms import config_class

if TYPE_CHECKING:
    from .algorithm import Algorithm


def algorithm_class(algo: str) -> "type[Algorithm]":
    name = config_class(algo).algo
    return getattr(import_module(f".{name}", __package__), name.upper())

"""Finds the readers, so that adding a format touches nothing but its own module."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from . import readers
from .reader import Reader


@cache
def all_readers() -> tuple[type[Reader], ...]:
    """In the order in which they are offered a file."""
    modules = [import_module(f"{readers.__name__}.{info.name}") for info in pkgutil.iter_modules(readers.__path__)]
    found = [
        member
        for module in modules
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Reader) and member.__module__ == module.__name__ and not inspect.isabstract(member)
    ]
    return tuple(sorted(found, key=lambda reader: reader.generality))

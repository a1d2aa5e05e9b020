"""Finds the readers, so that adding a format touches nothing but its own package."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from .. import formats
from .reader import Reader


@cache
def all_readers() -> tuple[type[Reader], ...]:
    """Those in each format's `reader.py` or `*_reader.py`, in the order in which they are offered a file."""
    names = [info.name for info in pkgutil.walk_packages(formats.__path__, f"{formats.__name__}.")]
    found = [
        member
        for name in names
        if name.endswith("reader") and name != Reader.__module__
        for _, member in inspect.getmembers(import_module(name), inspect.isclass)
        if issubclass(member, Reader) and member.__module__ == name and not inspect.isabstract(member)
    ]
    return tuple(sorted(found, key=lambda reader: reader.generality))

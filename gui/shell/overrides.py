"""Keeps an exception in an override of a Qt method from crashing the process.

Python 3.11 makes the object for an exception such as `IndexError` only once something catches it. PySide reads that
object when an override fails, and crashes where there is none yet. So every override catches and raises again.
"""

import sys
from collections.abc import Callable
from functools import wraps
from inspect import isfunction

from PySide6.QtCore import QObject

_PACKAGE = __name__.partition(".")[0]


def guard_overrides() -> None:
    """For our subclasses of `QObject` that are defined from now on."""
    if sys.version_info < (3, 12):
        setattr(QObject, "__init_subclass__", classmethod(_guard_class))  # noqa: B010


def _guard_class(subclass: type) -> None:
    if subclass.__module__.partition(".")[0] != _PACKAGE:
        return
    qt_bases = [base for base in subclass.__mro__ if base.__module__.startswith("PySide6.")]
    for name, method in list(vars(subclass).items()):
        if isfunction(method) and not name.startswith("_") and any(name in vars(base) for base in qt_bases):
            setattr(subclass, name, _guarded(method))


def _guarded(method: Callable[..., object]) -> Callable[..., object]:
    def with_arguments(*arguments: object, **keywords: object) -> object:
        try:
            return method(*arguments, **keywords)
        except BaseException:
            raise

    def without_arguments(self: object) -> object:
        return with_arguments(self)

    # A signal passes a slot as many arguments as its code takes, so `clicked` would pass one to `reject`.
    return wraps(method)(without_arguments if method.__code__.co_argcount == 1 else with_arguments)

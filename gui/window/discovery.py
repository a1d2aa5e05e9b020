"""Finds the panels, so that no list of them is kept by hand."""

import inspect
import pkgutil
from importlib import import_module

from .. import panels
from ..shell.panel import Panel


def panel_modules() -> list[str]:
    return [f"{panels.__name__}.{info.name}.panel" for info in pkgutil.iter_modules(panels.__path__)]


def panel_classes() -> list[type[Panel]]:
    """Every `Panel` that a `gui/panels/<name>/panel.py` defines, in the order of the default layout."""
    found = [
        member
        for module in map(import_module, panel_modules())
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Panel) and member.__module__ == module.__name__
    ]
    return sorted(found, key=lambda panel: (panel.place.value, panel.order))

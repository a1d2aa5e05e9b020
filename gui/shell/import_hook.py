"""Keeps PySide from reading the source of every module that is imported after it.

It looks for users of `from __feature__`, which Rollscope has none of. That opens each file a second time, for a
twentieth of a launch, and leaves all of torch's source in memory.
"""

import sys

import PySide6  # noqa: F401 - it installs the hook


def spare_imports() -> None:
    """Does nothing where PySide has changed this private function."""
    if feature := sys.modules.get("shibokensupport.feature"):
        vars(feature)["_mod_uses_pyside"] = lambda module: False

"""Takes out the import hook with which PySide looks for `from __feature__`, which Rollscope does not use.

It reads the source of every module again, for a twentieth of a launch, and keeps torch 2.6 from tracing a model.
"""

import builtins

import PySide6.QtCore  # noqa: F401 - it installs the hook


def remove_import_hook() -> None:
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)

"""How a run records the function or class that it was given."""

import sys
from collections.abc import Callable
from pathlib import Path

from ..formats.rollscope.recipe import CodeName
from .trainable import Trainable


def name_of(code: Callable[..., object]) -> CodeName:
    module = getattr(code, "__module__", None) or ""
    # A file that was run rather than imported leaves no module, but its functions know where they are from.
    compiled = getattr(code.step if isinstance(code, type) and issubclass(code, Trainable) else code, "__code__", None)
    file = getattr(sys.modules.get(module), "__file__", None) or (compiled and compiled.co_filename)
    name = getattr(code, "__qualname__", f"<{type(code).__name__}>")
    return CodeName(module, name, str(Path(file).resolve()) if file and Path(file).is_file() else None)

"""Ids that name a module with a PettingZoo `parallel_env`. Nothing here imports such a module, or Gymnasium."""

import re
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from ...base.plugins import loaded_modules

ENTRY_POINT = "parallel_env"
_WELL_KNOWN = re.compile(r"(mpe2|magent2\.environments|pettingzoo\.(atari|butterfly|sisl|classic))\.[a-z]\w*_v\d+")
_LISTED = "mpe2"


def is_well_known(env_id: str) -> bool:
    """Whether it is one of the Farama Foundation's, which need no more consent than Gymnasium's own."""
    return _WELL_KNOWN.fullmatch(env_id) is not None


def names_own_module(env_id: str) -> bool:
    """Whether it is any other such module, as its source tells: a half-typed id must not run some other script."""
    parts = env_id.split(".")
    if is_well_known(env_id) or not all(map(str.isidentifier, parts)):
        return False
    if module := loaded_module(env_id):
        return hasattr(module, ENTRY_POINT)
    with suppress(ValueError, OSError):
        spec = find_spec(parts[0])
        for part in parts[1:]:  # find_spec would import the packages on the way
            folders = list(spec.submodule_search_locations or ()) if spec else []
            spec = PathFinder.find_spec(part, folders)
        return bool(spec and spec.origin and ENTRY_POINT.encode() in Path(spec.origin).read_bytes())
    return False


def loaded_module(name: str) -> ModuleType | None:
    """A plugin goes by the name of its file."""
    plugins = (each for each in loaded_modules() if Path(each.__file__ or "").stem == name)
    return next(plugins, sys.modules.get(name))


def team_ids() -> list[str]:
    """Those that the `pettingzoo` extra has installed."""
    spec = find_spec(_LISTED)
    files = Path(spec.origin).parent.glob("*.py") if spec and spec.origin else ()
    return sorted(filter(is_well_known, (f"{_LISTED}.{file.stem}" for file in files)))


def well_known_id(kind: type) -> str | None:
    """Of an environment's class, among the modules that are loaded."""
    if own := vars(kind).get("_registered_id"):
        return str(own)
    loaded = filter(is_well_known, list(sys.modules))
    return next((name for name in loaded if getattr(sys.modules[name], "raw_env", None) is kind), None)

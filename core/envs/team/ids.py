"""Ids that name a module with a PettingZoo `parallel_env`. Nothing here imports such a module, or Gymnasium."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

_WELL_KNOWN = re.compile(r"(mpe2|magent2\.environments|pettingzoo\.(atari|butterfly|sisl|classic))\.[a-z]\w*_v\d+")
_LISTED = "mpe2"


def is_well_known(env_id: str) -> bool:
    """Whether it is one of the Farama Foundation's, which need no more consent than Gymnasium's own."""
    return _WELL_KNOWN.fullmatch(env_id) is not None


def names_own_module(env_id: str) -> bool:
    """Whether it could be any other module. Gymnasium's ids end in a version such as "-v1", so none of them can."""
    if is_well_known(env_id) or not all(map(str.isidentifier, env_id.split("."))):
        return False
    package = env_id.partition(".")[0]
    return package in sys.modules or find_spec(package) is not None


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

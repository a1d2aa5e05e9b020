"""The time up to which a file is known, against which its silence is measured."""

import time
from pathlib import Path

from .address import address_of

_listed_at: dict[Path, float] = {}


def now_at(path: Path) -> float:
    """Unix seconds: now, or for a mirror the host's time when that was last brought up to date."""
    if not (_listed_at and address_of(path)):
        return time.time()
    return max((at for root, at in list(_listed_at.items()) if path.is_relative_to(root)), default=time.time())


def is_listed(path: Path) -> bool:
    """Whether it lies in a mirror that this process keeps. Any other may be long out of date."""
    return any(map(path.is_relative_to, list(_listed_at)))


def note_listing(root: Path, host_time: float) -> None:
    _listed_at[root] = host_time

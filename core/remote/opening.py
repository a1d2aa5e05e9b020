"""From what a script or a command was given to a local path, by way of a mirror where it is remote."""

import os
import posixpath
import re
from pathlib import Path

from ..base.progress import Progress
from .address import Address, parse_address
from .following import MirrorStatus, sync_once
from .transport import UnreachableError

FOLDERS_UP = 3
_SIGN_OF_RUN = re.compile(r"run\.json|result\.json|progress\.csv|.*tfevents.*|.*monitor\.csv|.*vecnorm.*\.pkl", re.I)

last_statuses: dict[Path, MirrorStatus] = {}
"""By mirror, how it fared when it was last brought up to date from here."""


def address_in(given: object) -> Address | None:
    """Only text is an address: `Path` would turn `s3://bucket` into a host called s3."""
    return parse_address(given) if isinstance(given, str) else None


def local_path(given: str | os.PathLike[str], progress: Progress | None = None) -> Path:
    if not (address := address_in(given)):
        return Path(given).expanduser()
    last_statuses[address.local] = sync_once(address, progress or Progress())
    return address.local


def local_checkpoint(given: str | os.PathLike[str], progress: Progress | None = None) -> Path:
    """A remote one comes with the logs of its run, which name its environment."""
    if not (address := address_in(given)):
        return Path(given).expanduser()
    try:
        run = _run_around(address, progress or Progress())
    except UnreachableError:
        if not address.local.exists():
            raise
        return address.local
    local_path(str(run), progress)
    return address.local if address.local.exists() else local_path(given, progress)


def _run_around(checkpoint: Address, progress: Progress) -> Address:
    """The checkpoint itself if no folder near it looks like a run's. A home folder never does."""
    from .connections import connection_to

    connection, folder = connection_to(checkpoint), checkpoint.path
    connection.connect(progress)
    for _ in range(FOLDERS_UP):
        if (folder := posixpath.dirname(folder)) in ("", "/"):
            break
        names = connection.call(lambda transport, folder=folder: transport.names_in(folder))  # type: ignore[misc]
        if any(map(_SIGN_OF_RUN.fullmatch, names)):
            return checkpoint.at(folder)
    return checkpoint

"""What Ray's workers do."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from ....base.errors import describe
from ....formats.rollscope.writer_file import has_writer
from ...control import POLL_EVERY_S
from ...loop import execute
from ..failure import Failure
from ..serialization import unpack

MARKER_WAIT_S = 3.0
"""A network file system may take a moment to show a new file."""
LOCK_WAIT_S = 60.0
"""A worker may outlive its node for a while, and hold the run's lock."""


def storage_fault(marker: Path) -> str | None:
    """The driver has made `marker`. A folder of the same name on this machine's own disk does not hold it."""
    deadline = time.monotonic() + MARKER_WAIT_S
    try:
        while not marker.exists():
            if time.monotonic() > deadline:
                there = "is another folder there" if marker.parent.is_dir() else "does not exist there"
                return f"{marker.parent} {there}. Choose a folder that every node has mounted at the same path"
            time.sleep(POLL_EVERY_S)
        tempfile.TemporaryFile(dir=marker.parent, prefix=".").close()
    except OSError as error:
        return f"it cannot write in {marker.parent} ({error.strerror or describe(error)})"
    return None


def do_job(packed_job: bytes, marker: Path, variables: Mapping[str, str]) -> Failure | None:
    """Ray calls this again, on any node, when the worker dies."""
    os.environ.update(variables)
    # The node may have joined since the start.
    if fault := storage_fault(marker):
        return Failure(f"the Ray node {socket.gethostname()} cannot use the storage: {fault}", refused=True)
    try:
        job = unpack(packed_job)
        deadline = time.monotonic() + LOCK_WAIT_S
        while has_writer(job.present_folder()) and time.monotonic() < deadline:
            time.sleep(POLL_EVERY_S)
        execute(job.continued(), threading.Event())
    except Exception as error:
        return Failure.of(error)
    return None

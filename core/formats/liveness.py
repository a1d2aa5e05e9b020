"""The status of a run whose log does not say that it ended."""

from ..remote.clock import now_at
from ..runs import Status
from .reader import File

GIVEN_UP_AFTER_S = 600.0


def unended_status(heartbeat: File) -> Status:
    """Goes by a file that the writer touches every few seconds while it lives."""
    silent_s = abs(now_at(heartbeat.path) - heartbeat.stamp.modified_ns / 1e9)
    return Status.RUNNING if silent_s < GIVEN_UP_AFTER_S else Status.INTERRUPTED

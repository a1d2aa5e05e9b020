"""The status of a run whose log does not say that it ended."""

from ..runs import Status
from .reader import Stamp

GIVEN_UP_AFTER_S = 600.0


def unended_status(heartbeat: Stamp) -> Status:
    """Goes by a file that the writer touches every few seconds while it lives."""
    return Status.RUNNING if heartbeat.age_s < GIVEN_UP_AFTER_S else Status.INTERRUPTED

"""Curves of the machine's load, which trackers sample by the clock. They say nothing of how far training has got."""

from .run import Run
from .series import Series

SYSTEM_PREFIX = "system/"


def training_series(run: Run) -> dict[str, Series]:
    """All of a run's curves but those. A run that has no others keeps them."""
    return {tag: series for tag, series in run.series.items() if not tag.startswith(SYSTEM_PREFIX)} or dict(run.series)

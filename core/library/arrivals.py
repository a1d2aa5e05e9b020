"""Hands over the runs of a large folder in ever larger batches."""

from collections.abc import Mapping

from ..runs import Run

SMALLEST_HELD_BATCH = 10


class Arrivals:
    """Every batch has all views redrawn, and reading waits meanwhile. So each is as large as all before it together."""

    def __init__(self) -> None:
        self._told: set[str] = set()
        self._held: dict[str, Run] = {}
        self._told_while_loading = 0

    def due(self, changed: Mapping[str, Run | None], loading: bool) -> dict[str, Run | None]:
        """Of the changes so far, those to pass on now. Only new runs wait, and only while more are being loaded."""
        news = {run_id: run for run_id, run in changed.items() if run_id in self._told}
        for run_id, run in changed.items():
            if run is None:
                self._told.discard(run_id)
                self._held.pop(run_id, None)
            elif run_id not in news:
                self._held[run_id] = run
        batch_size = self._told_while_loading
        if loading and batch_size >= SMALLEST_HELD_BATCH and len(self._held) < batch_size:
            return news
        held, self._held = self._held, {}
        self._told |= held.keys()
        self._told_while_loading = self._told_while_loading + len(held) if loading else 0
        return news | held

"""Which runs the user is looking at."""

from collections.abc import Iterable, Mapping
from typing import Any

from psygnal import Signal

from ..base.matching import matcher
from ..runs import Run


class Selection:
    """Runs are shown unless hidden or filtered out. Of those, some are highlighted, and one is the current run."""

    changed = Signal()

    def __init__(self) -> None:
        self.query = ""
        self.hidden: frozenset[str] = frozenset()
        self.highlighted: frozenset[str] = frozenset()
        self.current_id: str | None = None

    def matching(self, runs: Iterable[Run]) -> list[Run]:
        if not self.query:
            return list(runs)
        matches = matcher(self.query)
        return [run for run in runs if matches(f"{run.root.name}/{run.name} {run.status or ''}")]

    def filter(self, query: str) -> None:
        self._set(query=query)

    def show(self, run_ids: Iterable[str], shown: bool = True) -> None:
        self._set(hidden=self.hidden.difference(run_ids) if shown else self.hidden.union(run_ids))

    def highlight(self, run_ids: Iterable[str], current_id: str | None = None) -> None:
        self._set(highlighted=frozenset(run_ids), current_id=current_id or self.current_id)

    def make_current(self, run_id: str) -> None:
        """A highlight that does not include the run would point elsewhere, so it goes."""
        self._set(current_id=run_id, highlighted=self.highlighted if run_id in self.highlighted else frozenset())

    def state(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "hidden": sorted(self.hidden),
            "highlighted": sorted(self.highlighted),
            "current": self.current_id,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._set(
            query=state.get("query", ""),
            hidden=frozenset(state.get("hidden", ())),
            highlighted=frozenset(state.get("highlighted", ())),
            current_id=state.get("current"),
        )

    def _set(self, **fields: object) -> None:
        if any(getattr(self, name) != value for name, value in fields.items()):
            vars(self).update(fields)
            self.changed.emit()

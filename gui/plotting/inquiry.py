"""What all plots share about asking the curves: the incidents found so far, and the stretch in question."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from ...core.analysis.curves import Curve
from ...core.analysis.incidents import Incident, find_incidents, is_watched
from ...core.analysis.leads import Stretch
from ...core.base.progress import Progress
from ...core.runs import Run
from ..shell.context import Shell
from ..shell.jobs import Lane

_Key = tuple[str, str]
"""A run's id and a tag."""


class Inquiry(QObject):
    changed = Signal()
    asked = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._workspace, self._lane = shell.workspace, Lane(shell.jobs)
        self.stretch: Stretch | None = None
        self.marking = True
        self._found: dict[_Key, tuple[Run, list[Incident]]] = {}
        self._wanted: dict[_Key, tuple[Run, Curve]] = {}

    @classmethod
    def of(cls, shell: Shell) -> "Inquiry":
        return shell.findChild(cls) or cls(shell)

    def ask(self, stretch: Stretch | None) -> None:
        self.stretch = stretch
        self.changed.emit()
        if stretch:
            self.asked.emit()

    def toggle_marking(self) -> None:
        self.marking = not self.marking
        self.changed.emit()

    def incidents(self, run: Run, curve: Curve) -> Sequence[Incident]:
        """As far as they are known. `changed` follows when a newer state of the run has been searched."""
        if not (self.marking and is_watched(run, curve.series.tag)):
            return ()
        key = run.id, curve.series.tag
        searched, incidents = self._found.get(key, (None, []))
        current = curve.series is run.series.get(curve.series.tag)
        if current and searched is not run and self._wanted.get(key, (None,))[0] is not run:
            self._wanted[key] = run, curve
            wanted = dict(self._wanted)
            self._lane.run(lambda progress: _search(wanted, progress), self._take)
        return incidents

    def _take(self, found: dict[_Key, tuple[Run, list[Incident]]]) -> None:
        self._found = {key: item for key, item in (self._found | found).items() if key[0] in self._workspace.runs}
        self._wanted = {key: item for key, item in self._wanted.items() if found.get(key, (None,))[0] is not item[0]}
        self.changed.emit()


def _search(wanted: dict[_Key, tuple[Run, Curve]], progress: Progress) -> dict[_Key, tuple[Run, list[Incident]]]:
    return {key: (run, find_incidents(run, curve)) for key, (run, curve) in progress.over(wanted.items())}

"""Keeps up with a run's console logs, for a view that asks again and again."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError, describe
from ...base.progress import Progress
from ...runs import Run
from .finding import find_logs
from .log import ConsoleLog
from .tracebacks import LoggedCrash, crash_of

SEARCH_EVERY_S = 5.0
KEPT_LOGS = 8


@dataclass(frozen=True)
class ConsoleSnapshot:
    titles: dict[Path, str]
    """Of all the run's logs."""
    log: ConsoleLog | None
    has_changed: bool
    crash: LoggedCrash | None
    problem: str = ""


class ConsoleFollower:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._asked: object = None
        self._searched_at = 0.0
        self._found: dict[Path, str] = {}
        self._logs: dict[Path, ConsoleLog] = {}
        """The latest last. Going back to one costs no new index."""

    def look(self, run: Run, among: Sequence[Run], file: Path | None, progress: Progress) -> ConsoleSnapshot:
        """At `file`, or at the likeliest log where that is not one of the run's."""
        asked = run.id, run.console_logs, len(among)
        if asked != self._asked or time.monotonic() > self._searched_at + SEARCH_EVERY_S:
            self._found = find_logs(run, among, progress)
            self._asked, self._searched_at = asked, time.monotonic()
        titles, crash = _titles(list(self._found)), crash_of(run, self._found)
        if not (file := file if file in self._found else next(iter(self._found), None)):
            return ConsoleSnapshot(titles, None, False, crash)
        log = self._logs.pop(file, None) or ConsoleLog(file)
        self._logs = dict([*self._logs.items(), (file, log)][-KEPT_LOGS:])
        log.reason = self._found[file]
        try:
            return ConsoleSnapshot(titles, log, log.refresh(progress), crash)
        except (InputError, OSError) as error:
            return ConsoleSnapshot(titles, ConsoleLog(file), False, crash, describe(error))


class MatchCounter:
    """Counts only the new lines of a log that grows. For one thread at a time."""

    def __init__(self) -> None:
        self._asked: object = None
        self._lines = self._matches = 0

    def count(self, log: ConsoleLog, text: str, progress: Progress) -> int:
        if (asked := (log, log.rewrites, text)) != self._asked:
            self._asked, self._lines, self._matches = asked, 0, 0
        last = max(log.line_count - 1, 0)  # which may still change
        is_final = Counter(number < last for number, _ in log.search(text, self._lines, progress=progress))
        self._lines, self._matches = last, self._matches + is_final[True]
        return self._matches + is_final[False]


def _titles(files: list[Path]) -> dict[Path, str]:
    """The names, with as many folders as tell namesakes apart."""
    titles = {}
    for name, uses in Counter(file.name for file in files).items():
        namesakes = [file for file in files if file.name == name] if uses > 1 else []
        depth = next((n for n in range(2, 9) if len({file.parts[-n:] for file in namesakes}) == uses), 1)
        titles[name] = depth
    return {file: "/".join(file.parts[-titles[file.name] :]) for file in files}

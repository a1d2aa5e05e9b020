"""What a search had found after each iteration: a line each in a file of its run folder."""

import json
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import NewerFormatError
from ...base.progress import Progress
from ...formats.rollscope.documents import plain, to_record
from ...formats.rollscope.layout import REPORTS_FILE
from ..scoring.full_pass import Scored
from .tree import Branch

VERSION = 1


@dataclass(frozen=True)
class Report:
    iteration: int
    scored: int
    best: list[Scored]
    baselines: dict[str, Scored]
    tree: list[Branch]


def append_report(run_folder: Path, report: Report) -> None:
    """The line begins on a new one, as a killed writer may have left half of its last."""
    fields = json.dumps({"version": VERSION, **vars(report)}, default=plain, separators=(",", ":"))
    with (run_folder / REPORTS_FILE).open("a", encoding="ascii", newline="") as file:
        file.write(f"\n{report.iteration} {fields}")


class Reports:
    """Follows the file, keeping only where each line is. A resumed run's lines replace those that it went back over."""

    def __init__(self, run_folder: Path) -> None:
        self.file = run_folder / REPORTS_FILE
        self.iterations: list[int] = []
        self._offsets: list[int] = []

    def read(self, iteration: float | None = None, progress: Progress | None = None) -> Report | None:
        """As of this iteration or the last; None before the first."""
        if not self.file.exists():
            return None
        with self.file.open("rb") as file:
            offset = file.seek(self._offsets[-1] if self._offsets else 0)
            for line in file:
                if progress:
                    progress.check()
                if (number := line[:20].partition(b" "))[1] and number[0].isdigit():
                    kept = bisect_left(self.iterations, int(number[0]))
                    self.iterations[kept:], self._offsets[kept:] = [int(number[0])], [offset]
                offset += len(line)
            count = len(self.iterations) if iteration is None else max(bisect_right(self.iterations, iteration), 1)
            for offset in reversed(self._offsets[:count]):
                file.seek(offset)
                try:
                    return self._report_from(json.loads(file.readline().partition(b" ")[2]))
                except NewerFormatError:
                    raise
                except (ValueError, KeyError, TypeError):
                    continue  # cut short, or still being written
        return None

    def _report_from(self, stored: dict[str, Any]) -> Report:
        NewerFormatError.check(self.file, stored["version"], VERSION)
        return to_record(stored, Report)

"""An `.xlsx` file reads as its sheets would, saved as CSV files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ...base.errors import UnreadableError
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey, Update
from ..tables.following import name_under_opened
from ..tables.run_assignment import WORKBOOK_SUFFIXES, RunAssignment, are_one_run, is_packed_table
from .sheets import Row, SheetReader, sheets_of

_ROWS_JUDGED = 200
_ROWS_BETWEEN_PAUSES = 1000


class WorkbookReader(InternalReader):
    format = "table"
    priority = -1
    generality = 20

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(WORKBOOK_SUFFIXES) and is_packed_table(name, folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> tuple[object, ...]:
        return folder.path / name, RunAssignment.of(name, folder)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        place = RunAssignment.of(file.path.name, file.folder)
        pause = InternalUpdate(RunKey(file.path).about)
        logs: dict[str, list[Row]] = {}
        try:
            for title, rows in sheets_of(file.path):
                head = list(islice(rows, _ROWS_JUDGED))
                if any(update.series for update in SheetReader(self.options, head, place).updates(file) if update):
                    logs[title] = head
                    while some := list(islice(rows, _ROWS_BETWEEN_PAUSES)):
                        head += some
                        yield pause
        except UnreadableError:
            if logs or place.named_like_a_log or place.opened:
                raise
        updates: list[Update] = []
        for title, sheet in logs.items():
            own = place if len(logs) == 1 else _place_of_sheet(title, list(logs), file, place)
            for update in SheetReader(self.options, sheet, own).updates(file):
                if update and own.run.id and update.series and not update.name:
                    update.name = f"{name_under_opened(file)}/{title}"
                updates += [update] if update else []
                yield pause
        yield Clear()
        yield from updates


def _place_of_sheet(title: str, titles: Sequence[str], file: File, place: RunAssignment) -> RunAssignment:
    """As with files: "train" and "eval" are one run, and "seed1" and "seed2" are two."""
    if place.suffix or are_one_run(titles):
        return replace(place, suffix=f"{place.suffix}/{title}")
    return replace(place, run=RunKey(file.path, f"sheet={title}"))

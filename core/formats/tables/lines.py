"""Following a table that is written line by line."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from ..reader import File, Stamp
from ..tail import Tail
from .rows import Table

BLOCK_BYTES = 512 << 10
LONGEST_LINE_BYTES = 32 << 20
SMALLEST_ARROW_BYTES = 64 << 10
"""Less than this is parsed sooner than Arrow is imported."""

T = TypeVar("T")


class LineTable(Table):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None) -> None:
        super().__init__(path, options)
        self._tail = Tail(path)
        self._lines_read = 0
        self._ended_at: Stamp | None = None

    def outdated(self, file: File) -> bool:
        # A last line that was taken as whole may have gone on after all.
        return self._ended_at not in (None, file.stamp) or self._tail.rewound(file.stamp)

    def _blocks(self, file: File, parse: Callable[[bytes, bool], tuple[T, int]]) -> Iterator[T]:
        """Parses the new lines. `parse` is told whether no more will follow, and says how many bytes it took.

        A last line without a line end counts once the file has settled. If it is not whole, that is no damage.
        """
        if self._ended_at:
            return
        for chunk in self._tail.chunks(file.stamp, BLOCK_BYTES, LONGEST_LINE_BYTES):
            last = file.settled and self._tail.offset + len(chunk) == file.stamp.size
            end = len(chunk) if last else chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            if not end:
                continue
            block = chunk[:end]
            if last and not block.endswith(b"\n"):
                self._ended_at = file.stamp
            parsed, taken = parse(block, last)
            self._lines_read += block.count(b"\n", 0, taken) or block.count(b"\r", 0, taken)
            self._tail.consume(taken)
            yield parsed

    def _note_damaged(self, lines: list[bytes], place: int, cause: str) -> None:
        if lines[place].endswith((b"\n", b"\r")):
            number = self._lines_read + place + 1
            self.damage.note("line", f"line {number:,} {cause}; damaged lines were skipped, and the rest was read")

"""Following a table that is written line by line."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from ...base.errors import IncompleteError, UnreadableError
from ..fileio.gzipped import is_gzipped, plain_chunks
from ..fileio.tail import Tail
from ..fileio.text import text_decoder
from ..reader import File, Stamp
from .rows import TableParser

BLOCK_BYTES = 512 << 10
LONGEST_LINE_BYTES = 32 << 20
SMALLEST_ARROW_BYTES = 64 << 10
"""Less than this is parsed sooner than Arrow is imported."""

T = TypeVar("T")


class LineTable(TableParser):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None) -> None:
        super().__init__(path, options)
        self.is_packed = is_gzipped(path.name)
        """Whether its lines come from `unpacked`. It is then read afresh after any change."""
        self._tail = Tail(path)
        self._decoder = text_decoder()
        self._unparsed = b""
        """What was read and is no whole row yet, in UTF-8."""
        self._skipping = False
        """Whether the current line is too long."""
        self._lines_read = 0
        self._ended_at: Stamp | None = None

    def outdated(self, file: File) -> bool:
        # A last line that was taken as whole may have gone on after all.
        return self._ended_at not in (None, file.stamp) or self._tail.rewound(file.stamp)

    def unpacked(self) -> Iterator[bytes]:
        return plain_chunks(self.path, BLOCK_BYTES)

    def _blocks(self, file: File, parse: Callable[[bytes, bool], tuple[T, int]]) -> Iterator[T]:
        """Parses the new lines, in UTF-8. `parse` is told whether no more will follow, and says how many bytes it took.

        A last line without a line end counts once the file has settled. If it is not whole, that is no damage.
        """
        if self._ended_at:
            return
        if self.is_packed:
            yield from self._packed_blocks(file, parse)
            return
        for chunk in self._tail.chunks(file.stamp, BLOCK_BYTES):
            self._tail.consume(len(chunk))
            yield from self._take(chunk, file.settled and self._tail.offset == file.stamp.size, file, parse)
            if self._tail.offset == file.stamp.size:
                return
        if file.settled and self._unparsed:
            yield from self._take(b"", self._tail.offset == file.stamp.size, file, parse)

    def _packed_blocks(self, file: File, parse: Callable[[bytes, bool], tuple[T, int]]) -> Iterator[T]:
        self._ended_at = file.stamp
        try:
            for chunk in self.unpacked():
                yield from self._take(chunk, False, file, parse)
        except UnreadableError as error:
            if isinstance(error, IncompleteError) and not file.settled:
                self._ended_at = file.stamp._replace(size=-1)  # to be read again once it has settled
            elif self._lines_read:
                self.damage.note("packing", f"{error}; {self._lines_read:,} lines were read")
            else:
                raise
        else:
            yield from self._take(b"", True, file, parse)

    def _take(self, chunk: bytes, last: bool, file: File, parse: Callable[[bytes, bool], tuple[T, int]]) -> Iterator[T]:
        text = self._decoder.decode(chunk, last).encode()
        if last and not (text or self._unparsed).endswith(b"\n"):
            self._ended_at = file.stamp
        text = self._past_long_line(self._unparsed + text)
        end = len(text) if last else text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        self._unparsed = text
        if end:
            parsed, taken = parse(text[:end], last or len(text) > LONGEST_LINE_BYTES)
            self._lines_read += text.count(b"\n", 0, taken) or text.count(b"\r", 0, taken)
            self._unparsed = text[taken:]
            yield parsed

    def _past_long_line(self, text: bytes) -> bytes:
        if not self._skipping and len(text) <= LONGEST_LINE_BYTES:
            return text
        length = text.find(b"\n") + 1 or text.find(b"\r", 0, -1) + 1
        if not self._skipping and 0 < length <= LONGEST_LINE_BYTES:
            return text
        self._note_line(0, f"is longer than {LONGEST_LINE_BYTES >> 20} MB")
        self._skipping = not length
        self._lines_read += bool(length)
        return text[length:] if length else b""

    def _note_damaged(self, lines: list[bytes], place: int, cause: str) -> None:
        if lines[place].endswith((b"\n", b"\r")):
            self._note_line(place, cause)

    def _note_line(self, place: int, cause: str) -> None:
        number = self._lines_read + place + 1
        self.damage.note("line", f"line {number:,} {cause}; damaged lines were skipped, and the rest was read")

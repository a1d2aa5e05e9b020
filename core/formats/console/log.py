"""One console log, of any size: its lines by number, and a search of them all. Only an index stays in memory."""

import codecs
import shutil
import weakref
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from ...base.progress import Progress
from ..fileio.tail import Tail
from ..fileio.text import text_decoder
from ..reader import Stamp
from ..wandb.console import printed
from ..wandb.records import RecordLog
from .terminal_text import may_show, shown_text

BLOCK_BYTES = 256 << 10
"""Also the longest line: a longer one goes on in the next."""


class _Block(NamedTuple):
    first_line: int
    end_line: int
    offset: int
    length: int


class ConsoleLog:
    """One file of what a run printed, read on demand. Lines count from 0. Any thread may search during a refresh."""

    def __init__(self, file: Path, reason: str = "") -> None:
        self.file = file
        """The log on disk."""
        self.reason = reason
        """Why it is taken to be the run's, where it lies outside the run's folder."""
        self.rewrites = 0
        """How often the file was replaced by another."""
        self._stamp: Stamp | None = None
        self._converted: _ConvertedCopy | None = None
        self._tail = Tail(file)
        self._blocks: list[_Block] = []
        self._finished: list[_Block] = []
        """All but the last block, which may still grow."""

    def __repr__(self) -> str:
        return f"<ConsoleLog {self.file}>"

    @property
    def line_count(self) -> int:
        """As of the last `refresh`."""
        return self._blocks[-1].end_line if self._blocks else 0

    @property
    def size_bytes(self) -> int:
        """The file's size at the last `refresh`."""
        return self._stamp.size if self._stamp else 0

    def refresh(self, progress: Progress | None = None) -> bool:
        """Takes in what was printed since, and says whether the file has changed.

        :param progress: For Rollscope's own progress bars. After a cancel, the next call goes on where this one was.
        """
        progress = progress or Progress()
        if (stamp := Stamp.of(self.file.stat())) == self._stamp:
            return False
        if not self._converted and _ConvertedCopy.is_needed(self.file):
            self._converted = _ConvertedCopy(self.file)
        plain = self._converted.refresh(stamp, progress) if self._converted else self.file
        self._index(plain, Stamp.of(plain.stat()) if self._converted else stamp, progress)
        self._stamp = stamp
        return True

    def lines(self, start: int = 0, stop: int | None = None) -> list[str]:
        """Lines as a terminal would show them, chosen as by a slice: `lines(-20)` gives the last twenty.

        :param start: The first line. A negative number counts from the end.
        :param stop: The line after the last. By default, the end of the log.
        """
        start, stop, _ = slice(start, stop).indices(self.line_count)
        blocks = self._blocks[self._block_of(start) : self._block_of(stop - 1) + 1] if start < stop else []
        lines = [line for block in blocks for line in shown_text(self._read(block)).split("\n")]
        return lines[start - blocks[0].first_line : stop - blocks[0].first_line] if blocks else []

    def search(
        self, text: str, start: int = 0, backwards: bool = False, progress: Progress | None = None
    ) -> Iterator[tuple[int, str]]:
        """Yields the number and text of each line that matches.

        :param text: Plain text, not a pattern. It is found in any letter case.
        :param start: The line to begin with.
        :param backwards: Whether to go from there towards the first line.
        :param progress: For Rollscope's own progress bars. It can cancel.
        """
        wanted, at = text.lower(), self._block_of(start)
        for block in (progress or Progress()).over(self._blocks[at::-1] if backwards else self._blocks[at:]):
            if may_show(data := self._read(block), wanted):
                numbered = list(enumerate(shown_text(data).split("\n"), block.first_line))
                for number, line in reversed(numbered) if backwards else numbered:
                    if (number <= start if backwards else number >= start) and wanted in line.lower():
                        yield number, line

    def find(self, text: str, start: int, backwards: bool, progress: Progress) -> int | None:
        """The nearest matching line. At an end of the log, it goes on from the other."""
        starts = start, self.line_count if backwards else 0
        return next((number for at in starts for number, _ in self.search(text, at, backwards, progress)), None)

    def _index(self, plain: Path, stamp: Stamp, progress: Progress) -> None:
        if plain != self._tail.path or self._tail.rewound(stamp):
            self.rewrites += bool(self._blocks)
            self._tail, self._finished = Tail(plain), []
        tail, last = self._tail, []
        for chunk in tail.chunks(stamp, BLOCK_BYTES):
            is_last = len(chunk) < BLOCK_BYTES or tail.offset + len(chunk) == stamp.size
            length = len(chunk) if is_last else chunk.rfind(b"\n") + 1
            if not length and (overwritten := chunk.rstrip(b"\r").rfind(b"\r")) > 0:
                tail.consume(overwritten)  # a progress bar that has run for long
            elif length := length or len(chunk):
                first = self._finished[-1].end_line if self._finished else 0
                block = _Block(first, first + chunk.count(b"\n", 0, length - 1) + 1, tail.offset, length)
                if is_last:
                    last = [block]
                else:
                    self._finished.append(block)
                    tail.consume(length)
            progress.report(tail.offset, stamp.size)
        self._blocks = self._finished + last

    def _block_of(self, line: int) -> int:
        return max(bisect_right(self._blocks, line, key=lambda block: block.first_line) - 1, 0)

    def _read(self, block: _Block) -> bytes:
        with self._tail.path.open("rb") as file:
            file.seek(block.offset)
            return file.read(block.length).removesuffix(b"\n")


class _ConvertedCopy:
    """The UTF-8 text of W&B's records or of a UTF-16 file, in a temporary file that goes with this object."""

    def __init__(self, file: Path) -> None:
        self._records = RecordLog(file) if file.suffix == ".wandb" else None
        self._tail = self._records.tail if self._records else Tail(file)
        self._decoder = text_decoder()
        self._folder = Path(mkdtemp(prefix="rollscope-console-"))
        self._copy = self._folder / "0"
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    @staticmethod
    def is_needed(file: Path) -> bool:
        with file.open("rb") as opened:
            return file.suffix == ".wandb" or opened.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

    def refresh(self, stamp: Stamp, progress: Progress) -> Path:
        if self._tail.rewound(stamp):
            self._copy.unlink()
            self._copy, self._decoder = self._folder / str(int(self._copy.name) + 1), text_decoder()
        with self._copy.open("ab") as copy:
            for data in printed(self._records, stamp) if self._records else self._decoded(stamp):
                copy.write(data)
                progress.report(self._tail.offset, stamp.size)
        return self._copy

    def _decoded(self, stamp: Stamp) -> Iterator[bytes]:
        for chunk in self._tail.chunks(stamp, BLOCK_BYTES):
            self._tail.consume(len(chunk))
            yield self._decoder.decode(chunk).encode()

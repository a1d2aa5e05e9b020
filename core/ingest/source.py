"""One reader, the files it was given, and what it has said."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..base.errors import IncompleteError, InputError, cause_of, describe
from ..base.progress import Progress
from ..formats.archives.reader import ArchiveReader
from ..formats.archives.store import UnpackedArchive
from ..formats.internal import Ignorer, InternalReader
from ..formats.loose_files import LooseReader
from ..formats.reader import Belonging, Clear, File, Folder, RunKey, Stamp, Update
from ..remote.placeholders import refuse_unfetched_data
from ..runs import Problem
from .partial_run import PartialRun

log = logging.getLogger(__name__)


class Source:
    def __init__(self, reader_class: type[InternalReader], root: Path, unpacked: UnpackedArchive | None = None) -> None:
        self.reader_class = reader_class
        self.root = root
        self.unpacked = unpacked
        """The archive that its files came from."""
        self.files: dict[Path, tuple[Folder, Stamp]] = {}
        self.parts: dict[RunKey, PartialRun] = {}
        self.touched: set[RunKey] = set()
        """The runs whose parts changed since the assembler last looked."""
        self.first_path = root
        self.unsettled = False
        self.is_intact = True
        self.reader: InternalReader | None = None

    @property
    def top(self) -> Path:
        """The opened path, or the folder that stands for an archive."""
        return self.unpacked.folder if self.unpacked else self.root

    @property
    def size(self) -> int:
        return sum(stamp.size for _, stamp in self.files.values())

    @property
    def watching(self) -> bool:
        return bool(self.reader and self.reader.watching)

    @property
    def is_complete(self) -> bool:
        """Whether the last read holds for as long as the files stay as they are."""
        return self.is_intact and not (self.unsettled or self.watching)

    def has_settled(self) -> bool:
        return all(stamp.is_quiet for _, stamp in self.files.values())

    def restart(self) -> None:
        """Makes the next read begin afresh. What was read stays until then."""
        self.reader = None

    def clear(self) -> None:
        self.touched |= self.parts.keys()
        self.parts = {}

    def adopt(self, parts: dict[RunKey, PartialRun], reader: InternalReader | None) -> None:
        """Takes the result of an earlier read of the same files, and the reader that can go on from there."""
        self.first_path = min(self.files)
        self.parts, self.reader = parts, reader
        self.touched |= parts.keys()

    def files_to_read(self, live: bool, progress: Progress) -> list[File]:
        return [
            File(path, folder, stamp, settled=not live or stamp.is_quiet, progress=progress)
            for path, (folder, stamp) in sorted(self.files.items())
        ]

    def read(self, options: Mapping[str, str], live: bool, progress: Progress) -> Iterator[None]:
        """Takes in the changes, pausing after each."""
        files = self.files_to_read(live, progress)
        self.first_path = files[0].path
        self.unsettled = not all(file.settled for file in files)
        self.is_intact = True
        afresh = outdated = self.reader is None
        try:
            if len(files) == 1 and not issubclass(self.reader_class, Ignorer | LooseReader | ArchiveReader):
                refuse_unfetched_data(files[0].path, files[0].stamp.size)
            self.reader = self.reader or self.reader_class(options)
            self.reader.on_show = live
            for change in self.reader.read(files):
                if outdated:
                    self.clear()
                    outdated = False
                if isinstance(change, Clear):
                    self._withdraw(change.run)
                else:
                    self._apply(change)
                    yield
        except Exception as error:  # whatever is in one file must not cost the others
            self.reader = None
            self.is_intact = False
            if isinstance(error, FileNotFoundError) or (isinstance(error, IncompleteError) and self.unsettled):
                return
            if afresh:
                self._report(error, files, outdated)
            else:
                yield from self.read(options, live, progress)  # so that the result does not depend on earlier reads
        else:
            if outdated:
                self.clear()

    def _withdraw(self, key: RunKey | None) -> None:
        if key is None:
            self.clear()
        elif self.parts.pop(key, None):
            self.touched.add(key)

    def _apply(self, update: Update) -> None:
        if update.run not in self.parts:
            self.parts[update.run] = PartialRun(update.run)
        self.parts[update.run].apply(update)
        self.touched.add(update.run)

    def _report(self, error: Exception, files: Sequence[File], outdated: bool) -> None:
        file = next((file for file in files if describe(error).startswith(f"{file.path}: ")), files[0])
        if not isinstance(error, InputError | OSError):
            log.info("Reading %s failed", file.path, exc_info=error)
        if outdated:
            self.clear()
        kept = "what came before was read" if self.parts else "nothing was read from it"
        key = next((key for key in self.parts if key.belonging is Belonging.OWN), self.reader_class.run_of(file))
        self._apply(Update(key, problems=[Problem(file.path, f"{cause_of(error, file.path)}; {kept}")]))

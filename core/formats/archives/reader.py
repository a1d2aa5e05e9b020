"""Which archives are unpacked. The library searches what this reader unpacks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from ...base.home import unpacked_folder
from ..checkpoints.files import seems_checkpoint
from ..fileio.archive import first_zip_member
from ..fileio.byte_range import ByteRange
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from ..tables.run_assignment import tables_by_stem
from ..tensorboard.run_assignment import has_event_files
from .store import UnpackedArchive, unpack

LARGEST_UNASKED_BYTES = 256 << 20
ARCHIVE_NAME = re.compile(r"(?P<stem>.+?)(?<!\.pt)(?<!\.pth)\.(?:zip|tar(?:\.(?:gz|bz2|xz))?|tgz|tbz2|txz)$", re.I)
_HEAD_BYTES = 4096


class ArchiveReader(InternalReader):
    format = "archive"
    generality = 11
    cacheable = False
    reads_in_any_thread = False

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self.unpacked: UnpackedArchive | None = None
        self._read: object = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if folder.parent or not (named := ARCHIVE_NAME.fullmatch(name)):
            return False
        span = ByteRange.of_file(path := folder.path / name)
        if name != folder.opened_file:
            # In a run's own folder an archive holds code or data, and beside its namesake it is a copy.
            is_aside = named["stem"] in folder.subfolders or has_event_files(folder) or tables_by_stem(folder.files)
            is_nested = folder.path.is_relative_to(unpacked_folder())
            if is_aside or is_nested or not 0 < span.size <= LARGEST_UNASKED_BYTES:
                return False
        # Stable-Baselines3 begins with `data`, and may not have written enough yet to show more.
        return first_zip_member(span.head(_HEAD_BYTES)) != b"data" and not seems_checkpoint(path)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.path).about

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if self._read == file.stamp:
            return
        stem = ARCHIVE_NAME.sub(r"\g<stem>", file.path.name).strip(". ") or "archive"
        with closing(unpack(file, stem)) as steps:
            for unpacked in steps:
                self.unpacked = unpacked
                yield InternalUpdate(self.run_of(file))
        self._read = file.stamp
        yield Clear()
        yield InternalUpdate(self.run_of(file), problems=list(self.unpacked.problems if self.unpacked else ()))

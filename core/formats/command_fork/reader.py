"""Reads a fork's record. The assembler applies it to the runs under its folder."""

from collections.abc import Iterator, Sequence

from ...runs import Status
from ..internal import InternalReader, InternalUpdate
from ..reader import Belonging, Change, Clear, File, Folder, RunKey
from .record import FORK_FILE, ForkRecord, current_fork_record


class ForkRecordReader(InternalReader):
    format = "fork"
    priority = -40
    cacheable = False

    _shown: ForkRecord | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == FORK_FILE

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        folder = files[0].folder.path
        record = current_fork_record(folder)
        # A supervisor that is killed changes no file.
        self.watching = record.status is Status.RUNNING
        if record != self._shown:
            self._shown = record
            yield Clear()
            yield InternalUpdate(RunKey(folder, belonging=Belonging.LOOSE), fork=record)

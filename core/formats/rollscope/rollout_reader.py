"""A folder that `rollscope rollout --out` wrote."""

from collections.abc import Hashable, Iterator, Sequence

from ...runs import Problem
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import File, Folder
from .documents import FORMAT
from .rollout_file import EPISODE_PREFIX, ROLLOUT_FILE, read_rollout_file

_FIRST_SIGNALS = f"{EPISODE_PREFIX}000.npz"


class RolloutReader(InternalWholeReader):
    format = FORMAT
    generality = -10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_part = name == ROLLOUT_FILE or name.startswith(EPISODE_PREFIX)
        return is_part and ROLLOUT_FILE in folder.files and _FIRST_SIGNALS in folder.files and not folder.opened_file

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        folder = files[0].folder
        record = read_rollout_file(folder.path)
        yield InternalUpdate(
            self.run_of(files[0]),
            videos=[video for video in record.videos(folder.path) if video.file.name in folder.files],
            problems=[Problem(folder.path / ROLLOUT_FILE, warning) for warning in record.warnings],
        )

"""Notes where a run's records of its code lie. W&B's, Sacred's and MLflow's readers do so for their own runs."""

from collections.abc import Iterator, Sequence

from ...runs import ProvenanceFile
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey


class GitDiffReader(InternalWholeReader):
    """rsl_rl writes `git/<repository>.diff`."""

    format = kind = "git"
    priority = -30
    generality = 90
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".diff") and folder.path.name == "git" and not folder.opened_file

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        key = RunKey(file.folder.path, belonging=Belonging.BESIDE)
        yield InternalUpdate(key, provenance_files=[ProvenanceFile(self.kind, file.path)])


class ZooCommandReader(GitDiffReader):
    format, kind = "rl-zoo", "command"

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "command.txt" and "args.yml" in folder.files and not folder.opened_file

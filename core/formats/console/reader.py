"""Notes the console logs in a run's folders. They are known by name, and read only when shown."""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ..internal import InternalReader, InternalUpdate
from ..reader import Belonging, Change, Clear, File, Folder, RunKey

_NAME = re.compile(
    r".+\.(?:log|out|err|stdout|stderr|[oe][0-9]{3,})|std(?:out|err)|(?:.+[_.-])?(?:log|cout|stdout|stderr)\.txt"
    r"|(?:out|output|console|logs)\.txt",
    re.IGNORECASE,
)
_NOT_PRINTED = frozenset({"a.out", "debug-core.log", "debug-internal.log"})


def is_console_log(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _NOT_PRINTED and not name.startswith((".", "debug-cli."))


class ConsoleReader(InternalReader):
    format = "console"
    priority = -30
    generality = 90
    cacheable = False

    _listed: Sequence[Path] = ()

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_wandbs_own = name == "debug.log" and ("debug-internal.log" in folder.files or folder.path.name == "wandb")
        return is_console_log(name) and not is_wandbs_own and not folder.opened_file

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """A log that grows changes nothing about its run."""
        if (paths := [file.path for file in files]) != self._listed:
            self._listed = paths
            yield Clear()
            yield InternalUpdate(RunKey(files[0].folder.path, belonging=Belonging.BESIDE), console_logs=paths)

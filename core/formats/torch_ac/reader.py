"""The arguments that torch-ac's script prints into `log.txt` at each launch."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..configs.parsing import literal_or_text
from ..fileio.tail import Tail
from ..fileio.text import first_lines, text_of
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey

_NAMESPACE = re.compile(rb"^Namespace\((.*)\)\r?$", re.MULTILINE)
_ARGUMENT = re.compile(r"""(\w+)=(?:'([^']*)'|"([^"]*)"|(\[[^]]*\]|\([^)]*\)|[^,]*))""")


class TorchAcArgumentsReader(InternalReader):
    """Those of the latest launch hold."""

    format = "torch-ac"
    priority = -4
    generality = 10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._tail: Tail | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name != "log.txt" or "log.csv" not in folder.files:
            return False
        return any(_NAMESPACE.match(line) and b"procs=" in line for line in first_lines(folder.path / name, 5, 8192))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path).about

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        self._tail = self._tail or Tail(file.path)
        if self._tail.rewound(file.stamp):
            yield Clear()
        for block in self._tail.lines(file.stamp):
            for launch in _NAMESPACE.findall(block):
                yield InternalUpdate(self.run_of(file), hparams=_arguments(text_of(launch)), console_logs=[file.path])


def _arguments(printed: str) -> dict[str, Any]:
    return {
        found[1]: found[2] or found[3] or "" if found[4] is None else literal_or_text(found[4])
        for found in _ARGUMENT.finditer(printed)
    }

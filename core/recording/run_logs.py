"""A file of JSON lines that only grows."""

import json
from typing import BinaryIO, Self

from ..base.files import drop_half_line
from ..base.followed_folder import FollowedFolder
from ..formats.rollscope.documents import plain


class JsonLinesLog:
    """Appends to a file, which it makes at the first line."""

    def __init__(self, folder: FollowedFolder, name: str) -> None:
        self._folder, self._name = folder, name
        self._file: BinaryIO | None = None
        self.count = drop_half_line(folder.for_writing / name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file:
            self._file.close()

    def add(self, row: object) -> None:
        self._file = self._file or (self._folder.for_writing / self._name).open("ab")
        self._file.write(json.dumps(plain(row)).encode() + b"\n")
        self.count += 1

    def flush(self) -> None:
        if self._file:
            self._file.flush()

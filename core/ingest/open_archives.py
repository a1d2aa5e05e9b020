"""The archives under the opened paths. What was unpacked of each is searched as a part of its opened path."""

from collections.abc import Iterator

from ..formats.archives.reader import ArchiveReader
from ..formats.archives.store import UnpackedArchive
from ..runs import Problem
from .source import Source
from .tree import Finding, Tree


class OpenArchives:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._searched: dict[Source, UnpackedArchive | None] = {}

    @property
    def problems(self) -> list[Problem]:
        return [each for source in self._searched for part in source.parts.values() for each in part.metadata.problems]

    def lost(self) -> list[Source]:
        """Those whose files have gone from the cache."""
        return [source for source, it in self._searched.items() if it and source.reader and not it.folder.exists()]

    def release(self) -> None:
        for unpacked in filter(None, self._searched.values()):
            unpacked.release()

    def follow(self, source: Source) -> Iterator[Finding]:
        """Call after any source was read, or lost its last file."""
        if source.reader_class is not ArchiveReader:
            return
        before = self._searched.pop(source, None)
        now = source.reader.unpacked if isinstance(source.reader, ArchiveReader) else None
        if source.files:
            self._searched[source] = now
        if before and before is not now:
            before.release()
            yield from self._tree.remove_unpacked(before)
        if now and before is not now:
            self._tree.add_unpacked(now, source.root)

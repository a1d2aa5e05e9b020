"""Stands between a plugin's reader and the library, so that its faults become problems that name it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import ClassVar, NoReturn

from ...base.errors import IncompleteError, UnreadableError
from ...base.plugins import PluginClass, failure_text, file_of
from ..internal import InternalReader
from ..reader import Change, File, Folder, Reader
from .checking import checked_change
from .code_version import code_version_of


class ReaderAdapter(InternalReader):
    generality = -15  # offered every file but those of Rollscope's own run folders
    priority = 20
    reads_in_any_thread = False
    plugin: ClassVar[PluginClass[Reader]]

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._reader: Reader | None = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("only the results of a plugin's reader are cached, not its state")

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        try:  # a context manager would cost more than most readers' answer
            return bool(cls.plugin.cls.claims(name, folder))
        except (Exception, SystemExit) as error:
            raise cls._named(error) from error

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        with cls._naming_errors():
            source = cls.plugin.cls.source_of(name, folder)
            hash(source)
            return source

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        with self._naming_errors(files):
            if self._reader is None:
                self._reader = self.plugin.cls()
            for change in self._reader.read(tuple(files)):
                yield checked_change(change)

    @classmethod
    @contextmanager
    def _naming_errors(cls, files: Sequence[File] = ()) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, FileNotFoundError) and not all(file.path.exists() for file in files):
                raise  # a log that was deleted meanwhile is nobody's fault
            raise cls._named(error) from error

    @classmethod
    def _named(cls, error: BaseException) -> UnreadableError:
        kind = IncompleteError if isinstance(error, IncompleteError) else UnreadableError
        return kind(failure_text(cls.plugin.origin, error, file_of(cls.plugin.cls)))


@cache
def adapted(plugin: PluginClass[Reader]) -> type[InternalReader]:
    """The same class for the same plugin, so that loading another does not have this one's files read again."""
    version = code_version_of(plugin)
    members = {
        "plugin": plugin,
        "format": plugin.cls.format,
        "cacheable": bool(plugin.cls.cacheable) and version is not None,
        "code_version": version,
    }
    return type(f"{plugin.cls.__module__}.{plugin.cls.__qualname__}", (ReaderAdapter,), members)

"""The members of a zip or a tar, one after another."""

import io
import lzma
import stat
import struct
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from ...base.errors import IncompleteError, UnreadableError
from ..fileio.archive import ZIP_MAGIC

MEMBER_ERRORS = (EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
"""What damage, a password, an unknown compression or an impossible name raises. A tar adds `tarfile.TarError`."""

_EXTRA_FIELD = struct.Struct("<HH")
_UNIX_TIME_FIELD = 0x5455
_LONGEST_LINK = 4096


class Member(NamedTuple):
    name: str
    """As written, so it may lead anywhere."""
    modified_s: float
    open: Callable[[], IO[bytes]]
    symlink: str | None = None
    copy_of: str | None = None
    """An earlier member, of which this is a hard link."""


def is_zip(file: IO[bytes]) -> bool:
    file.seek(0)
    head = file.read(len(ZIP_MAGIC))
    file.seek(0)
    return head == ZIP_MAGIC


def zip_members(file: IO[bytes], check_total: Callable[[int, int], None]) -> Iterator[Member]:
    """A zip says beforehand how many files and bytes it holds."""
    try:
        archive = zipfile.ZipFile(file)
    except MEMBER_ERRORS:
        raise IncompleteError("the zip has no valid directory at its end, as when a download was cut short") from None
    with archive:
        listing = [info for info in archive.infolist() if not info.filename.endswith(("/", "\\"))]
        if any(info.flag_bits & 1 for info in listing):
            raise UnreadableError("it has a password: unpack it, and open the folder")
        check_total(len(listing), sum(info.file_size for info in listing))
        for info in listing:
            link = _zip_link(archive, info) if stat.S_ISLNK(info.external_attr >> 16) else None
            yield Member(info.filename, _zip_time(info), partial(archive.open, info), link)


def tar_members(file: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=file) as archive:
        for info in archive:
            if info.isfile() or info.issym() or info.islnk():
                links = info.linkname if info.issym() else None, info.linkname if info.islnk() else None
                yield Member(info.name, info.mtime, partial(_tar_contents, archive, info), *links)
        # tarfile takes a damaged header for the end, and stops short of the checksum of what is compressed.
        assert archive.fileobj
        rest = archive.fileobj.read(1 << 24)
        if not rest:
            raise EOFError
        if rest.strip(b"\0"):
            raise tarfile.HeaderError("a member's header is damaged")


def _tar_contents(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return archive.extractfile(info) or io.BytesIO()


def _zip_link(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> str:
    try:
        with archive.open(info) as member:
            return member.read(_LONGEST_LINK).decode(errors="replace")
    except MEMBER_ERRORS:
        return "/"


def _zip_time(info: zipfile.ZipInfo) -> float:
    """The header's is local to where the zip was made. Most tools add the time in UTC."""
    extra = info.extra
    while len(extra) >= _EXTRA_FIELD.size:
        kind, length = _EXTRA_FIELD.unpack_from(extra)
        data, extra = extra[_EXTRA_FIELD.size :][:length], extra[_EXTRA_FIELD.size + length :]
        if kind == _UNIX_TIME_FIELD and len(data) >= 5 and data[0] & 1:
            return int.from_bytes(data[1:5], "little")
    return time.mktime((*info.date_time, 0, 0, -1))

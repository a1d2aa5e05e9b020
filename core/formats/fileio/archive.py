"""Zip files, as torch and Stable-Baselines3 write them."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

from ...base.errors import IncompleteError, UnreadableError
from ...remote.placeholders import size_on_host
from .byte_range import ByteRange

LARGEST_UNPACKED_BYTES = 512 << 20
ZIP_MAGIC = b"PK\x03\x04"
_ZIP_MEMBER_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra field


class Archive:
    """A zip whose members are spans. Checkpoints store theirs uncompressed, so that nothing need be unpacked."""

    def __init__(self, span: ByteRange) -> None:
        self._span = span
        self._is_on_host = not isinstance(span.origin, bytes) and bool(size_on_host(span.origin))
        self._unpacked_bytes = 0
        self._members: dict[str, ByteRange] = {}
        self._file: IO[bytes] | None = None
        try:
            with span.open() as file, zipfile.ZipFile(file) as archive:
                self.listing = {info.filename: info for info in archive.infolist()}
            if all(info.header_offset for info in self.listing.values()):
                raise zipfile.BadZipFile("the directory found is that of a zip within this one")
        except zipfile.BadZipFile as error:
            raise IncompleteError("the zip has no valid directory at its end, as when saving was cut short") from error

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Meanwhile, finding a member does not open the file again, which on NFS asks the server."""
        try:
            with self._span.open() as self._file:
                yield
        finally:
            self._file = None

    def member(self, name: str) -> ByteRange:
        if name not in self._members:
            if name not in self.listing:
                raise UnreadableError(f"the zip lacks its member {name}")
            info = self.listing[name]
            self._members[name] = self._stored(info) if info.compress_type == zipfile.ZIP_STORED else self._unpack(info)
        return self._members[name]

    def _stored(self, info: zipfile.ZipInfo) -> ByteRange:
        def header_bytes() -> int:
            lengths = _ZIP_MEMBER_HEADER.unpack(self._read(info.header_offset, _ZIP_MEMBER_HEADER.size))
            return _ZIP_MEMBER_HEADER.size + int(sum(lengths))

        if self._is_on_host:  # each header would take a round trip
            unplaced = self._span.part(info.header_offset, info.file_size)
            return replace(unplaced, shift=lambda: self._span.shift() + header_bytes())
        return self._span.part(info.header_offset + header_bytes(), info.file_size)

    def _read(self, start: int, size: int) -> bytes:
        part = self._span.part(start, size)
        if self._file is None:
            return part.read()
        self._file.seek(start)
        if len(data := self._file.read(size)) < size:
            raise IncompleteError("it ends early")
        return data

    def _unpack(self, info: zipfile.ZipInfo) -> ByteRange:
        if info.compress_type != zipfile.ZIP_DEFLATED:
            raise UnreadableError(f"{info.filename} is compressed in a way that checkpoints are not")
        self._unpacked_bytes += info.file_size
        if self._unpacked_bytes > LARGEST_UNPACKED_BYTES:
            raise UnreadableError(f"it unpacks to more than the limit of {LARGEST_UNPACKED_BYTES >> 20} MiB")
        with self._span.open() as file, zipfile.ZipFile(file) as archive, archive.open(info.filename) as member:
            return ByteRange.of_bytes(member.read(info.file_size))


def first_zip_member(head: bytes) -> bytes:
    """The name that a zip begins with, which tells what it was meant to be even when its end is missing."""
    if not head.startswith(ZIP_MAGIC) or len(head) < _ZIP_MEMBER_HEADER.size:
        return b""
    name_length, _ = _ZIP_MEMBER_HEADER.unpack_from(head)
    return head[_ZIP_MEMBER_HEADER.size :][:name_length]

"""Writing an archive's files into a folder. Only plain files are made, so nothing can lead out of it."""

import errno
import os
import posixpath
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import IO

from ...base.errors import IncompleteError, UnreadableError
from ...remote.fetching import fetch
from ..fileio.damage import Damage
from ..fileio.tail import meter
from ..reader import File
from .members import MEMBER_ERRORS, Member, is_zip, tar_members, zip_members

LARGEST_UNPACKED_BYTES = 8 << 30
MOST_MEMBERS = 200_000
SPARE_DISK_BYTES = 256 << 20
_CHUNK_BYTES = 1 << 20
_BYTES_BETWEEN_LOOKS_AT_DISK = 64 << 20
_WAY_FORWARD = "unpack it, and open the folder"


class _WritingError(UnreadableError):
    """Ends the unpacking, where other errors cost one member."""


class Unpacking:
    def __init__(self, archive: File, folder: Path) -> None:
        self.damage = Damage(archive.path)
        self._archive, self._folder = archive, folder
        self._members = self.size_bytes = self._position = 0

    def steps(self) -> Iterator[None]:
        """Pauses after each member, and within large ones."""
        self._folder.mkdir(parents=True)
        with fetch(self._archive.path).open("rb") as file:
            for _ in self._unpack_zip(file) if is_zip(file) else self._unpack_tar(file):
                meter.consumed_bytes += max(file.tell() - self._position, 0)
                self._position = file.tell()
                yield

    def _unpack_zip(self, file: IO[bytes]) -> Iterator[None]:
        for member in zip_members(file, _check_total):
            try:
                yield from self._write(member)
            except _WritingError:
                raise
            except MEMBER_ERRORS as error:
                self._note_left_out(member, error)
                with suppress(OSError):
                    self._target(member.name).unlink()

    def _unpack_tar(self, file: IO[bytes]) -> Iterator[None]:
        """Nothing can be found beyond damage, since a tar has no directory."""
        try:
            for member in tar_members(file):
                yield from self._write(member)
        except _WritingError:
            raise
        except (*MEMBER_ERRORS, tarfile.TarError) as error:
            ends_early = isinstance(error, EOFError) or "unexpected end" in str(error)
            cause = "it ends early" if ends_early else f"it is damaged ({str(error).splitlines()[0].rstrip(':')})"
            if not (self._members and self._archive.settled):
                raise IncompleteError(cause if self._members else "it is not a valid zip or tar archive") from error
            self.damage.note("end", f"{cause}; its first {self._members:,} files were read, as far as they go")

    def _write(self, member: Member) -> Iterator[None]:
        self._members += 1
        _check_total(self._members, self.size_bytes)
        yield
        if member.symlink is not None:  # what it leads to within the archive is read under its own name
            if _leads_out(member.name, member.symlink):
                self.damage.note("link", f"{member.name} links out of the archive; such links were left out")
            return
        target = self._target(member.name)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            original = self._target(member.copy_of) if member.copy_of else None
            if original == target:
                return
            earlier = original.open("rb") if original else None
            copy = target.open("wb", buffering=0)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise self._no_room() from error
            self._note_left_out(member, error)
            return
        with copy, earlier or member.open() as source:
            while chunk := source.read(_CHUNK_BYTES):
                self._put(chunk, copy)
                yield
        with suppress(OSError, OverflowError, ValueError):
            os.utime(target, (member.modified_s, member.modified_s))

    def _put(self, chunk: bytes, copy: IO[bytes]) -> None:
        looks = self.size_bytes // _BYTES_BETWEEN_LOOKS_AT_DISK
        self.size_bytes += len(chunk)
        _check_total(self._members, self.size_bytes)
        is_due = self.size_bytes // _BYTES_BETWEEN_LOOKS_AT_DISK > looks
        try:
            is_full = is_due and shutil.disk_usage(self._folder).free < SPARE_DISK_BYTES
            is_written = not is_full and copy.write(chunk) == len(chunk)
        except OSError:
            is_written = False
        if not is_written:
            raise self._no_room()

    def _no_room(self) -> _WritingError:
        return _WritingError(f"the disk of Rollscope's cache has no room for it: {_WAY_FORWARD}")

    def _target(self, name: str) -> Path:
        """Without any root, drive or `..`, as tar and unzip have it."""
        path = PureWindowsPath(name)
        parts = [part for part in path.parts[bool(path.anchor) :] if part.strip(". ")]
        return self._folder.joinpath(*(part.replace(":", "_") if os.name == "nt" else part for part in parts))

    def _note_left_out(self, member: Member, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or str(error) or "it ends early"
        self.damage.note("member", f"{member.name[:200]} cannot be unpacked ({cause[:200]}); the other files were read")


def _check_total(members: int, size_bytes: int) -> None:
    if members > MOST_MEMBERS:
        raise _WritingError(f"it holds more than the limit of {MOST_MEMBERS:,} files: {_WAY_FORWARD}")
    if size_bytes > LARGEST_UNPACKED_BYTES:
        raise _WritingError(f"it unpacks to more than the limit of {LARGEST_UNPACKED_BYTES >> 30} GB: {_WAY_FORWARD}")


def _leads_out(name: str, target: str) -> bool:
    place = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    return bool(PureWindowsPath(target).anchor) or place.split("/")[0] == ".."

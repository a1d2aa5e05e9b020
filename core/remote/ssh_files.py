"""A host's files, through the tools that GNU, BSD and BusyBox all have. No command writes anything."""

import io
import os
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from shlex import quote

from ..base.errors import InputError
from ..base.progress import Progress
from .address import Address
from .askpass import Asker
from .homes import note_home
from .kinds import SEARCHED_HIDDEN_FOLDERS, SKIPPED_FOLDERS, is_searched
from .ssh_shell import ShellOutput, SshShell
from .transport import Entry, EntryType, RemoteListing, SignInError, Span, Transport

MOST_ARGUMENTS = 400
DEEPEST_LINKS = 8
"""Links that are met by following links."""

_GZIP = 16 + zlib.MAX_WBITS
_SETUP = "cd; unset GZIP TAR_OPTIONS; LC_ALL=C COPYFILE_DISABLE=1; export LC_ALL COPYFILE_DISABLE"
# No path holds two slashes, so they begin a record whatever else is in a name.
_GNU_FIND = r"-printf '//%M %s %T@ %C@ %i %p\n'"
_STATS = ("-c '//%A %s %Y %Z %i %n'", "-f '//%Sp %z %Fm %Fc %i %N'")
_FURTHEST_NS = 2**62
"""A file system may report any time, but `os.utime` takes only so much."""
_RECORD = re.compile(rb"([-dl])\S* (\d+) (-?\d+)(?:\.(\d+))? (-?\d+(?:\.\d+)?) (\d+) (.+)", re.DOTALL)
_TYPES = {b"-": EntryType.FILE, b"d": EntryType.FOLDER, b"l": EntryType.LINK}
_PRUNED = " ".join(
    [
        r"-type d \( -name '.?*'",
        *(f"! -name {name}" for name in SEARCHED_HIDDEN_FOLDERS),
        *(f"-o -name {name}" for name in SKIPPED_FOLDERS),
        r"\) -prune",
    ]
)
_RESOLVE = """for p in {paths}; do printf '\\0'; if [ -d "$p" ]; then (cd -P "$p" && pwd -P)
elif [ -e "$p" ]; then readlink -f "$p" || realpath "$p" || echo "$p"; fi; done"""


class SshFiles(Transport):
    def __init__(self, address: Address, ask: Asker | None, progress: Progress) -> None:
        self._host = address.host
        self._shell = SshShell(address, ask)
        probes = ["command -v gzip", f"find / -prune {_GNU_FIND}", *(f"stat {options} /" for options in _STATS)]
        home, has_gzip, *styles = self._shell.run(['printf %s "$PWD"', *probes], progress, before=_SETUP)
        note_home(address, home.data)
        self._compress = "" if has_gzip.status else " | gzip -1"
        is_gnu, *has_stat = (style.data.startswith(b"//d") for style in styles)
        stat = next((options for options, works in zip(_STATS, has_stat, strict=True) if works), None)
        if not (is_gnu or stat):
            self.close()
            raise SignInError(f"{self._host} has neither GNU find nor stat, so its files cannot be listed")
        self._print = _GNU_FIND if is_gnu else f"-exec stat {stat} {{}} +"
        self._look = f"find -H {{}} -prune {_GNU_FIND}" if is_gnu else f"stat -L {stat} {{}}"
        self._real_paths: dict[tuple[str, Entry], str] = {}
        self._followed: dict[str, dict[str, str]] = {}
        """By root, the links that lead out of it, with their real paths."""

    def walk(self, root: str) -> RemoteListing:
        followed = self._followed.get(root, {})
        for _ in range(DEEPEST_LINKS):
            listing, links = self._walk(root, followed)
            known, followed = followed, self._sort_out_links(root, links, listing.entries)
            if followed == known:
                break
        self._followed[root] = followed
        return listing

    def look(self, paths: Sequence[str]) -> dict[str, Entry]:
        outputs = self._shell.run([self._look.format(some) for some in _in_groups(paths)]) if paths else []
        return {path: entry for output in outputs for path, entry in _records(output.data) if path in paths}

    def names_in(self, folder: str) -> list[str]:
        (output,) = self._shell.run([f"cd {_argument(folder)} && printf '%s\\0' *"])
        return [os.fsdecode(name) for name in output.data.split(b"\0") if name]

    def read(self, spans: Sequence[Span]) -> list[bytes | OSError]:
        whole = [span.path for span in spans if span.is_last and not span.start]
        packs = [f"tar -chf - {some}{self._compress}" for some in _in_groups(whole)] if len(whole) > 1 else []
        singles = [span for span in spans if not (packs and span.is_last and not span.start)]
        outputs = self._shell.run([*packs, *map(_reading, singles)])
        packed = dict(chain(*(_members(self._decompressed(it), it.errors) for it in outputs[: len(packs)])))
        found = dict(zip(singles, map(_contents, outputs[len(packs) :]), strict=True))
        found |= {span: packed[name] for span in spans if span not in found and (name := _member(span.path)) in packed}
        if missed := [span for span in spans if span not in found]:
            found |= zip(missed, map(_contents, self._shell.run(list(map(_reading, missed)))), strict=True)
        return [found[span] for span in spans]

    def checksums(self, spans: Sequence[Span]) -> list[int | None]:
        outputs = self._shell.run([f"{_reading(span)} | cksum" for span in spans]) if spans else []
        return [int(found[0]) if (found := re.match(rb"\d+", output.data)) else None for output in outputs]

    def close(self) -> None:
        self._shell.close()

    def _decompressed(self, output: ShellOutput) -> bytes:
        """Empty if it was cut short."""
        with suppress(zlib.error):
            return zlib.decompress(output.data, wbits=_GZIP) if self._compress else output.data
        return b""

    def _walk(self, root: str, followed: Iterable[str]) -> tuple[RemoteListing, dict[str, Entry]]:
        """With `/.`, a start is followed if it is a link, and searched even if its name is hidden."""
        search = f'find "$p/." {_PRUNED} {self._print} -o {self._print}'
        starts = " ".join(map(_argument, [root, *followed]))
        single = self._look.format('"$p"')
        # A status above 125 means that it was killed, and its half of a listing would look like deleted files.
        each = f'if [ -d "$p" ]; then {search}; else {single}; fi; [ $? -lt 126 ] || exit'
        script = f"(for p in {starts}; do {each}; done; echo //end){self._compress}"
        clock, output = self._shell.run(["date +%s", script])
        text = self._decompressed(output)
        if not (text.endswith(b"//end\n") and clock.data.strip().isdigit()):
            raise InputError(f"{self._host} did not finish listing it ({output.errors or 'no cause was given'})")
        records = list(_records(text))
        errors = [line.partition(": ")[2].replace("/./", "/") for line in output.errors.splitlines()]
        listing = RemoteListing(
            dict(records), int(clock.data), [error for error in errors if "No such file" not in error]
        )
        return listing, {path: entry for path, entry in records if entry.type is EntryType.LINK}

    def _sort_out_links(self, root: str, links: dict[str, Entry], entries: dict[str, Entry]) -> dict[str, str]:
        """Gives a target to each that leads to what is listed anyway. Returns those that have to be followed."""
        if not links:
            return {}
        wanted = [(root, Entry(EntryType.FOLDER)), *links.items()]
        if new := [key for key in wanted if not self._real_paths.get(key)]:
            commands = [_RESOLVE.format(paths=some) for some in _in_groups([path for path, _ in new])]
            real_paths = (real for output in self._shell.run(commands) for real in output.data.split(b"\0")[1:])
            self._real_paths |= zip(new, (os.fsdecode(real.removesuffix(b"\n")) for real in real_paths), strict=False)
        real_root, followed = self._real_paths.get(wanted[0], "").rstrip("/"), dict[str, str]()
        for path, entry in sorted(links.items()):
            real = self._real_paths.get((path, entry), "").rstrip("/")
            inside = real.removeprefix(f"{real_root}/") if real.startswith(f"{real_root}/") else ""
            if inside and all(map(is_searched, inside.split("/"))):
                entries[path] = entry._replace(target=posixpath.join(root, inside))
            elif f"{real_root}/".startswith(f"{real}/") or not is_searched(posixpath.basename(path)):
                entries.pop(path, None)  # it is broken, or leads up
            elif not any(f"{real}/".startswith(f"{other}/") for other in followed.values()):
                followed[path] = real
        return followed


def _argument(path: str) -> str:
    """It never begins with a dash."""
    return quote(path if path.startswith("/") else f"./{path}")


def _in_groups(paths: Sequence[str]) -> list[str]:
    return [" ".join(map(_argument, paths[at : at + MOST_ARGUMENTS])) for at in range(0, len(paths), MOST_ARGUMENTS)]


def _records(text: bytes) -> Iterator[tuple[str, Entry]]:
    for record in (b"\n" + text.removesuffix(b"\n")).split(b"\n//"):
        if found := _RECORD.fullmatch(record):
            kind, size, seconds, fraction, changed, inode, name = found.groups()
            modified_ns = int(seconds) * 10**9 + int((fraction or b"")[:9].ljust(9, b"0"))
            modified_ns = min(max(modified_ns, -_FURTHEST_NS), _FURTHEST_NS)
            version = f"{inode.decode()} {changed.decode()}" if float(changed) % 1 else ""
            names = [each for each in os.fsdecode(name).split("/") if each not in ("", ".")]
            path = "/" * name.startswith(b"/") + "/".join(names)
            yield path, Entry(_TYPES[kind], int(size), modified_ns, float(changed), version)


def _reading(span: Span) -> str:
    if span.is_last:
        return f"tail -c +{span.start + 1} <{_argument(span.path)}"
    skipping = f"tail -c +{span.start + 1} | " if span.start else ""
    return f"{{ {skipping}head -c {span.size}; }} <{_argument(span.path)}"


def _contents(output: ShellOutput) -> bytes | OSError:
    cause = output.errors.rpartition(": ")[2] or "it could not be read"
    if not output.status:
        return output.data
    return FileNotFoundError(2, cause) if "No such file" in cause else OSError(0, cause)


def _member(path: str) -> str:
    return path.removeprefix("./").lstrip("/")


def _members(packed: bytes, errors: str) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked. A file that tar complains of may be padded with zeros, so it is left out."""
    with suppress(tarfile.TarError), tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
        for member in archive:
            name = _member(member.name)
            is_doubtful = errors and (name in errors or not (name.isascii() and name.isprintable()) or "\\" in name)
            if member.isfile() and not is_doubtful and (file := archive.extractfile(member)):
                yield name, file.read()

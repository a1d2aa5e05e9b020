"""What `git diff` prints, file by file."""

import codecs
import re
from dataclasses import dataclass

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK_START = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@.*\n", re.MULTILINE)
_BLOBS = re.compile(r"^index ([0-9a-f]+)\.\.([0-9a-f]+)", re.MULTILINE)
_MOVE = re.compile(r"^(?:rename|copy) from (.+)\n(?:rename|copy) to (.+)", re.MULTILINE)
_MODE = re.compile(r"^new mode (\d+)", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Hunk:
    start: int
    """How many lines of the committed file lie before it."""
    before: tuple[str, ...]
    after: tuple[str, ...]
    """With their line ends."""

    @property
    def end(self) -> int:
        return self.start + len(self.before)


@dataclass(frozen=True)
class FilePatch:
    path: str
    """In the commit, unless the file is new."""
    new_path: str
    hunks: tuple[Hunk, ...] = ()
    is_new: bool = False
    is_deleted: bool = False
    has_text: bool = True
    """False for a binary file, and for hunks that are damaged."""
    blob_before: str = ""
    blob_after: str = ""
    """git's hashes of the contents, which may be shortened."""
    new_mode: str = ""


def split_patch(patch: str) -> list[str]:
    return _FILE_START.split(patch)[1:]


def parse_patch(patch: str) -> dict[str, FilePatch]:
    files = (parse_file_patch(text) for text in split_patch(patch))
    return {file.path: file for file in files}


def parse_file_patch(text: str) -> FilePatch:
    header, *rest = _HUNK_START.split(text)
    header = header.replace("\r\n", "\n")
    hunks = [_hunk(*rest[first : first + 4]) for first in range(0, len(rest), 4)]
    if move := _MOVE.search(header):
        path, new_path = map(_unquoted, move.groups())
    else:
        both = header.partition("\n")[0].removeprefix("diff --git ")
        first, second = _unquoted(both[: len(both) // 2]), _unquoted(both[len(both) // 2 + 1 :])
        path = new_path = first if first == second else second[2:]  # without a/ and b/, where it has them
    blobs, mode = _BLOBS.search(header), _MODE.search(header)
    is_binary = "\nBinary files " in header or "\nGIT binary patch" in header
    has_text = not is_binary and all(hunks) and bool(hunks or "\n--- " not in header)
    return FilePatch(
        path,
        new_path,
        hunks=tuple(filter(None, hunks)) if has_text else (),
        is_new="\nnew file mode" in header,
        is_deleted="\ndeleted file mode" in header,
        has_text=has_text,
        blob_before=blobs[1] if blobs else "",
        blob_after=blobs[2] if blobs else "",
        new_mode=mode[1] if mode else "",
    )


def lines_of(text: str) -> list[str]:
    """As git counts them: only a line feed ends a line."""
    return _LINE.findall(text)


def _hunk(start: str, count_before: str | None, count_after: str | None, body: str) -> Hunk | None:
    before: list[str] = []
    after: list[str] = []
    sides: list[list[str]] = []
    for line in body.removesuffix("\n").split("\n"):
        if line.startswith("\\"):  # No newline at end of file
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
            continue
        sides = {" ": [before, after], "-": [before], "+": [after]}.get(line[:1], [])
        for side in sides:
            side.append(f"{line[1:]}\n")
    if (len(before), len(after)) != (int(count_before or 1), int(count_after or 1)):
        return None
    return Hunk(int(start) - bool(before), tuple(before), tuple(after))


def _unquoted(path: str) -> str:
    """git writes an unusual name as C writes a string."""
    if not path.startswith('"'):
        return path
    return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1", "replace").decode(errors="replace")

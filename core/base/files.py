"""Writes that appear whole or not at all, and what Windows needs for them."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote
from uuid import uuid4

DRAFT_PREFIX = ".draft-"
_RENAME_WAITS_S = (0.01, 0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Gives a hidden sibling of `path` to write, as a file or a folder, and renames it into place on success.

    The sibling keeps the suffix, from which encoders pick their format. Readers skip hidden names.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(path)
    try:
        yield draft
        rename(draft, path)
    finally:
        _remove(draft)


def write_text_whole(path: Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_whole(path: Path) -> None:
    """Hides a folder before emptying it, so that nobody sees half of it."""
    _remove(rename(path, _draft_beside(path)))


def remove_drafts(folder: Path) -> None:
    """Clears away what a killed writer left. Nobody else may be writing in the folder."""
    for draft in list(folder.rglob(f"{DRAFT_PREFIX}*")):
        _remove(draft)


def drop_half_line(log: Path) -> int:
    """Takes off what a killed writer left of its last line, which the next would run into. Gives the count of lines."""
    written = log.read_bytes() if log.exists() else b""
    if written and not written.endswith(b"\n"):
        os.truncate(log, written.rfind(b"\n") + 1)
    return written.count(b"\n")


def uri_of(path: PurePath) -> str:
    """With no host. `Path.as_uri` makes one of a Windows network path's server, which SQLite refuses."""
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"


def _draft_beside(path: Path) -> Path:
    return path.with_name(f"{DRAFT_PREFIX}{uuid4().hex[:12]}{path.suffix}")


def rename(source: Path, target: Path) -> Path:
    """Windows refuses for as long as anyone, such as a window that follows the run, is reading either."""
    for wait_s in _RENAME_WAITS_S:
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(wait_s)
    return source.replace(target)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)

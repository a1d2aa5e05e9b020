"""`provenance.json`: the code, packages and command line of a run's start. A resume with others adds a numbered one."""

import re
from itertools import count
from pathlib import Path

from ...base.files import write_text_whole
from ...runs.provenance import Provenance
from .documents import document_text, read_document

FIRST = "provenance.json"
_NAME = re.compile(r"provenance(?:-resume-[0-9]+)?\.json")


def is_provenance_file(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def write_provenance(folder: Path, provenance: Provenance, resumes: bool) -> None:
    text, latest, file = document_text(provenance), folder / FIRST, folder / FIRST
    # A run that was killed as it was being made has neither, and only now begins. One of 0.1.0 has just the events.
    has_begun = resumes and (file.exists() or any(folder.glob("*tfevents*")))
    for number in count(1) if has_begun else ():
        if not (file := folder / f"provenance-resume-{number}.json").exists():
            break
        latest = file
    if not (latest.is_file() and latest.read_text("utf-8", "replace") == text):
        write_text_whole(file, text)


def read_provenance_file(file: Path) -> Provenance:
    return read_document(file, Provenance)

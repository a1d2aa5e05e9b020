"""JSON Lines of prompts and answers that are a part of another run: a file for each step, or a folder of their own.

Any other such file is also a table of numbers, whose reader lists it.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ...runs import Text
from ...runs.tags import natural_key
from ..fileio.gzipped import plain_name
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey
from ..tables.run_assignment import JSON_LINES_SUFFIXES, runs_as_tables, stem_of
from .sniffing import lines_hold_samples

LOGGED_FOLDER = "text_episodes"
"""Loggers write `<name>/step_<N>.jsonl` in it."""
_FOLDERS = re.compile(r"(.*[-_])?(completions|rollouts|samples|generations|transcripts|trajectories)")
_STEP = re.compile(r"((?:.*[-_])?)(?:global_step|step|iteration|iter)[-_]?([0-9]{1,18})(?:[-_].*)?|()([0-9]{1,18})")


class SampleLines(InternalWholeReader):
    format = "text"
    generality = -4
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not plain_name(name).lower().endswith(JSON_LINES_SUFFIXES):
            return False
        if _logged_folder(folder):
            return True
        is_apart = folder.parent is not None and _FOLDERS.fullmatch(folder.path.name) is not None
        if not (is_apart or _STEP.fullmatch(stem_of(name))):
            return False
        # A file that is still empty would otherwise stay a table.
        return lines_hold_samples(folder.path / name) or (is_apart and not (folder.path / name).stat().st_size)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        folder, logged = files[0].folder, _logged_folder(files[0].folder)
        tag = folder.path.relative_to(logged.path).as_posix() if logged and logged is not folder else ""
        texts = [_listed(file.path, tag) for file in sorted(files, key=lambda file: natural_key(file.path.stem))]
        home = logged or folder
        is_apart = logged or _FOLDERS.fullmatch(folder.path.name)
        run = RunKey(((is_apart and home.parent) or home).path, belonging=Belonging.LOOSE)
        parts = None if logged else runs_as_tables(files)
        yield InternalUpdate(run, texts=sorted(texts, key=lambda text: text.step or 0), parts=parts)


def _logged_folder(folder: Folder) -> Folder | None:
    return next((above for above in folder.ancestry() if above.path.name == LOGGED_FOLDER), None)


def _listed(path: Path, tag: str) -> Text:
    if numbered := _STEP.fullmatch(stem_of(path.name)):
        tag = tag or (numbered[1] or "").rstrip("-_") or path.parent.name
        return Text(tag, int(numbered[2] or numbered[4]), "", samples_file=path)
    return Text(tag or stem_of(path.name), None, "", samples_file=path)

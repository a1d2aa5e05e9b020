"""`scope/` has a file of numbers for each curve, and a folder of files for each tag of videos, images or texts."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from ...runs import Image, Problem, Restart, Series, StepUnit, Text
from ..configs.reader import ConfigReader
from ..fileio.text import text_of
from ..internal import Ignorer, InternalUpdate, InternalWholeReader
from ..loose_files import add_video
from ..reader import File, Folder, RunKey
from ..tables.resumes import resumes_in
from .floats import float_rows

LARGEST_CURVE_BYTES = 1 << 30
LONGEST_TEXT_BYTES = 256 << 10

_SCOPE = "scope"
_ITEM = re.compile(r"00[0-9]{18}-[0-9a-f]+\.\w+")
_DREAMERS_FILES = frozenset({"episode-score.float", "fps-policy.float"})


class ScopeCurveReader(InternalWholeReader):
    """DreamerV3 writes the same points to `metrics.jsonl`, which goes first."""

    format = "scope"
    priority = -3
    generality = 8

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".float") and folder.path.name == _SCOPE

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, _step_unit(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path.parent)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        if file.stamp.size > LARGEST_CURVE_BYTES:
            raise UnreadableError(f"it is larger than {LARGEST_CURVE_BYTES >> 30} GB")
        steps, values, damaged_row = float_rows(file.path.read_bytes())
        restarts = [Restart(step, place) for place, step in resumes_in(steps.astype(np.float64), ())]
        series = Series.of(_tag(file.path.stem), steps, values, None, _step_unit(file.folder), restarts)
        update = InternalUpdate(self.run_of(file), [series])
        if damaged_row:
            update.problems.append(Problem(file.path, f"row {damaged_row:,} is damaged; the valid rows were read"))
        yield update


class ScopeItemReader(InternalWholeReader):
    format = "scope"
    priority = -3
    generality = 8
    suffixes: ClassVar[tuple[str, ...]] = (".png", ".jpg", ".jpeg", ".txt")

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.endswith(cls.suffixes) or not _ITEM.fullmatch(name):
            return False
        return folder.path.parent.name == _SCOPE and folder.path.suffix in cls.suffixes

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, _step_unit(folder.parent)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path.parent.parent)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        tag, step, unit = _label(file)
        if file.path.suffix == ".txt":
            with file.path.open("rb") as stream:
                text = text_of(stream.read(LONGEST_TEXT_BYTES))
            yield InternalUpdate(self.run_of(file), texts=[Text(tag, step, text, unit)])
        else:
            yield InternalUpdate(self.run_of(file), images=[Image(file.path, tag, step, unit)])


class ScopeVideoReader(ScopeItemReader):
    suffixes = (".mp4", ".webm")

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        update = InternalUpdate(self.run_of(files[0]))
        try:
            add_video(update, files)
        except UnreadableError as error:
            raise IncompleteError(str(error)) from error  # half a file can look damaged in any way
        tag, step, unit = _label(files[0])
        if not (update.run.path / "metrics.jsonl").is_file():
            update.parts = (RunKey(files[0].folder.path),)
        update.videos = [replace(video, tag=tag, step=step, step_unit=unit) for video in update.videos]
        yield update


class ScopeIndexIgnorer(Ignorer):
    """An index only repeats the names of the files beside it."""

    format = "scope"
    generality = 8

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "index" and folder.path.parent.name == _SCOPE


class ScopeConfigReader(ConfigReader):
    generality = 19

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "config.yaml" and _SCOPE in folder.subfolders


def _label(item: File) -> tuple[str, int, StepUnit | None]:
    return _tag(item.folder.path.stem), int(item.path.name.partition("-")[0]), _step_unit(item.folder.parent)


def _tag(stem: str) -> str:
    return stem.replace("-", "/")


def _step_unit(scope: Folder | None) -> StepUnit | None:
    return StepUnit.ENV_STEP if scope and not _DREAMERS_FILES.isdisjoint(scope.files) else None

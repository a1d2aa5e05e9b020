"""The user's verdicts on a dataset's episodes. They are kept in Rollscope's own folder, a file for each dataset."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from filelock import FileLock

from ...base.errors import InputError
from ...base.files import write_text_whole
from ...base.home import data_folder
from ...formats.rollscope.documents import read_document, write_document
from ...runs.dataset import EpisodeDataset
from ..table import EPISODE, Episodes

MARK = "mark"
Quality = Literal["good", "bad"]
Qualities = Mapping[int, Quality]
"""By the episode's number."""


@dataclass(frozen=True)
class _MarksFile:
    run_id: str
    good: list[int]
    bad: list[int]
    """Both hold the episodes' keys."""


def read_marks(run_id: str, dataset: EpisodeDataset) -> dict[int, Quality]:
    return _by_number(_stored(run_id), dataset)


def _by_number(marks: Mapping[int, Quality], dataset: EpisodeDataset) -> dict[int, Quality]:
    pairs = zip(dataset.numbers, dataset.keys, strict=True) if marks else ()
    return {number: marks[key] for number, key in pairs if key in marks}


def _stored(run_id: str) -> dict[int, Quality]:
    if not (file := _file_of(run_id)).exists():
        return {}
    stored = read_document(file, _MarksFile)
    return {key: quality for quality in get_args(Quality) for key in getattr(stored, quality)}


def set_marks(run_id: str, dataset: EpisodeDataset, changes: Mapping[int, Quality | None]) -> Qualities:
    """None removes one. Gives all that the dataset now has, which another window may have added to."""
    (file := _file_of(run_id)).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(".lock"), timeout=5):
        keyed = {key: it for number, it in changes.items() if (key := dataset.key_of(number)) is not None}
        marks = {key: quality for key, quality in {**_stored(run_id), **keyed}.items() if quality}
        write_document(file, _MarksFile(run_id, *(_numbers(marks, quality) for quality in get_args(Quality))))
    return _by_number(marks, dataset)


def with_marks(episodes: Episodes, marks: Qualities) -> Episodes:
    numbers = episodes.columns[EPISODE]
    column = np.select([np.isin(numbers, _numbers(marks, each)) for each in get_args(Quality)], [0, 1], np.nan)
    columns = {EPISODE: numbers, MARK: column, **episodes.columns}
    return replace(episodes, columns=columns | {MARK: column}, labels={**episodes.labels, MARK: get_args(Quality)})


def export_marks(run_id: str, dataset: EpisodeDataset, path: Path) -> None:
    """Every episode by the number that its own library has for it: as three lists in JSON, or a row each in CSV."""
    marks = read_marks(run_id, dataset)
    named = {number: marks.get(number, "unmarked") for number in dataset.numbers}
    match path.suffix.lower():
        case ".json":
            lists = {word: _numbers(named, word) for word in (*get_args(Quality), "unmarked")}
            text = json.dumps({"dataset": str(dataset.path), **lists})
        case ".csv":
            text = "\n".join(["episode,mark", *(f"{number},{word}" for number, word in named.items())])
        case _:
            raise InputError(f"{path}: the name must end in .json or .csv")
    write_text_whole(path, f"{text}\n")


def _numbers(marks: Mapping[int, str], wanted: str) -> list[int]:
    return sorted(number for number, word in marks.items() if word == wanted)


def _file_of(run_id: str) -> Path:
    return data_folder("episode-marks") / f"{hashlib.sha256(ascii(run_id).encode()).hexdigest()[:24]}.json"

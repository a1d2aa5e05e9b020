"""Curves in `.npy` and `.npz` files. Most such files are something else: clips, weights, datasets or replay buffers."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ...base.errors import IncompleteError, UnreadableError, cause_of
from ...runs import Floats, Problem
from ..fileio.damage import errors_naming
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import Belonging, File, Folder, RunKey
from ..sb3.folders import EVALUATION_FOLDERS, has_monitor_files
from ..tables.run_assignment import MAIN_STEMS, tables_by_stem
from ..tensorboard.run_assignment import has_event_files
from . import names
from .curves import NamedArray, add_curves
from .npy import Header, opened_archive, read_header, read_values

MOST_ARCHIVES_OPENED = 200
"""In a folder with more files, as a dataset has, only a name can make an `.npz` worth opening."""
_RESULT_FOLDERS = frozenset({"results", "logs", "metrics", "stats", "curves", "data"})


class ArrayCurvesReader(InternalWholeReader):
    """Files whose names differ only in the quantity are one run, as `ppo_1_rewards.npy` and `ppo_1_steps.npy` are."""

    format = "numpy"
    priority = -6
    generality = 21

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.endswith(names.SUFFIXES):
            return False
        stem, is_opened = name[:-4], name == folder.opened_file
        if not is_opened and _is_other_data(stem, folder):
            return False
        is_telling = names.names_a_log(stem) or bool(names.td3_hparams(stem))
        is_likely = is_opened or is_telling or names.names_a_log(folder.path.name) or not names.parted(stem).run
        if not (is_likely or folder.parent is None or name.endswith(".npz")):
            return False
        if not is_telling and len(folder.files) > MOST_ARCHIVES_OPENED and not is_likely:
            return False
        try:
            with errors_naming(folder.path / name):
                return _holds_curves(folder.path / name, is_likely, is_telling or is_opened)
        except UnreadableError:
            return is_telling or is_opened

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return _run_of(name, folder), names.parted(name[:-4]).run

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return _run_of(file.path.name, file.folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        update, first = InternalUpdate(self.run_of(files[0])), files[0]
        arrays: dict[str, NamedArray] = {}
        for file in files:
            file.progress.check()
            with _reporting(update, file, "nothing was read from it"):
                for array in _read_file(file, update):
                    tag = array.tag if array.tag not in arrays else f"{array.tag}/{file.path.name}"
                    arrays[tag] = array._replace(tag=tag)
        add_curves(update, list(arrays.values()), self.options)
        if update.run.path != first.folder.path:
            *_, root = first.folder.ancestry()
            update.name, update.path = update.run.path.relative_to(root.path).as_posix(), first.path
            update.hparams |= names.td3_hparams(update.run.path.name)
        if update.series or update.problems:
            yield update


def _is_other_data(stem: str, folder: Folder) -> bool:
    if names.names_transitions(stem) or names.names_weights(stem):
        return True
    if {"buffer", "buffers", "replay"}.intersection(names.words_in(folder.path.name)):
        return True
    return names.parted(stem).run in names.runs_with_transitions(folder.files)


def _holds_curves(path: Path, is_likely: bool, is_meant: bool) -> bool:
    """Of a file that is meant to be a log, pickled objects are worth a message."""
    if path.suffix == ".npy":
        with path.open("rb") as stream:
            header = read_header(stream)
        if header.dtype.hasobject:
            return is_meant
        return header.holds_numbers and bool(header.shape) and len(header.axes) <= (2 if is_meant else 1)
    with opened_archive(path) as archive:
        members = [name.removesuffix(".npy") for name in archive.namelist()]
        if any(names.names_transitions(name) or names.names_weights(name) for name in members):
            return False
        is_named = any(map(names.names_a_measure, members))
        if not (is_likely or is_named):
            return False
        axes = []
        for name in archive.namelist():
            with archive.open(name) as stream:
                header = read_header(stream)
            axes += [max(len(header.axes), 1)] if header.shape else []
        return 0 < max(axes, default=0) <= (2 if is_meant or is_named else 1)


def _run_of(name: str, folder: Folder) -> RunKey:
    if _has_another_log(folder):
        return RunKey(folder.path, belonging=Belonging.LOOSE)
    if run := names.parted(name[:-4]).run:
        return RunKey(folder.path / run)
    is_within_a_run = folder.path.name in EVALUATION_FOLDERS or (
        folder.path.name in _RESULT_FOLDERS and folder.parent is not None and _has_another_log(folder.parent)
    )
    return RunKey(folder.path, belonging=Belonging.LOOSE if is_within_a_run else Belonging.OWN)


def _has_another_log(folder: Folder) -> bool:
    has_table = not tables_by_stem(folder.files).keys().isdisjoint(MAIN_STEMS)
    is_logged = has_table or "run.json" in folder.files or has_event_files(folder) or has_monitor_files(folder.files)
    return is_logged and not folder.opened_file


def _read_file(file: File, update: InternalUpdate) -> Iterator[NamedArray]:
    run, quantity = names.parted(file.path.stem)
    if run and _has_another_log(file.folder):
        own_tag = file.path.stem
    else:
        own_tag = quantity or ("eval/return" if names.td3_hparams(run) else "value")
    prefix = "eval/" if file.folder.path.name in EVALUATION_FOLDERS and not own_tag.startswith("eval") else ""
    if file.path.suffix == ".npy":
        with file.path.open("rb") as stream:
            values = _numbers(stream, read_header(stream), file, update)
            if stream.read(1):
                cause = "more follows its first array, as after several calls of `np.save` on one open file"
                update.problems.append(Problem(file.path, f"{cause}; only the first was read"))
        yield NamedArray(file.path, prefix + own_tag, quantity or file.path.stem, values)
        return
    prefix += "" if own_tag in ("value", "eval/return") else f"{own_tag}/"
    with opened_archive(file.path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with _reporting(update, file, f"{name!r} was skipped"), archive.open(member) as stream:
                header = read_header(stream)
                if not header.shape and header.dtype.kind in "biufU":
                    update.hparams[name] = read_values(stream, header).item()
                else:
                    is_alone = member == "arr_0.npy" and len(archive.filelist) == 1
                    tag = (prefix.removesuffix("/") or own_tag) if is_alone else prefix + name
                    yield NamedArray(file.path, tag, name, _numbers(stream, header, file, update))


def _numbers(stream: IO[bytes], header: Header, file: File, update: InternalUpdate) -> Floats:
    values = read_values(stream, header)
    if not header.holds_numbers or len(header.axes) > 2:
        raise UnreadableError(f"an array of {header.dtype.name} with the shape {header.shape} is no curve")
    if len(header.axes) == 1 and values.size < header.axes[0]:
        if not file.settled:
            raise IncompleteError("it is being written")
        update.problems.append(Problem(file.path, f"it ends early; its first {values.size:,} numbers were read"))
    with np.errstate(all="ignore"):
        return values.astype(np.float64).reshape(header.axes if len(header.axes) == 2 and values.size else -1)


@contextmanager
def _reporting(update: InternalUpdate, file: File, consequence: str) -> Iterator[None]:
    """numpy rewrites a file in place, and half of one can look damaged in any way."""
    try:
        with errors_naming(file.path):
            yield
    except UnreadableError as error:
        if not file.settled:
            raise IncompleteError(str(error)) from error
        update.problems.append(Problem(file.path, f"{cause_of(error, file.path)}; {consequence}"))

"""Which files are tables, and which run each belongs to. The names in its folder decide, but for `.json`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from ..fileio.gzipped import is_gzipped, plain_name
from ..reader import File, Folder, RunKey
from ..sb3.folders import MONITOR_ENDING, has_monitor_files
from ..tensorboard.run_assignment import has_event_files
from .json_array import holds_records

DELIMITED_SUFFIXES = (".csv", ".tsv")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
CONFIG_SUFFIXES = (".json", ".yaml", ".yml")

LOGGER_STEMS = ("progress", "metrics")
"""What loggers call their table. Such a file is meant to be a log, whatever is in it."""
MAIN_STEMS = (*LOGGER_STEMS, "scalars", "log", "logs", "history", "results", "result", "stats")
_ROLE_STEMS = frozenset({"train", "training", "eval", "evaluation", "val", "valid", "validation", "test", "episodes"})
USUAL_NAMES = frozenset({"progress.csv", "config.json", "params.json", "args.json", "hparams.json", "run.json"})
"""These are what they seem. Looking into each would slow the opening of a thousand runs."""
TABLE_SUFFIXES = DELIMITED_SUFFIXES + JSON_LINES_SUFFIXES + PARQUET_SUFFIXES


def stem_of(name: str) -> str:
    return plain_name(name).rpartition(".")[0]


@lru_cache(maxsize=16)
def tables_by_stem(names: frozenset[str]) -> Mapping[str, str]:
    return {stem_of(name): name for name in sorted(names) if _is_table(name.lower())}


def _is_plain(name: str) -> bool:
    lowered = name.lower()
    return _is_table(lowered) or not (is_gzipped(name) or lowered.endswith((*WORKBOOK_SUFFIXES, ".json")))


def _is_table(name: str) -> bool:
    is_listed = name.endswith(TABLE_SUFFIXES) or name in ("progress.txt", "progress.json")
    return is_listed and not name.endswith(MONITOR_ENDING)


def is_packed_table(name: str, folder: Folder) -> bool:
    """Whether its name is that of a gzipped table, a workbook or JSON, and no plain table beside it has its stem."""
    if name in USUAL_NAMES:
        return False
    lowered = plain_name(name).lower()
    fits = lowered.endswith((*WORKBOOK_SUFFIXES, ".json")) or (is_gzipped(name) and _is_table(lowered))
    is_copy = fits and name != folder.opened_file and stem_of(name) in tables_by_stem(folder.files)
    return fits and not is_copy and not name.startswith("~$")  # Excel's lock on an open workbook


def all_tables_by_stem(folder: Folder) -> Mapping[str, str]:
    """The packed ones too."""
    return _all_tables(folder, folder.files)


@lru_cache(maxsize=16)
def _all_tables(folder: Folder, names: frozenset[str]) -> Mapping[str, str]:
    tables = dict(tables_by_stem(names))
    for name in sorted(name for name in names if is_packed_table(name, folder)):
        with suppress(OSError):  # its reader tells
            if not plain_name(name).lower().endswith(".json") or holds_records(folder.path / name):
                tables.setdefault(stem_of(name), name)
    return tables


def are_one_run(stems: Iterable[str]) -> bool:
    return any(stem.lower() in _ROLE_STEMS or stem.lower() in MAIN_STEMS for stem in stems)


@lru_cache(maxsize=16)
def _main_stem(folder: Folder, names: frozenset[str], among_all: bool) -> str | None:
    lowered = {stem.lower() for stem in (all_tables_by_stem(folder) if among_all else tables_by_stem(names))}
    return next((stem for stem in MAIN_STEMS if stem in lowered), None)


@dataclass(frozen=True)
class RunAssignment:
    run: RunKey
    suffix: str
    """Keeps its tags apart from those of the run's other tables."""
    named_like_a_log: bool
    opened: bool
    """Whether the user opened this very file, or its folder."""

    @classmethod
    def of(cls, name: str, folder: Folder) -> Self:
        """train.csv and eval.csv are one run, as is anything beside progress.csv; seed1.csv and seed2.csv are two."""
        stem, stems = stem_of(name), tables_by_stem(folder.files)
        # A plain table's run, on whose id notes hang, stays as it is when a workbook is put beside it.
        is_packed, is_beside_plain = not _is_plain(name), bool(stems)
        main = _main_stem(folder, folder.files, is_packed)
        is_main = stem.lower() == main and not (is_packed and is_beside_plain)
        is_alone = all_tables_by_stem(folder).keys() <= {stem} if is_packed else len(stems) <= 1
        shared = main or stem.lower() in _ROLE_STEMS or has_event_files(folder) or has_monitor_files(folder.files)
        if is_main or (is_alone and not folder.opened_file):
            run, suffix = folder.path, ""
        elif shared and not folder.opened_file:
            run, suffix = folder.path, f"/{stem}"
        else:
            run, suffix = folder.path / name, ""
        return cls(RunKey(run), suffix, stem.lower() in MAIN_STEMS, folder.parent is None)


def runs_as_tables(files: Iterable[File]) -> tuple[RunKey, ...]:
    """What release 0.1 made of files that now have a reader of their own. Notes may hang on those runs."""
    return tuple(RunAssignment.of(file.path.name, file.folder).run for file in files)

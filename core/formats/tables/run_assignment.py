"""Which files are tables, and which run each belongs to. Only the names in its folder decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from ..reader import Folder, RunKey
from ..sb3.folders import MONITOR_ENDING, has_monitor_files
from ..tensorboard.run_assignment import has_event_files

DELIMITED_SUFFIXES = (".csv", ".tsv")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".pq")
CONFIG_SUFFIXES = (".json", ".yaml", ".yml")

LOGGER_STEMS = ("progress", "metrics")
"""What loggers call their table. Such a file is meant to be a log, whatever is in it."""
MAIN_STEMS = (*LOGGER_STEMS, "scalars", "log", "logs", "history", "results", "result", "stats")
_ROLE_STEMS = frozenset({"train", "training", "eval", "evaluation", "val", "valid", "validation", "test", "episodes"})
TABLE_SUFFIXES = DELIMITED_SUFFIXES + JSON_LINES_SUFFIXES + PARQUET_SUFFIXES


def stem_of(name: str) -> str:
    return name.rpartition(".")[0]


@lru_cache(maxsize=16)
def tables_by_stem(names: frozenset[str]) -> Mapping[str, str]:
    return {stem_of(name): name for name in sorted(names) if _is_table(name.lower())}


def _is_table(name: str) -> bool:
    is_listed = name.endswith(TABLE_SUFFIXES) or name in ("progress.txt", "progress.json")
    return is_listed and not name.endswith(MONITOR_ENDING)


@lru_cache(maxsize=16)
def _main_stem(names: frozenset[str]) -> str | None:
    lowered = {stem.lower() for stem in tables_by_stem(names)}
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
        main = _main_stem(folder.files)
        is_main = stem.lower() == main
        shared = main or stem.lower() in _ROLE_STEMS or has_event_files(folder) or has_monitor_files(folder.files)
        if is_main or (len(stems) <= 1 and not folder.opened_file):
            run, suffix = folder.path, ""
        elif shared and not folder.opened_file:
            run, suffix = folder.path, f"/{stem}"
        else:
            run, suffix = folder.path / name, ""
        return cls(RunKey(run), suffix, stem.lower() in MAIN_STEMS, folder.parent is None)

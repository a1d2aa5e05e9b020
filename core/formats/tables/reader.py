"""Any table of numbers: CSV, TSV, JSON Lines or Parquet. The progress files of many trainers are just that."""

from collections.abc import Sequence
from dataclasses import replace

from ...runs import StepUnit
from ..reader import File, Folder
from .delimited import DelimitedTable
from .following import TableReader
from .json_lines import JsonLines
from .parquet import ParquetTable
from .rows import TableParser
from .run_assignment import DELIMITED_SUFFIXES, JSON_LINES_SUFFIXES, PARQUET_SUFFIXES, RunAssignment


class DelimitedReader(TableReader):
    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_opened_text = name == folder.opened_file and name.lower().endswith((".txt", ".tab", ".dat"))
        return name.lower().endswith(DELIMITED_SUFFIXES) or name.lower() == "progress.txt" or is_opened_text

    def open_table(self, file: File) -> TableParser:
        return DelimitedTable(file.path, self.options)


class JsonLinesReader(TableReader):
    priority = 1

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(JSON_LINES_SUFFIXES) or name.lower() == "progress.json"

    def open_table(self, file: File) -> TableParser:
        return JsonLines(file.path, self.options)

    def plain_step_unit(self, columns: Sequence[str]) -> StepUnit | None:
        return StepUnit.ENV_STEP if "episode/score" in columns else None  # DreamerV3


class ParquetReader(TableReader):
    priority = -1

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(PARQUET_SUFFIXES)

    def open_table(self, file: File) -> TableParser:
        return ParquetTable(file.path, self.options)


class LightningReader(DelimitedReader):
    """Its steps count the optimiser's updates."""

    format = "lightning"
    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "metrics.csv" and ("hparams.yaml" in folder.files or folder.path.name.startswith("version_"))

    def plain_step_unit(self, columns: Sequence[str]) -> StepUnit | None:
        return StepUnit.ITERATION


class DreamerScoresReader(JsonLinesReader):
    """Repeats one curve of the metrics beside it, so it yields to them."""

    priority = -2
    generality = 15

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == "scores.jsonl" and "metrics.jsonl" in folder.files

    @classmethod
    def placement(cls, name: str, folder: Folder) -> RunAssignment:
        return replace(super().placement(name, folder), suffix="")

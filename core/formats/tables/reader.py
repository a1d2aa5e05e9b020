"""Any table of numbers: CSV, TSV, JSON or Parquet. The progress files of many trainers are just that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...runs import StepUnit, Text
from ..fileio.gzipped import plain_name
from ..internal import InternalUpdate
from ..reader import Belonging, Change, Clear, File, Folder, RunKey
from ..samples.sniffing import lines_hold_samples
from .delimited import DelimitedTable
from .following import TableReader
from .json_array import JsonArray, holds_records
from .json_lines import JsonLines
from .parquet import ParquetTable
from .rows import TableParser
from .run_assignment import (
    DELIMITED_SUFFIXES,
    JSON_LINES_SUFFIXES,
    LOGGER_STEMS,
    PARQUET_SUFFIXES,
    RunAssignment,
    is_packed_table,
    stem_of,
)


class DelimitedReader(TableReader):
    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        plain = _lowered_plain_name(name, folder)
        is_opened_text = name == folder.opened_file and plain.endswith((".txt", ".tab", ".dat"))
        return plain.endswith(DELIMITED_SUFFIXES) or plain == "progress.txt" or is_opened_text

    def open_table(self, file: File) -> TableParser:
        return DelimitedTable(file.path, self.options)


class JsonLinesReader(TableReader):
    priority = 1

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        plain = _lowered_plain_name(name, folder)
        return plain.endswith(JSON_LINES_SUFFIXES) or plain == "progress.json"

    def open_table(self, file: File) -> TableParser:
        return JsonLines(file.path, self.options)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """Prompts and answers among the numbers are listed, and read when they are wanted."""
        yield from super().read(files)
        (file,) = files
        stem = stem_of(file.path.name)
        is_lines = plain_name(file.path.name).lower().endswith(JSON_LINES_SUFFIXES)
        if is_lines and stem.lower() not in LOGGER_STEMS and lines_hold_samples(file.path):
            run = RunKey(self.run_of(file).path, belonging=Belonging.LOOSE)
            yield Clear(run)
            yield InternalUpdate(run, texts=[Text(stem, None, "", samples_file=file.path)])

    def plain_step_unit(self, columns: Sequence[str]) -> StepUnit | None:
        return StepUnit.ENV_STEP if "episode/score" in columns else None  # DreamerV3


class JsonArrayReader(JsonLinesReader):
    generality = 19

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name == folder.opened_file or name.lower() == "progress.json":
            return holds_records(folder.path / name, of_any_kind=True)
        return is_packed_table(name, folder) and holds_records(folder.path / name)

    def open_table(self, file: File) -> TableParser:
        return JsonArray(file.path, self.options)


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


def _lowered_plain_name(name: str, folder: Folder) -> str:
    """A gzipped file that lies beside its plain copy keeps its suffix, and so is not read twice."""
    plain = plain_name(name)
    return (name if plain in folder.files and not folder.opened_file else plain).lower()

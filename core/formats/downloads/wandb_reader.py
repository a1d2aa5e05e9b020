"""The CSV files that W&B exports. Those of one folder are read together, and give a run for each name in them."""

import csv
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ...base.errors import UnreadableError
from ...runs import Problem, Series
from ..fileio.damage import Damage
from ..fileio.text import first_lines, text_of
from ..internal import InternalUpdate, InternalWholeReader
from ..reader import File, Folder, RunKey
from ..tables.delimited import DelimitedTable
from ..tables.following import name_under_opened
from ..tables.layout import HEAD_LINES, detect_layout, records
from ..tables.run_assignment import USUAL_NAMES, RunAssignment
from .wandb_charts import JOINT, chart_series, have_same_points
from .wandb_runs_table import NAME, OWN_COLUMNS, SUMMARY_PREFIX, run_rows

EXPORT_STEM = "wandb_export"
LARGEST_RUNS_TABLE_BYTES = 64 << 20
_HEAD_BYTES = 4000
_TITLE = re.compile(r'[^",;\t|\r\n]+')
_BOUND = re.compile(rf"{JOINT}.+__MIN")
_FEWEST_OWN_COLUMNS = 4


class WandbExportReader(InternalWholeReader):
    format = "wandb-export"
    priority = -3
    generality = 18

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(".csv") and name not in USUAL_NAMES and _kind_of(name, folder) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        runs: dict[str, InternalUpdate] = {}
        kinds = {file: _kind_of(file.path.name, file.folder) for file in files}
        # An export's name has its time, so the newest comes first.
        for file in sorted(files, key=lambda file: (kinds[file] == "chart", file.path), reverse=True):
            try:
                names, problems = (_add_runs_table if kinds[file] == "runs" else self._add_chart)(file, runs)
            except UnreadableError as error:
                names, problems = [], [Problem(file.path, f"{error}; nothing was read from it")]
            for name in names:
                runs[name].problems += problems
                runs[name].parts = (*(runs[name].parts or ()), RunAssignment.of(file.path.name, file.folder).run)
            if problems and not names:
                yield InternalUpdate(self.run_of(file), problems=problems)
        yield from runs.values()

    def _add_chart(self, file: File, runs: dict[str, InternalUpdate]) -> tuple[list[str], list[Problem]]:
        table = DelimitedTable(file.path, self.options)
        blocks = list(table.rows(file))
        if not (table.layout and table.layout.header):
            raise UnreadableError("it has no header")
        charted = chart_series(table.layout.header, table.layout.names, blocks)
        if text := next((text for it in blocks for cells in it.columns.values() for text in cells.texts.values()), ""):
            table.damage.note("cell", f"it has {text[:40]!r} among its numbers; such cells were skipped")
        for name, series in charted.items():
            run = _run_named(name, file, runs)
            run.options += table.options
            for each in series:
                _add_curve(run, each, file)
        return list(charted), table.damage.all()


def _add_curve(run: InternalUpdate, series: Series, file: File) -> None:
    """Another export may show the same metric over another range or axis."""
    namesake = next((each for each in run.series if each.tag == series.tag), None)
    if namesake is None:
        run.series.append(series)
    elif not have_same_points(namesake, series):
        run.series.append(replace(series, tag=f"{series.tag}/{file.path.stem}"))


def _add_runs_table(file: File, runs: dict[str, InternalUpdate]) -> tuple[list[str], list[Problem]]:
    if file.stamp.size > LARGEST_RUNS_TABLE_BYTES:
        raise UnreadableError(f"it is larger than {LARGEST_RUNS_TABLE_BYTES >> 20} MB, the limit for a table of runs")
    data = text_of(file.path.read_bytes()).encode().splitlines(keepends=True)
    layout, damage = detect_layout(data[:HEAD_LINES]), Damage(file.path)
    rows = list(_rows([line.decode() for line in data], layout.separator, damage))
    charted = {series.tag for run in runs.values() for series in run.series}
    names = []
    for row in run_rows(rows, charted, layout.decimal or "."):
        run = _run_named(row.name, file, runs)
        run.status, run.hparams = run.status or row.status, row.hparams | run.hparams
        last_charted = {SUMMARY_PREFIX + series.tag: series.values[-1] for series in run.series}
        for series in row.summary:
            if last_charted.get(series.tag) != series.values[0]:
                _add_curve(run, series, file)
        names.append(row.name)
    return names, damage.all()


def _rows(lines: Sequence[str], separator: str, damage: Damage) -> Iterator[dict[str, str]]:
    reader = records(lines, separator)
    header: list[str] = []
    while reader.line_num < len(lines):
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            damage.note("line", f"line {reader.line_num:,} has a stray quote; damaged lines were skipped")
            continue
        if not header:
            header = cells if NAME in cells else []
        elif len(cells) == len(header) and cells != header:
            yield dict(zip(header, cells, strict=True))
        elif any(cells) and cells != header:
            cause = f"has {len(cells)} fields, not {len(header)}"
            damage.note("line", f"line {reader.line_num:,} {cause}; damaged lines were skipped")


def _run_named(name: str, file: File, runs: dict[str, InternalUpdate]) -> InternalUpdate:
    if name not in runs:
        key = RunKey(file.folder.path / EXPORT_STEM, f"name={name}")
        runs[name] = InternalUpdate(key, name=name_under_opened(file, name), path=file.path)
    return runs[name]


def _kind_of(name: str, folder: Folder) -> str | None:
    """By its header, since people rename these files."""
    is_named = name.startswith(EXPORT_STEM)
    for line in first_lines(folder.path / name, HEAD_LINES // 4, _HEAD_BYTES):
        if JOINT.encode() not in line and NAME.encode() not in line:
            continue
        text = line.decode()
        titles = [title.strip() for title in _TITLE.findall(text)]
        if NAME in titles and len(OWN_COLUMNS.intersection(titles)) >= (1 if is_named else _FEWEST_OWN_COLUMNS):
            return "runs" if is_named or {"State", "Runtime"} <= set(titles) else None
        if _BOUND.search(text) or (is_named and JOINT in text):
            return "chart"
    return None

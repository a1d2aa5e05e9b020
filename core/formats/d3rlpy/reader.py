"""d3rlpy's folder: `params.json`, and for each metric a CSV of epoch, step and value without a header."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...runs import StepUnit
from ..configs.reader import read_hparams
from ..fileio.text import first_lines
from ..internal import FileLabel, InternalReader, InternalUpdate, InternalWholeReader
from ..reader import Change, Clear, File, Folder, RunKey
from ..tables.curves import ColumnRoles, Curves
from ..tables.delimited import DelimitedTable
from ..tables.run_assignment import RunAssignment

_PARAMS_FILE = "params.json"
_ONLINE_FILES = frozenset({"time_environment_step.csv", "time_inference.csv", "rollout_return.csv"})
_TIMERS = frozenset({"time_algorithm_update.csv", "time_sample_batch.csv", "time_environment_step.csv"})
_METRICS = frozenset({"time_step.csv", "environment.csv", "critic_loss.csv", "rollout_return.csv"})
_GRADIENTS_SUFFIX = "_grad.csv"
_COLUMNS = ("epoch", "step", "value")
_HEADER = re.compile(rb"(?:^|[,;\t])\W*[A-Za-z][ -~]*[,;\t]\W*[A-Za-z]|^[A-Za-z][\w ]*\s*$")
"""Two names, or one alone."""
_MODEL = re.compile(r"model_([0-9]{1,18})\.(?:d3|pt)")


class D3rlpyMetricReader(InternalReader):
    format = "d3rlpy"
    priority = 5
    generality = 10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._reading: tuple[DelimitedTable, Curves] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.endswith(".csv") or not _is_run(folder):
            return False
        return name.endswith(_GRADIENTS_SUFFIX) or not _has_header(name, folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, _step_unit(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if not self._reading or self._reading[0].outdated(file):
            table = DelimitedTable(file.path, self.options, default_names=_COLUMNS)
            roles = ColumnRoles("step", _step_unit(file.folder), clock=None, text_columns=frozenset({"epoch"}))
            self._reading = table, Curves(roles, table.damage)
            yield Clear()
        table, curves = self._reading
        for rows in table.rows(file):
            names = table.layout.names if table.layout else ()
            # Columns go by their place, as a title above them would pass for their names.
            ours = dict(zip(names, _COLUMNS if len(names) == len(_COLUMNS) else _COLUMNS[:2], strict=False))
            columns = {ours.get(name, name): cells for name, cells in rows.columns.items()}
            points = curves.series(replace(rows, columns=columns))[()]
            series = [replace(each, tag=_tag(file, each.tag)) for each in points]
            yield InternalUpdate(self.run_of(file), series)
        curves.note_texts_among_numbers()
        problems, as_table = table.damage.new_problems(), RunAssignment.of(file.path.name, file.folder).run
        yield InternalUpdate(self.run_of(file), problems=problems, options=table.options, parts=(as_table,))


class D3rlpyParamsReader(InternalWholeReader):
    """It also says what the number in a model's name counts."""

    format = "d3rlpy"
    priority = 5
    generality = 10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == _PARAMS_FILE and _is_run(folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path, _step_unit(folder), frozenset(filter(_MODEL.fullmatch, folder.files))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        hparams = {
            "algorithm" if key == "config.type" else key.removeprefix("config.").replace("params.", ""): value
            for key, value in read_hparams(file.path).items()
        }
        models = filter(None, map(_MODEL.fullmatch, file.folder.files))
        labels = {file.folder.path / model[0]: FileLabel(int(model[1]), _step_unit(file.folder)) for model in models}
        yield InternalUpdate(self.run_of(file), hparams=hparams, labels=labels)


def _is_run(folder: Folder) -> bool:
    if not _TIMERS.isdisjoint(folder.files):
        return True
    return _PARAMS_FILE in folder.files and any(not _has_header(name, folder) for name in _METRICS & folder.files)


def _has_header(name: str, folder: Folder) -> bool:
    return any(map(_HEADER.search, first_lines(folder.path / name, 1, 400)))


def _step_unit(folder: Folder) -> StepUnit:
    """`fit` counts gradient steps, and `fit_online` environment steps."""
    return StepUnit.ITERATION if _ONLINE_FILES.isdisjoint(folder.files) else StepUnit.ENV_STEP


def _tag(file: File, column: str) -> str:
    """A parameter's gradient has a header, and a column for each statistic."""
    if column == "value":
        return file.path.stem
    if file.path.name.endswith(_GRADIENTS_SUFFIX):
        return f"gradients/{file.path.name.removesuffix(_GRADIENTS_SUFFIX)}/{column}"
    return f"{file.path.stem}/{column}"

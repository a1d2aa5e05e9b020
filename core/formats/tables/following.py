"""What the readers of tables share: following the file, and reading it again when its meaning changes."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...base.errors import UnreadableError
from ...runs import FileOption, StepUnit
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from .curves import ROW_NUMBER, ColumnRoles, ColumnStatistics, Curves
from .dates import dated
from .long_form import RUN_COLUMN, is_export, is_long, widened
from .names import INDEX, is_training_metric, plain
from .rows import Rows, TableParser
from .run_assignment import LOGGER_STEMS, RunAssignment, stem_of
from .run_column import Training


class TableReader(InternalReader):
    """A table that shows no sign of being a training log is left unread, valid or not."""

    format = "table"
    generality = 20

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._table: TableParser | None = None
        self._curves: Curves | None = None
        self._survey = ColumnStatistics()
        self._is_export = False

    @abstractmethod
    def open_table(self, file: File) -> TableParser: ...

    @classmethod
    def placement(cls, name: str, folder: Folder) -> RunAssignment:
        return RunAssignment.of(name, folder)

    def plain_step_unit(self, columns: Sequence[str]) -> StepUnit | None:
        """What a column that is just called "step" counts."""
        return None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, cls.placement(name, folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return cls.placement(file.path.name, file.folder).run

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        return self.read_table(file, self.placement(file.path.name, file.folder))

    def read_table(self, file: File, place: RunAssignment) -> Iterator[Change]:
        try:
            yield from self._read(file, place)
        except UnreadableError:
            if place.named_like_a_log or place.opened or self._is_log(file, place):
                raise
            self._table = None
            yield Clear()

    def _read(self, file: File, place: RunAssignment) -> Iterator[Change]:
        if self._table is None or self._table.outdated(file):
            self._table, self._curves, self._survey = (
                self.open_table(file),
                None,
                ColumnStatistics(self.options.get("step")),
            )
            self._is_export = False
        table = self._table
        for block in table.rows(file):
            if not block.count:
                self._survey.add(block)  # It may hold the header again.
                continue
            rows = dated(widened(block, table.header))
            self._survey.add(rows)
            if self._curves is None:
                self._is_export = is_export(table.header)
                if not self._is_log(file, place):
                    break
                self._curves = Curves(self._plan(place), table.damage)
                yield Clear()
            yield from self._updates(self._curves, rows, file, place)
        if not self._is_log(file, place):
            self._table = None
            yield Clear()
            return
        if self._curves is None:
            yield Clear()
        if self._curves and self._curves.plan != self._plan(place):
            table = self._table = self.open_table(file)
            self._curves = Curves(self._plan(place), table.damage)
            yield Clear()
            for block in table.rows(file):
                yield from self._updates(self._curves, dated(widened(block, table.header)), file, place)
        if self._curves:
            self._curves.note_texts_among_numbers()
        problems, options = table.damage.all(), [*self._step_option(file), *table.options]
        for training in self._curves.trainings if self._curves else [()]:
            run, unsplit = _run_of(training, file, place), tuple(it for it in training if plain(it[0]) != RUN_COLUMN)
            # Release 0.1 made a long table's runs a part of its tags.
            was_unsplit = unsplit != training and is_long(table.header)
            yield InternalUpdate(run, parts=(_run_of(unsplit, file, place),) if was_unsplit else None)
            yield Clear(run.about)
            yield InternalUpdate(run.about, problems=problems, options=options)

    @staticmethod
    def _updates(curves: Curves, rows: Rows, file: File, place: RunAssignment) -> Iterator[InternalUpdate]:
        for training, series in curves.series(rows, place.suffix).items():
            name = _name_of(training, file) if training else None
            yield InternalUpdate(_run_of(training, file, place), series, hparams=dict(training), name=name)

    def _plan(self, place: RunAssignment) -> ColumnRoles:
        plan = self._survey.plan()
        if place.suffix:  # a table beside a run's log is about that run
            plan = replace(plan, run_columns=())
        if plan.step == "step":
            return replace(plan, unit=self.plain_step_unit(self._survey.numeric_columns))
        return plan

    def _is_log(self, file: File, place: RunAssignment) -> bool:
        if file.folder.opened_file:
            return True
        if self._is_export:  # it only repeats the logs among which it lies
            return False
        if stem_of(file.path.name).lower() in LOGGER_STEMS:
            return True
        columns = self._survey.numeric_columns
        has_step = self._survey.plan().step not in (None, INDEX) or "step" in self.options
        names = [file.path.stem, *columns]
        signs = place.named_like_a_log or place.opened or has_step or any(map(is_training_metric, names))
        is_all_damage = self._survey.is_empty and self._table is not None and bool(self._table.damage.all())
        return signs and (bool(columns) or is_all_damage)

    def _step_option(self, file: File) -> Iterator[FileOption]:
        if self._curves and (columns := self._survey.numeric_columns):
            choices = (ROW_NUMBER, *sorted(columns))
            yield FileOption(file.path, "step", "Step column", self._curves.plan.step or ROW_NUMBER, choices)


def _run_of(training: Training, file: File, place: RunAssignment) -> RunKey:
    return RunKey(file.path, f"{place.run.id or ''}{training!r}") if training else place.run


def _name_of(training: Training, file: File) -> str:
    label = ", ".join(f"{name}={value}" for name, value in training)
    return f"{name_under_opened(file)}/{label}"


def name_under_opened(file: File, stem: str | None = None) -> str:
    """A name for a run that is only a part of this file: the file's place, and its stem or another."""
    *_, root = file.folder.ancestry()
    return "/".join([*file.folder.path.relative_to(root.path).parts, stem or stem_of(file.path.name)])

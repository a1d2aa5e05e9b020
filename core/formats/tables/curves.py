"""From a table's columns to curves: which is the step, which the clock, and which hold numbers at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...runs import Floats, Ints, Restart, Series, StepUnit
from ...runs.series import GrowingArray
from ..fileio.damage import Damage
from ..grouping import places_by_key
from ..step_maps import LARGEST_STEP, as_axis
from .names import CLOCKS, DATES, INDEX, STEP_UNITS, is_step_name, plain
from .resumes import Resume, resumes_in
from .rows import Cells, Rows, check_width
from .run_column import RunColumnFinder, Training, trainings_of

ROW_NUMBER = "(row number)"
_UNIX_TIMES = 6e8, 6e9
_RISES_PER_FALL = 3
"""A column of steps falls only at a restart. One that falls more often is something else, such as episode lengths."""


@dataclass(frozen=True)
class ColumnRoles:
    step: str | None
    """None counts the rows."""
    unit: StepUnit | None
    clock: tuple[str, int] | None
    """The column, and its ticks in a second."""
    text_columns: frozenset[str]
    """Those that are mostly text, although some of it looks like numbers."""
    run_columns: tuple[str, ...] = ()
    """Those that say which of several trainings a row is from."""
    resumes: tuple[Resume, ...] = ()


@dataclass
class _ColumnFacts:
    numbers: int = 0
    texts: int = 0
    rises: int = 0
    falls: int = 0
    whole: bool = True
    first: float = np.nan
    last: float = np.nan

    @property
    def ascends(self) -> bool:
        return self.falls * _RISES_PER_FALL <= self.rises


@dataclass
class _StepHistory:
    steps: GrowingArray[np.float64] = field(default_factory=lambda: GrowingArray(np.empty(0)))
    after_headers: list[int] = field(default_factory=list)
    _judged: tuple[int, tuple[Resume, ...]] = (0, ())

    def add(self, cells: Cells | None, after_headers: Sequence[int]) -> None:
        rows, values = _usable(cells) if cells else (np.empty(0, np.int64), np.empty(0))
        self.after_headers += (len(self.steps) + rows.searchsorted(after_headers)).tolist()
        self.steps.extend(values)

    def resumes(self) -> tuple[Resume, ...]:
        if self._judged[0] != len(self.steps):
            self._judged = len(self.steps), resumes_in(self.steps.array, self.after_headers)
        return self._judged[1]


class ColumnStatistics:
    """What is known about the columns so far. More rows can change the plan: the table is then read again."""

    def __init__(self, chosen_step: str | None = None) -> None:
        self._chosen_step = chosen_step
        self._columns: dict[str, _ColumnFacts] = {}
        self._histories: dict[str, _StepHistory] = {}
        self._run_columns = RunColumnFinder()

    @property
    def is_empty(self) -> bool:
        return not self._columns

    @property
    def numeric_columns(self) -> list[str]:
        return [name for name, facts in self._columns.items() if facts.numbers >= max(facts.texts, 1) and name != DATES]

    def add(self, rows: Rows) -> None:
        for name, cells in rows.columns.items():
            facts = self._columns.get(name) or self._columns.setdefault(name, _ColumnFacts())
            if not facts.numbers and len(cells.values):
                facts.first = float(cells.values[0])
            facts.numbers += len(cells.values)
            facts.texts += len(cells.texts)
            if name in (self._chosen_step, INDEX) or is_step_name(name):
                values = np.append(facts.last, cells.values[np.isfinite(cells.values)])
                facts.rises += int((values[1:] > values[:-1]).sum())
                facts.falls += int((values[1:] < values[:-1]).sum())
                facts.whole &= bool((values[1:] == np.rint(values[1:])).all())
                facts.last = float(values[-1])
                self._histories.setdefault(name, _StepHistory())
        for name, history in self._histories.items():
            history.add(rows.columns.get(name), rows.after_headers)
        check_width(len(self._columns))
        self._run_columns.add(rows)

    def plan(self) -> ColumnRoles:
        numeric = sorted(self.numeric_columns)
        step = self._step_among(numeric)
        texts = frozenset(name for name, facts in self._columns.items() if 0 < facts.numbers < facts.texts)
        unit = STEP_UNITS.get(plain(step)) if step and step != INDEX else StepUnit.INDEX
        clock = self._clock_among([name for name in [*numeric, *self._columns.keys() & {DATES}] if name != step])
        repeats = step is not None and self._columns[step].rises < self._columns[step].numbers - 1
        columns_of_runs = self._run_columns.columns() if repeats else ()
        resumes = self._histories[step].resumes() if step and self._columns[step].falls and not columns_of_runs else ()
        return ColumnRoles(step, unit, clock, texts, columns_of_runs, resumes)

    def _step_among(self, numeric: list[str]) -> str | None:
        if self._chosen_step == ROW_NUMBER:
            return None
        if self._chosen_step in numeric:
            return self._chosen_step
        ranks = list(STEP_UNITS)

        def doubt(name: str) -> tuple[bool, bool, bool, int]:
            facts = self._columns[name]
            return not facts.whole, not facts.ascends, not facts.rises, ranks.index(plain(name))

        def may_count(facts: _ColumnFacts) -> bool:
            """Fractions that go up and down are a mean, such as of the steps in an episode."""
            return facts.whole or (facts.rises > 0 and not facts.falls)

        named = (name for name in numeric if is_step_name(name) and may_count(self._columns[name]))
        if len(numeric) - (INDEX in numeric) > 1 and (step := min(named, key=doubt, default=None)):
            return step
        index = self._columns[INDEX] if INDEX in numeric else None
        return INDEX if index and index.whole and index.rises and not index.falls else None

    def _clock_among(self, numeric: list[str]) -> tuple[str, int] | None:
        clocks = sorted((CLOCKS.index(plain(name)), name) for name in numeric if plain(name) in CLOCKS)
        for _, name in clocks:
            for ticks in 1, 1000:
                if _UNIX_TIMES[0] < self._columns[name].first / ticks < _UNIX_TIMES[1]:
                    return name, ticks
        return None


class Curves:
    """Follows a plan through the blocks of a table. A row without a step has that of the row before."""

    def __init__(self, plan: ColumnRoles, damage: Damage) -> None:
        self.plan = plan
        self.trainings: set[Training] = set()
        self._damage = damage
        self._rows_read = 0
        self._steps_read = 0
        self._resumes_passed: list[tuple[int, float]] = []
        """The row of each, and its step."""
        self._resumes_told: dict[str, int] = {}
        self._last_step = 0.0
        self._numeric: set[str] = set()
        self._first_texts: dict[str, tuple[int, str]] = {}

    def series(self, rows: Rows, suffix: str = "") -> dict[Training, list[Series]]:
        plan = self.plan
        steps, valid = self._steps(rows)
        times = np.full(rows.count, np.nan)
        if plan.clock and plan.clock[0] in rows.columns:
            times = rows.columns[plan.clock[0]].spread(rows.count) / plan.clock[1]
        axis = as_axis(steps)
        trainings = trainings_of(rows, plan.run_columns) if plan.run_columns else None
        no_curves = {plan.step, plan.clock and plan.clock[0], INDEX, DATES, *plan.text_columns, *plan.run_columns}
        found: dict[Training, list[Series]] = {} if trainings else {(): []}
        for name, cells in rows.columns.items():
            self._look_for_text(name, cells)
            if name in no_curves:
                continue
            kept = slice(None) if valid is None else valid[cells.rows]
            for training, places, values in _parted(cells.rows[kept], cells.values[kept], trainings):
                restarts = self._restarts(name, places) if self._resumes_passed else ()
                series = Series(name + suffix, axis[places], values, times[places], plan.unit, restarts=restarts)
                found.setdefault(training, []).append(series)
        self._rows_read += rows.count
        self.trainings.update(found)
        return found

    def note_texts_among_numbers(self) -> None:
        mixed = (self._first_texts.keys() & self._numeric) - self.plan.text_columns
        if mixed:
            (row, text), name = min((self._first_texts[name], name) for name in mixed)
            cause = f"row {row + 1:,} has {text[:40]!r} among the numbers of {name!r}"
            self._damage.note("cell", f"{cause}; such cells were skipped, and the rest was read")

    def _restarts(self, name: str, places: Ints) -> tuple[Restart, ...]:
        """A resume counts for a column once that is logged again: the rows after it may be about other things."""
        told, rows = self._resumes_told.get(name, 0), self._rows_read + places
        due = [(row, step) for row, step in self._resumes_passed[told:] if row <= rows[-1]]
        self._resumes_told[name] = told + len(due)
        return tuple(Restart(step, int(rows.searchsorted(row))) for row, step in due)

    def _look_for_text(self, name: str, cells: Cells) -> None:
        if len(cells.rows):
            self._numeric.add(name)
        if cells.texts and name not in self._first_texts:
            row = min(cells.texts)
            self._first_texts[name] = self._rows_read + row, cells.texts[row]

    def _steps(self, rows: Rows) -> tuple[Floats, np.ndarray | None]:
        """Each row's step, and which rows count: not those with text for a step, as a line of totals has."""
        if self.plan.step is None:
            return np.arange(self._rows_read, self._rows_read + rows.count, dtype=np.float64), None
        if (cells := rows.columns.get(self.plan.step)) is None:
            return np.full(rows.count, self._last_step), None
        given_rows, values = _usable(cells)
        for place, step in self.plan.resumes[len(self._resumes_passed) :]:
            if place < self._steps_read + len(values):
                self._resumes_passed.append((self._rows_read + int(given_rows[place - self._steps_read]), step))
        self._steps_read += len(values)
        given = np.append(self._last_step, values)
        self._last_step = float(given[-1])
        is_given = np.zeros(rows.count, np.int64)
        is_given[given_rows] = 1
        valid = None
        if cells.texts:
            valid = np.ones(rows.count, bool)
            valid[list(cells.texts)] = False
        return given[np.cumsum(is_given)], valid


def _usable(steps: Cells) -> tuple[Ints, Floats]:
    usable = np.abs(steps.values) < LARGEST_STEP
    return steps.rows[usable], steps.values[usable]


def _parted(
    places: Ints, values: Floats, trainings: Sequence[Training] | None
) -> Iterator[tuple[Training, Ints, Floats]]:
    if trainings:
        for own in places_by_key(trainings[row] for row in places.tolist()):
            yield trainings[places[own[0]]], places[own], values[own]
    elif len(places):
        yield (), places, values

"""All that differs between two runs, as one diff."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...base.errors import InputError
from ...base.numbers import counted
from ...base.progress import Progress
from ...formats.provenance.reading import Launches, read_provenance
from ...runs import Run
from ...runs.provenance import Provenance
from ...runs.tags import natural_key
from ..hparams.table import MISSING, Difference, config_diff, texts_of_pair
from .code_diff import DiffLine, LineKind, Names, code_diff, note, unrecorded


@dataclass(frozen=True)
class RunDiff:
    """What `diff_runs` found. `str()` gives all of it as text, with `-` for the first run and `+` for the second."""

    names: Names
    """Those of the first and the second run."""
    config: list[Difference]
    """The hparams that differ."""
    first: Provenance
    """What the first run recorded at its start."""
    second: Provenance
    """What the second run recorded at its start."""
    packages: list[Difference]
    """The packages whose versions differ, Python included. Empty unless both runs recorded them."""
    lines: list[DiffLine]
    """All but the config: the command line, the code and the packages, with what cannot be known."""

    def __str__(self) -> str:
        config = list(_changes(self.config, " = ")) or [note("No hparam differs.")]
        lines = [DiffLine(LineKind.HEADING, "Config"), *config, *self.lines]
        texts = (f"\n{line}" if line.kind is LineKind.HEADING else str(line) for line in lines)
        return "\n".join([f"--- {self.names[0]}", f"+++ {self.names[1]}", *texts])

    @property
    def is_recorded(self) -> bool:
        """Whether there is anything to say beyond the config."""
        return any(line.kind is LineKind.HEADING for line in self.lines)


def diff_runs(first: Run, second: Run, progress: Progress | None = None) -> RunDiff:
    """What changed between two runs: config, command line, code and packages. Print the result to read it.

    :param first: A run, as `load` gives it.
    :param second: The run to set against it.
    :param progress: For Rollscope's own progress bars. It can cancel.
    :return: Its `config` and `packages` list what differs, each with `key`, `first` and `second`. Its `first` and
        `second` hold what each run recorded: `command`, `python`, `packages` and `repositories`.
    """
    if not (isinstance(first, Run) and isinstance(second, Run)):
        raise InputError("diff_runs takes two runs, as rollscope.load(folder) lists them")
    return RunDiffer().diff(first, second, progress or Progress())


class RunDiffer:
    """Remembers its last work, so that runs which only grew cost little. For one thread at a time."""

    def __init__(self) -> None:
        self._asked: object = None
        self._lines: list[DiffLine] = []

    def diff(self, first: Run, second: Run, progress: Progress) -> RunDiff:
        names, one, other = (first.name, second.name), read_provenance(first), read_provenance(second)
        if (names, one, other) != self._asked:
            self._lines, self._asked = list(_lines(one, other, names, progress)), (names, one, other)
        config = [difference for difference in config_diff(first, second) if difference.differs]
        return RunDiff(names, config, one.start, other.start, _package_diff(one.start, other.start), self._lines)


def _lines(one: Launches, other: Launches, names: Names, progress: Progress) -> Iterator[DiffLine]:
    first, second = one.start, other.start
    if one == other == Launches(Provenance()):
        yield note("Neither run recorded its command line, code or packages.")
        return
    yield DiffLine(LineKind.HEADING, "Command line")
    if first.command and first.command == second.command:
        yield DiffLine(LineKind.SAME, first.command)
    else:
        sides = (LineKind.FIRST, first.command), (LineKind.SECOND, second.command)
        yield from (DiffLine(kind, command) for kind, command in sides if command)
        if not (first.command and second.command):
            yield unrecorded("its command line", names, first.command, second.command)

    yield DiffLine(LineKind.HEADING, "Code")
    yield from code_diff(first, second, names, progress)

    yield DiffLine(LineKind.HEADING, "Packages")
    yield from _changes(changed := _package_diff(first, second), " ")
    if not (first.packages and second.packages):
        yield unrecorded("its packages", names, first.packages, second.packages)
    elif not (first.lists_all_packages and second.lists_all_packages):
        shared = counted(len(first.packages.keys() & second.packages.keys()), "package")
        yield note(f"Only imported packages were recorded. {shared} could be compared.")
    elif not changed:
        yield note(f"The same {counted(len(first.packages), 'package')}.")

    remarks = [f"{name}: {text}." for name, each in zip(names, (one, other), strict=True) for text in _remarks(each)]
    if remarks:
        yield DiffLine(LineKind.HEADING, "Notes")
        yield from map(note, remarks)


def _package_diff(first: Provenance, second: Provenance) -> list[Difference]:
    rows = [Difference("Python", first.python, second.python)] if first.python and second.python else []
    if first.packages and second.packages:
        listed = {*first.packages, *second.packages}
        listed = listed.intersection(*(each.packages or () for each in (first, second) if not each.lists_all_packages))
        keys = sorted(listed, key=natural_key)
        rows += [Difference(key, first.packages.get(key, MISSING), second.packages.get(key, MISSING)) for key in keys]
    return [row for row in rows if row.differs]


def _changes(differences: list[Difference], joint: str) -> Iterator[DiffLine]:
    for each in differences:
        values = each.first, each.second
        for kind, value, text in zip((LineKind.FIRST, LineKind.SECOND), values, texts_of_pair(*values), strict=True):
            if value is not MISSING:
                yield DiffLine(kind, f"{each.key}{joint}{text}")


def _remarks(launches: Launches) -> Iterator[str]:
    start = launches.start
    yield from start.notes
    if launches.resumes and start == Provenance():
        yield "only its resumes were recorded, and the diff is of the runs' starts"
        return
    # A resume from elsewhere may record no code at all, which says nothing.
    code = any(each.repositories and each.repositories != start.repositories for each in launches.resumes)
    packages = any(_package_diff(start, each) for each in launches.resumes)
    if changed := " and ".join(["code"] * code + ["packages"] * packages):
        yield f"it was resumed with other {changed}, and the diff is of its start"

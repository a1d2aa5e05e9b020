"""The files that no reader made anything of, and why an opened path gave no run.

It follows from what readers claim and yield, so it knows no format.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..base.progress import Progress
from ..formats.archives.reader import ArchiveReader
from ..formats.console.reader import ConsoleReader
from ..formats.internal import Ignorer
from ..formats.rollscope.panel_files_reader import PanelFilesReader
from ..runs import Problem, Run
from .assembly.assembler import Assembler, RunChanges
from .directory import Directory
from .source import Source
from .tree import Tree
from .unread_advice import AIM_FOLDER, AIM_STORE, LFS_POINTER, why_no_run_in_file, why_no_run_in_folder

NamesByFolder = Mapping[Path, frozenset[str]]

MOST_LOG_CHECKS = 100
"""Whose a console log is takes reading it for each run. Past this many pairs, those outside runs stay listed."""


@dataclass
class _Leftovers:
    names: dict[Path, frozenset[str]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def added_to(self, run: Run) -> Run:
        return replace(run, unclaimed=self.names, problems=(*run.problems, *self.problems))


class UnreadFiles:
    """Gives each of the assembler's runs those under its folder, and keeps the rest."""

    def __init__(self, tree: Tree, assembler: Assembler) -> None:
        self.runs: dict[str, Run] = {}
        self.outside_runs: NamesByFolder = {}
        self.problems: tuple[Problem, ...] = ()
        self.is_outdated = False
        self._tree, self._assembler = tree, assembler
        self._surveyed_revision = 0
        self._by_run_folder: dict[Path, _Leftovers] = {}

    def collect(self, sources: Collection[Source] | None, explained: Collection[Path]) -> RunChanges:
        """`sources` is None while some wait to be read. The user knows already what is amiss with `explained` paths."""
        changes = self._assembler.collect()
        updated = {run.id: run for run in changes.updated}
        has_moved = (run.id not in self.runs or self.runs[run.id].path != run.path for run in changes.updated)
        self.is_outdated |= self._surveyed_revision != self._tree.revision or bool(changes.removed) or any(has_moved)
        if self.is_outdated and sources is not None:
            self._surveyed_revision, self.is_outdated = self._tree.revision, False
            before, now = self._by_run_folder, self._survey(sources)
            updated |= {it.id: it for it in self._assembler.runs.values() if before.get(it.path) != now.get(it.path)}
            self._by_run_folder = now
            self.problems += tuple(self._explanations(sources, explained))
        for run_id in changes.removed:
            del self.runs[run_id]
        for run in updated.values():
            left = self._by_run_folder.get(run.path)
            self.runs[run.id] = left.added_to(run) if left else run
        return RunChanges(tuple(self.runs[run_id] for run_id in updated), changes.removed)

    def _survey(self, sources: Iterable[Source]) -> dict[Path, _Leftovers]:
        """By the runs' folders."""
        quiet = [source for source in sources if not self._gave_something(source)]
        silent, joined = defaultdict(set), self._joined_logs(quiet)
        for source in quiet:
            if not issubclass(source.reader_class, Ignorer | ArchiveReader):
                for path in source.files.keys() - joined:
                    silent[source.files[path][0]].add(path.name)
        found: dict[Path, _Leftovers] = defaultdict(_Leftovers)
        run_folders, outside = {run.path for run in self._assembler.runs.values()}, _Leftovers()
        for directory in self._tree.directories:
            path, names = directory.folder.path, directory.unclaimed.union(silent.get(directory.folder, ()))
            has_aim = path.name == AIM_FOLDER or (AIM_FOLDER in directory.hidden and not directory.holds_one_file)
            if has_aim and path not in run_folders:
                outside.problems.append(Problem(path if path.name == AIM_FOLDER else path / AIM_FOLDER, AIM_STORE))
            if names:
                owner = next((above.path for above in directory.folder.ancestry() if above.path in run_folders), None)
                left = found[owner] if owner else outside
                left.names[path] = names | left.names.get(path, frozenset())
                left.problems += [Problem(path / name, LFS_POINTER) for name in sorted(directory.lfs_pointers)]
        self.outside_runs, self.problems = outside.names, tuple(outside.problems)
        return dict(found)

    def _joined_logs(self, quiet: Iterable[Source]) -> set[Path]:
        """The console logs that a run shows although they lie outside its folder, as SLURM's do."""
        runs = list(self._assembler.runs.values())
        logs = sum(len(source.files) for source in quiet if source.reader_class is ConsoleReader)
        if not 0 < logs * len(runs) <= MOST_LOG_CHECKS:
            return set()
        from ..formats.console.finding import find_logs  # late, since it is slow to import and seldom needed

        return {file for run in runs for file in find_logs(run, runs, Progress())}

    def _gave_something(self, source: Source) -> bool:
        """One that is still being written, or was just removed, is not judged yet."""
        is_changing = not (source.is_intact or source.parts)
        return self._assembler.shows(source) or is_changing or source.reader_class is PanelFilesReader

    def _explanations(self, sources: Collection[Source], explained: Collection[Path]) -> Iterator[Problem]:
        giving = [source for source in sources if self._gave_something(source)]
        told = {*explained, *(source.root for source in giving), *(problem.file for problem in self.problems)}
        for root in [root for root in self._tree.roots if root not in told]:
            directories = [each for each in self._tree.directories if each.root == root]
            tops = {root, *(each.unpacked.folder for each in directories if each.unpacked)}
            # Another opened path may have taken over its files.
            is_taken = any(root in source.files for source in sources if source.root != root)
            if not (is_taken or any(tops.intersection(path.parents) for path in told)):
                yield Problem(root, _why_no_run(root, directories))


def _why_no_run(root: Path, directories: Collection[Directory]) -> str:
    folders = [each for each in directories if not each.holds_one_file]
    if not folders:
        return why_no_run_in_file(root.name)
    names = [name for each in folders for name in each.folder.files]
    return why_no_run_in_folder(names, {name for each in folders for name in each.hidden})

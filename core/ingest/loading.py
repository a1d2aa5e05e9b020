"""Reading log folders once, from a script."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..base.errors import InputError
from ..base.garbage import collecting_seldom
from ..base.plugins import try_plugins
from ..base.progress import Progress
from ..formats.registry import plugin_problem
from ..remote.opening import local_path
from ..runs import Problem, Run
from ..runs.distinct_names import with_distinct_names
from ..runs.run import paths_in
from ..runs.tags import natural_key
from .cache import SourceCache
from .library import FileOptions, Library
from .mirrors import script_problems
from .placing.factors import with_stored_factors
from .unread import NamesByFolder

PathLike = str | os.PathLike[str]


class Runs(list[Run]):
    """A list of runs that also has every problem met, those that concern no run included."""

    def __init__(
        self, runs: Iterable[Run], other_problems: Iterable[Problem], files_read: frozenset[Path], unread: NamesByFolder
    ) -> None:
        super().__init__(runs)
        self.files_read = files_read
        """The files that a reader took up."""
        self.problems: list[Problem] = list(
            dict.fromkeys([*(problem for run in self for problem in run.problems), *other_problems])
        )
        """Each damaged file and each plugin that failed, and why a path gave no run."""
        self.unread_names = unread
        """The same files as `unread_files`, as names by folder."""

    @property
    def unread_files(self) -> list[Path]:
        """The files that gave nothing and lie in no run's folder. Each run lists its own."""
        return paths_in(self.unread_names)


@collecting_seldom()
def load(
    *paths: PathLike | Iterable[PathLike],
    cache: bool = True,
    options: FileOptions | None = None,
    progress: Progress | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Runs:
    """Every run under these folders or files, sorted by name. Nothing in them is changed or run.

    :param paths: Folders, files or archives, or lists of them. A string may be a remote address, such as
        `"host:runs"` or `"s3://bucket/runs"`.
    :param cache: Whether to use and fill the cache of large logs.
    :param options: By file, the answers to what its reader asks, such as which column is the step.
    :param progress: For Rollscope's own progress bars. It is told how many bytes were read, and can cancel.
    :param plugins: Python files with your own readers. They are run, and stay loaded for later calls.
    :return: A list of runs. Its `problems` name each damaged file and each plugin that failed, and say why
        a path gave no run. Its `unread_files`, and those of each run, are the files that gave nothing.
    :raises InputError: If a path does not exist, or its host cannot be reached and it was never read before.
    """
    failures = try_plugins(list(map(Path, _each(plugins))))
    library = Library(live=False, cache=SourceCache() if cache else None)
    library.set_options({Path(path).expanduser().resolve(): answers for path, answers in (options or {}).items()})
    roots = []
    for path in (path for given in paths for path in _each(given)):
        roots.append(root := local_path(path, progress).resolve())
        if not root.exists():
            raise InputError(f"no such file or folder: {path}")
        library.open(root)
    try:
        while library.busy:
            if progress and (loading := library.loading):
                progress.report(loading.read_bytes, loading.found_bytes)
            library.work(0.1)
    finally:
        library.stop()
    library.collect()
    runs = sorted(with_distinct_names(library.runs.values()), key=lambda run: (natural_key(run.name), run.id))
    runs = with_stored_factors(runs)
    problems = [*map(plugin_problem, failures), *script_problems(roots), *library.problems]
    return Runs(runs, problems, library.files_read, library.unread_outside_runs)


def _each(paths: PathLike | Iterable[PathLike]) -> Iterable[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths

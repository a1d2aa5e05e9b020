"""What a log format implements: recognise its files, and say what has changed in them. Plugins build on this."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import IntEnum, auto
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from ..base.progress import Progress
from ..runs import Checkpoint, Problem, Series, Status, StepUnit

SETTLES_AFTER_S = 10.0


@dataclass(eq=False)
class Folder:
    """A folder's listing, so that readers recognise files by their neighbours without going to the disk.

    :param path: The folder, as an absolute path.
    :param parent: The folder above it. None for an opened folder.
    :param files: The names of its files, without hidden ones.
    :param subfolders: The names of its folders.
    :param opened_file: Where the user opened one file rather than its folder, its name. No other file is then read.
    """

    path: Path
    parent: "Folder | None"
    files: frozenset[str] = frozenset()
    subfolders: frozenset[str] = frozenset()
    opened_file: str | None = None
    _stamps: "dict[str, Stamp]" = field(default_factory=dict, init=False, repr=False)

    def ancestry(self) -> Iterator["Folder"]:
        """This folder, then each above it, up to the opened one."""
        folder: Folder | None = self
        while folder:
            yield folder
            folder = folder.parent


class Stamp(NamedTuple):
    """Differs whenever a file has changed."""

    size: int
    modified_ns: int
    inode: int
    changed_ns: int = 0
    """Moves with a change of permissions, and with a rewrite that puts the old time back."""

    @classmethod
    def of(cls, stat: os.stat_result) -> Self:
        return cls(stat.st_size, stat.st_mtime_ns, stat.st_ino, stat.st_ctime_ns)

    @property
    def age_s(self) -> float:
        # A clock that is far ahead, as on a file server, must not keep a file fresh for hours.
        return abs(time.time() - self.modified_ns / 1e9)

    @property
    def is_quiet(self) -> bool:
        return self.age_s > SETTLES_AFTER_S


@dataclass(frozen=True)
class File:
    """A file that a reader has claimed, as it stood at the last look.

    :param path: The file, as an absolute path.
    :param folder: The listing of its folder.
    :param stamp: Differs whenever the file has changed. Its `size` is in bytes.
    :param settled: Whether its writer seems to be done with it. Until then, ending early is no problem.
    :param progress: Calling its `check()` in a long Python loop lets the window have the GIL to paint.
    """

    path: Path
    folder: Folder
    stamp: Stamp
    settled: bool
    progress: Progress = field(default_factory=Progress, compare=False, repr=False)


class Belonging(IntEnum):
    OWN = auto()
    """The key is a run."""
    LOOSE = auto()
    """It joins the nearest run at or above its path. With none near, it makes a run, as lone videos do."""
    BESIDE = auto()
    """It joins the nearest run at or above its path. With none near, it is dropped, as a lone config is."""
    ABOUT = auto()
    """It joins the run of the same path and id, if there is one, and can be cleared apart from that run's points."""


@dataclass(frozen=True)
class RunKey:
    """Says which run is meant. Updates with equal keys are one run, whichever files and readers they come from.

    :param path: The run's folder as a rule, or the file that is a run by itself. An absolute path.
    :param id: Tells apart runs that share a path. Videos and checkpoints under any folder of this name join the run.
    :param belonging: For the built-in readers of videos, checkpoints and configs, which join other readers' runs.
    """

    path: Path
    id: str | None = None
    belonging: Belonging = Belonging.OWN
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        vars(self)["_hash"] = hash((self.path, self.id, self.belonging))  # assembling a run asks for it fifty times

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process hashes text in another way."""
        return RunKey, (self.path, self.id, self.belonging)

    @property
    def about(self) -> "RunKey":
        return RunKey(self.path, self.id, Belonging.ABOUT)


@dataclass
class Update:
    """What is new about one run. Lists add to what this reader said before, hparams merge, and the rest replaces.

    :param run: The run that it is about.
    :param series: New points, which are appended to those of the same tag.
    :param hparams: The run's settings. From a plugin, nested keys are joined with dots.
    :param checkpoints: Only those in a format of your own: PyTorch, safetensors and SB3 files are found anyway.
    :param problems: Damage that reading went on after.
    :param status: Whether the run is still going, where the log says so.
    :param error: The traceback of a failed run.
    :param name: The writer's name for the run. Without one, it is named after its folder.
    :param run_id: The writer's id for the run, where that is unique in the world. It then survives a move.
    :param step_unit: What the steps count in those of the run's series that do not say.
    """

    run: RunKey
    series: list[Series] = field(default_factory=list)
    _: KW_ONLY
    hparams: dict[str, Any] = field(default_factory=dict)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    status: Status | None = None
    error: str | None = None
    name: str | None = None
    run_id: str | None = None
    step_unit: StepUnit | None = None


@dataclass(frozen=True)
class Clear:
    """Withdraws what this reader has said so far. Followed by updates, it replaces.

    :param run: The run to forget, or None for all of them.
    """

    run: RunKey | None = None


Change = Update | Clear


class Reader(ABC):
    """A log format. Subclass this to follow files as they grow, or `WholeReader` to read them afresh at each change.

    Name the `format`, say in `claims` which files are yours, and yield from `read` what is new in them::

        class ReturnsReader(rollscope.Reader):
            format = "returns"
            tail = None

            @classmethod
            def claims(cls, name, folder):
                return name == "returns.txt"

            def read(self, files):
                (file,) = files
                self.tail = self.tail or rollscope.Tail(file.path)
                if self.tail.rewound(file.stamp):
                    yield rollscope.Clear()
                for block in self.tail.lines(file.stamp):
                    steps, returns = numpy.loadtxt(block.splitlines(), ndmin=2).T
                    series = rollscope.Series.of("episode/return", steps, returns)
                    yield rollscope.Update(rollscope.RunKey(file.folder.path), series=[series])

    Give its file with `--plugin`, or list the class under the entry-point group `rollscope.readers` of your package.

    Each claimed file gets an instance, made without arguments, which is called from one background thread. It must not
    change the files, nor run or unpickle what is in them. Files that repeat a tag of one run are joined end to end,
    in the order of their paths.
    """

    format: ClassVar[str]
    """A short name, which is shown beside each run."""
    cacheable: ClassVar[bool] = True
    """Set it to False if the result depends on more than the claimed files, or an earlier result may be shown."""

    @classmethod
    @abstractmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        """Whether this file is ours. It may be asked of every file in a home folder: go by names before opening any.

        :param name: The file's name.
        :param folder: The listing of its folder.
        """

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        """Claimed files with equal answers go to one instance. Return `folder.path` to read a folder's together.

        :param name: A claimed file's name.
        :param folder: The listing of its folder.
        """
        return folder.path / name

    @abstractmethod
    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """Yields the changes since the last call. Called when a file changes, and once more when all have settled.

        Yield often in long work: between changes, Rollscope shows progress, lets the window paint, and may cancel.
        Damage is a `Problem` in an update. An exception becomes one too, and a new instance reads after the next
        change; `IncompleteError` is kept quiet until the files have settled.

        :param files: All the files of this instance, changed or not, sorted by path.
        """


class WholeReader(Reader):
    """A `Reader` for files that are small or rewritten in place. Define `read_whole` in place of `read`."""

    _stamps: Sequence[tuple[Path, Stamp, bool]] = ()

    @abstractmethod
    def read_whole(self, files: Sequence[File]) -> Iterator[Update]:
        """Yields all that the files hold, which replaces what they held before. Called whenever one has changed.

        :param files: All the files of this instance, sorted by path.
        """

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """Calls `read_whole` if a file has changed.

        :param files: All the files of this instance, sorted by path.
        """
        stamps = [(file.path, file.stamp, file.settled) for file in files]
        if stamps != self._stamps:
            # Read before clearing, so that what was shown stays while a file is half rewritten.
            updates = list(self.read_whole(files))
            self._stamps = stamps
            yield Clear()
            yield from updates

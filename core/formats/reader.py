"""What a log format implements: recognise its files, and say what has changed in them."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from ..base.progress import Progress
from ..runs import (
    Checkpoint,
    FileOption,
    Histogram,
    Image,
    Parent,
    Problem,
    Series,
    Status,
    StepMap,
    StepUnit,
    Text,
    Video,
)

SETTLES_AFTER_S = 10.0


@dataclass(eq=False)
class Folder:
    """A folder's listing, so that readers recognise files by their neighbours without going to the disk."""

    path: Path
    parent: "Folder | None"
    """None for an opened folder."""
    files: frozenset[str] = frozenset()
    subfolders: frozenset[str] = frozenset()
    opened_file: str | None = None
    """Where the user opened one file rather than its folder, its name. No other file is then read."""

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
    path: Path
    folder: Folder
    stamp: Stamp
    settled: bool
    """Whether its writer seems to be done with it. Until then, ending early is no problem."""
    on_show: bool = True
    """Whether anyone sees what is read of it before all is."""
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
    """Updates with equal keys are one run, whichever files they come from."""

    path: Path
    """As a rule, the run's folder."""
    id: str | None = None
    """Tells apart runs that share a path. Loose files under any folder of this name join the run too."""
    belonging: Belonging = Belonging.OWN

    @property
    def about(self) -> "RunKey":
        return RunKey(self.path, self.id, Belonging.ABOUT)


class FileLabel(NamedTuple):
    """What a log knows about a video or a checkpoint that another reader reads."""

    step: int | None
    step_unit: StepUnit | None
    tag: str | None = None


class Synced(NamedTuple):
    """What one launch of a tracker says of the event files whose points it copied."""

    folder: Path
    """Where it keeps its links to them, or its copies."""
    started: float
    """Unix seconds."""
    workdir: Path
    """Where the script most likely ran, as the folders lie now."""
    log_dirs: tuple[str, ...]
    """As the script gave them."""
    names: tuple[str, ...]
    """Of the event files, where it noted them."""


class Purge(NamedTuple):
    """A writer's word that what was logged so far, in any tag, is superseded from `step` on."""

    step: int
    wall_time_s: float


class Session(NamedTuple):
    """When the one writer of a file was at work. It tells a restart from writers that worked at once."""

    order: str
    """Sorts the files of a folder by when they were begun, as far as their names say."""
    began_s: float
    ended_s: float
    purges: tuple[Purge, ...] = ()
    """They are applied to the run's other files. The file's own series carry their `Restart`s."""


@dataclass
class Update:
    """News about one run. Lists add to what this reader said before, mappings merge, and other fields replace."""

    run: RunKey
    series: list[Series] = field(default_factory=list)
    videos: list[Video] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    histograms: list[Histogram] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    options: list[FileOption] = field(default_factory=list)
    hparams: dict[str, Any] = field(default_factory=dict)
    counter_reductions: dict[str, list[str]] = field(default_factory=dict)
    step_maps: dict[StepUnit, StepMap] = field(default_factory=dict)
    labels: dict[Path, FileLabel] = field(default_factory=dict)
    status: Status | None = None
    error: str | None = None
    parent: Parent | None = None
    deleted: bool | None = None
    """The writer has put the run in its bin, so it is not shown."""
    name: str | None = None
    """The writer's name for the run. Without one, it is named after its folder."""
    run_id: str | None = None
    """The writer's id for the run, where that is unique in the world. It then survives a move."""
    path: Path | None = None
    """The run's folder, where that is not the key's path. Loose files under it join the run too."""
    step_unit: StepUnit | None = None
    """What the steps count in those of the run's series, histograms, images and texts that do not say."""
    session: Session | None = None
    earlier_paths: list[Path] = field(default_factory=list)
    """The folders of its earlier launches. Loose files under them join the run too."""
    synced: list[Synced] = field(default_factory=list)
    """The event files that it names are part of this run, wherever they lie."""


@dataclass(frozen=True)
class Clear:
    """Withdraws what this reader said about one run, or about all. Followed by updates, it replaces."""

    run: RunKey | None = None


Change = Update | Clear


class Reader(ABC):
    """Reads one source: a file, or several that only make sense together. Define it in `readers/`.

    Where two readers give a run the same tag, hparam or file, the higher priority wins. Sources of the same reader
    that repeat a tag are joined end to end, in the order of their paths, or of their `Session`s where they give them.

    An instance that can be pickled is cached with its results, and goes on from there when its files grow.
    """

    format: ClassVar[str]
    priority: ClassVar[int] = 0
    generality: ClassVar[int] = 0
    """A file goes to the least general reader that claims it."""
    cacheable: ClassVar[bool] = True
    """False where the result depends on more than the claimed files and their options."""
    frees_interpreter: ClassVar[bool] = False
    """True where numpy does nearly all the work, so that two files are read sooner side by side."""
    begins_together: ClassVar[bool] = False
    """True where a source is one file without options, and `begun_together` saves time on many small ones."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = options
        """The user's answers to this source's `FileOption`s, by key."""
        self.watching = False
        """Set it to be called again at every poll, although no file has changed."""

    @classmethod
    @abstractmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        """Whether this file is ours. It is asked of every file in a home folder: go by names before opening any."""

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        """Claimed files with equal answers go to one instance."""
        return folder.path / name

    @classmethod
    def begun_together(cls, files: Sequence[File]) -> Iterator["Reader"]:
        """A reader for each of these small sources, with the work done that they can share. See `begins_together`."""
        return (cls({}) for _ in files)

    @abstractmethod
    def read(self, files: Sequence[File]) -> Iterator[Change]:
        """The changes since the last call. Called when a file changes, and once more when all have settled.

        Yield often in long work: between changes, the library shows progress, lets the window paint, and may cancel.
        Damage is a `Problem` in an update. An exception becomes one too, and a new instance reads after the next
        change; `IncompleteError` is kept quiet until the files have settled.
        """

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        """Where a problem stands when reading fails before any run was named."""
        return RunKey(file.folder.path, belonging=Belonging.LOOSE)


class WholeReader(Reader):
    """For files that are small or rewritten in place: any change reads them afresh."""

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._stamps: list[tuple[Path, Stamp, bool]] = []

    @abstractmethod
    def read_whole(self, files: Sequence[File]) -> Iterator[Update]: ...

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        stamps = [(file.path, file.stamp, file.settled) for file in files]
        if stamps != self._stamps or self.watching:
            # Read before clearing, so that what was shown stays while a file is half rewritten.
            updates = list(self.read_whole(files))
            self._stamps = stamps
            yield Clear()
            yield from updates


class Ignorer(Reader):
    """Claims files that only repeat others, so that no more general reader shows them again."""

    cacheable = False

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        yield from ()

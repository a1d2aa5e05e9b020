"""What the built-in formats have beyond the public contract in `reader.py`. Any of it may change in any release."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..runs import FileOption, Histogram, Image, Parent, ProvenanceFile, StepMap, StepUnit, Text, Video
from ..runs.dataset import EpisodeDataset
from .command_fork.record import ForkRecord
from .episode_log.batches import EpisodeBatch
from .reader import Belonging, Change, File, Folder, Reader, RunKey, Stamp, Update, WholeReader
from .sb3.training_start import TrainingStart


def stamp_in(folder: Folder, name: str) -> Stamp:
    """As of the last look at that file. The disk is asked only once, however many ask."""
    if (stamp := folder._stamps.get(name)) is None:
        stamp = folder._stamps[name] = Stamp.of(os.stat(f"{folder.path}{os.sep}{name}"))  # noqa: PTH116 - twice as fast
    return stamp


def forget_stamps(folder: Folder, names: Iterable[str]) -> None:
    for name in names:
        folder._stamps.pop(name, None)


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


@dataclass(kw_only=True)
class InternalUpdate(Update):
    """Adds media, and what joins the logs of several tools into one run. `step_unit` holds for the media too."""

    videos: list[Video] = field(default_factory=list)
    histograms: list[Histogram] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    console_logs: list[Path] = field(default_factory=list)
    provenance_files: list[ProvenanceFile] = field(default_factory=list)
    episode_batches: list[EpisodeBatch] = field(default_factory=list)
    options: list[FileOption] = field(default_factory=list)
    counter_reductions: dict[str, list[str]] = field(default_factory=dict)
    step_maps: dict[StepUnit, StepMap] = field(default_factory=dict)
    labels: dict[Path, FileLabel] = field(default_factory=dict)
    folder_labels: dict[str, FileLabel] = field(default_factory=dict)
    """For the checkpoints under any folder of this name, where the log does not know the path."""
    dataset: EpisodeDataset | None = None
    parent: Parent | None = None
    fork: ForkRecord | None = None
    """Holds for every run under the key's path."""
    deleted: bool | None = None
    """The writer has put the run in its bin, so it is not shown."""
    path: Path | None = None
    """The run's folder, where that is not the key's path. Loose files under it join the run too."""
    session: Session | None = None
    started_s: float | None = None
    """When a log without a session was begun, in Unix seconds."""
    training_start: TrainingStart | None = None
    """What a model says of the training that saved it."""
    earlier_paths: list[Path] = field(default_factory=list)
    """The folders of its earlier launches. Loose files under them join the run too."""
    parts: tuple[RunKey, ...] | None = None
    """The runs that its files make when opened apart, or made in an earlier release. Their ids are its aliases."""
    synced: list[Synced] = field(default_factory=list)
    """The event files that it names are part of this run, wherever they lie."""


class InternalReader(Reader):
    """A reader as the library drives it. Define it in a format's `reader.py` or `*_reader.py`, where it is found.

    Sources that repeat a tag are joined in the order of their `Session`s, where they give them. An instance that can be
    pickled is cached with its results, and goes on from there when its files grow.
    """

    priority: ClassVar[int] = 0
    """Where two readers give a run the same tag, hparam or file, the higher priority wins."""
    generality: ClassVar[int] = 0
    """A file goes to the least general reader that claims it."""
    code_version: ClassVar[object] = None
    """For the cache: differs after any change to reading code that lies outside Rollscope."""
    releases_gil: ClassVar[bool] = False
    """True where nearly all the work is done without the GIL, so that two files are read sooner side by side."""
    reads_in_any_thread: ClassVar[bool] = True
    """False where instances share state, or a small file may take long. Others read side by side on a slow disk."""
    written_once: ClassVar[bool] = False
    """True where a file seldom changes once it has settled, as a picture. Thousands of such take turns in polls."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = options
        """The user's answers to this source's `FileOption`s, by key."""
        self.watching = False
        """Set it to be called again at every poll, although no file has changed."""
        self.on_show = True
        """Whether anyone sees what is read before all is. If not, fewer and larger updates are quicker."""

    @property
    def is_worth_caching(self) -> bool:
        """False where what was read can be read again from a local disk about as soon as from the cache."""
        return True

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        """Where a problem stands when reading fails before any run was named."""
        return RunKey(file.folder.path, belonging=Belonging.LOOSE)


class InternalWholeReader(InternalReader, WholeReader):
    def read(self, files: Sequence[File]) -> Iterator[Change]:
        if self.watching:
            self._stamps = ()
        yield from super().read(files)


class Ignorer(InternalReader):
    """Claims files that only repeat others, so that no more general reader shows them again."""

    cacheable = False
    written_once = True

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        yield from ()

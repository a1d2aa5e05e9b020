"""Weights & Biases run folders."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

from ...base.errors import UnreadableError, cause_of
from ...runs import Problem, ProvenanceFile, Status
from ..configs.parsing import read_config
from ..internal import Ignorer, InternalReader, InternalUpdate, InternalWholeReader
from ..liveness import unended_status
from ..reader import Change, Clear, File, Folder, RunKey, Stamp
from ..tables.json_lines import JsonLines
from .config import hparams_of
from .environment import CODE_FOLDER, PATCH, REQUIREMENTS
from .folders import RUN_FOLDER
from .resuming import Evidence
from .rows import history_of_objects
from .timeline import Axes, WandbTimeline
from .transactions import Transactions

EARLY_HISTORY = "wandb-history.jsonl"
CONFIG = "config.yaml"
COPIES = frozenset(
    {CONFIG, EARLY_HISTORY, "wandb-events.jsonl", "wandb-metadata.json", "wandb-summary.json", "conda-environment.yaml"}
)


class WandbLog(InternalReader):
    """`run-<id>.wandb` holds everything but the media files. A resumed run has one in each of its folders."""

    format = "wandb"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._passes: list[Transactions] = []
        """One for each launch. Only the last can go on, since each begins where the one before it ended."""
        self._read: list[tuple[Path, Stamp]] = []
        self._failed = False
        self._status: Status | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".wandb")

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return _run_key(folder.path, Path(name).stem.removeprefix("run-"))

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return _run_key(file.folder.path, file.path.stem.removeprefix("run-"))

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        files, key = sorted(files, key=_launch_order), self.run_of(files[0])
        stamps = [(file.path, file.stamp) for file in files]
        if changed := stamps != self._read:
            if not self._goes_on(files, stamps):
                self._passes = []
            yield from self._catch_up(key, files, [])
            while any(each.outdated for each in self._passes):
                last_passes, self._passes = self._passes, []
                yield from self._catch_up(key, files, last_passes)
            self._read = stamps

        status = self._passes[-1].description.ending or unended_status(files[-1])
        self.watching = status is Status.RUNNING
        if changed or status != self._status:
            self._status = status
            yield Clear(key.about)
            yield self._about(key, files)

    def _goes_on(self, files: Sequence[File], stamps: list[tuple[Path, Stamp]]) -> bool:
        if self._failed or not self._read or len(files) != len(self._read) or stamps[:-1] != self._read[:-1]:
            return False
        tail = self._passes[-1].log.tail
        return tail.path == files[-1].path and not tail.rewound(files[-1].stamp)

    def _catch_up(self, key: RunKey, files: Sequence[File], last_passes: Sequence[Transactions]) -> Iterator[Change]:
        if not self._passes:
            self._failed = False
            yield from _beginning(key, files)
        for number, file in list(enumerate(files))[max(len(self._passes) - 1, 0) :]:
            if number == len(self._passes):
                before = self._passes[-1] if number else None
                self._passes.append(Transactions(file.path, key, before, last_passes[number] if last_passes else None))
            try:
                yield from self._passes[number].updates(file.stamp, file.progress)
            except FileNotFoundError:
                raise
            except (UnreadableError, OSError) as error:  # it must not cost the other launches
                self._failed = True
                self._passes[number].log.damage.note("end", f"{cause_of(error, file.path)}; what came before was read")

    def _about(self, key: RunKey, files: Sequence[File]) -> InternalUpdate:
        about = InternalUpdate(
            key.about, name=key.id, status=self._status, error=self._passes[-1].description.error or ""
        )
        for file, each in zip(files, self._passes, strict=True):
            about.name = each.description.name or about.name
            about.hparams |= each.description.hparams
            about.synced += each.description.synced(file.folder.path)
            about.console_logs.append(file.path)
            about.provenance_files.append(ProvenanceFile("wandb", file.path))
            problems = each.log.damage.all()
            # A live log ends within a record whenever a block has filled.
            is_live = not each.description.ending and unended_status(file) is Status.RUNNING
            if not problems and not is_live and each.log.tail.offset < file.stamp.size:
                problems = [Problem(file.path, "it ends in the middle of a record; the records before it were read")]
            about.problems += problems
        return about


class EarlyWandbHistory(InternalReader):
    """Before W&B 0.10, a run's folder held JSON Lines."""

    format = "wandb"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._lines: JsonLines | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == EARLY_HISTORY and not _is_beside_log(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return _run_key(file.folder.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if self._lines is None or self._lines.outdated(file):
            self._lines = JsonLines(file.path)
            self._timeline = WandbTimeline(self.run_of(file), file.folder.path, Axes(), Evidence())
            yield from _beginning(self.run_of(file), [file])
        for objects in self._lines.objects(file):
            update = self._timeline.place(history_of_objects(objects, file.progress))
            update.problems = self._lines.damage.new_problems()
            yield update


class EarlyWandbConfig(InternalWholeReader):
    format = "wandb"
    priority = 12
    generality = -10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == CONFIG and EARLY_HISTORY in folder.files and not _is_beside_log(folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        if isinstance(config := read_config(files[0].path), dict):
            values = {key: item.get("value") if isinstance(item, dict) else item for key, item in config.items()}
            yield InternalUpdate(_run_key(files[0].folder.path).about, hparams=hparams_of(values))


class WandbCopies(Ignorer):
    format = "wandb"
    generality = -9

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name in COPIES:
            return _is_beside_log(folder) or (EARLY_HISTORY in folder.files and not folder.opened_file)
        if name in (REQUIREMENTS, PATCH):  # they are read when two runs are compared
            return _is_beside_log(folder)
        if name.endswith((".py", ".ipynb")):
            saved = (each.parent for each in folder.ancestry() if each.path.name == CODE_FOLDER)
            return any(files and _is_beside_log(files) for files in saved)
        return name.endswith((".table.json", ".plotly.json")) and "media" in folder.path.parts


def _run_key(folder: Path, run_id: str | None = None) -> RunKey:
    if named := RUN_FOLDER.fullmatch(folder.name):
        return RunKey(folder.parent, run_id or named["id"])
    return RunKey(folder, run_id)


def _launch_order(file: File) -> tuple[str, Path]:
    named = RUN_FOLDER.fullmatch(file.folder.path.name)
    return named["began"] if named else "", file.path


def _beginning(key: RunKey, files: Sequence[File]) -> Iterator[Change]:
    *earlier, last = (file.folder.path for file in files)
    yield Clear()
    yield InternalUpdate(key, run_id=key.id, path=last, earlier_paths=earlier)


def _is_beside_log(folder: Folder) -> bool:
    """Whether this is a run's folder or its `files/`."""
    run_folder = folder.parent if folder.path.name == "files" and folder.parent else folder
    return not folder.opened_file and any(name.endswith(".wandb") for name in run_folder.files)

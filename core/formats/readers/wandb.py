"""Weights & Biases run folders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...runs import Problem, Status
from ..configs import read_config
from ..liveness import unended_status
from ..reader import Change, Clear, File, Folder, Ignorer, Reader, RunKey, Stamp, Update, WholeReader
from ..tables.json_lines import JsonLines
from ..wandb.description import hparams_of
from ..wandb.rows import history_of_objects
from ..wandb.timeline import Axes, Timeline
from ..wandb.transactions import Transactions

RUN_FOLDER = re.compile(r"(?:offline-run|dryrun|run)-\d{8}_\d{6}-(?P<id>.+)")
EARLY_HISTORY = "wandb-history.jsonl"
CONFIG = "config.yaml"
COPIES = frozenset(
    {CONFIG, EARLY_HISTORY, "wandb-events.jsonl", "wandb-metadata.json", "wandb-summary.json", "conda-environment.yaml"}
)


class WandbLog(Reader):
    """`run-<id>.wandb` holds everything but the media files. A resumed run has one in each of its folders."""

    format = "wandb"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._pass: Transactions | None = None
        self._described: tuple[Stamp, Status] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(".wandb")

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return _run_key(file.folder.path, file.path.stem.removeprefix("run-"))

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        key = self.run_of(file)
        if self._pass is None or self._pass.log.tail.rewound(file.stamp):
            self._pass = Transactions(file.path, key, Axes())
            yield from _beginning(key, file)
        yield from self._pass.updates(file.stamp)
        if self._pass.outdated:
            self._pass = Transactions(file.path, key, self._pass.axes)
            yield from _beginning(key, file)
            yield from self._pass.updates(file.stamp)

        log, description = self._pass.log, self._pass.description
        status = description.ending or unended_status(file.stamp)
        self.watching = status is Status.RUNNING
        if self._described != (file.stamp, status):
            self._described = file.stamp, status
            problems = log.damage.all()
            # A live log ends within a record whenever a block has filled.
            if not problems and not self.watching and log.tail.offset < file.stamp.size:
                problems = [Problem(file.path, "it ends in the middle of a record; the records before it were read")]
            name, hparams, error = description.name or key.id, description.hparams, description.error or ""
            yield Clear(key.about)
            yield Update(key.about, name=name, hparams=hparams, status=status, error=error, problems=problems)


class EarlyWandbHistory(Reader):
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
            self._timeline = Timeline(self.run_of(file), file.folder.path, Axes())
            yield from _beginning(self.run_of(file), file)
        for objects in self._lines.objects(file):
            update = self._timeline.place(history_of_objects(objects))
            update.problems = self._lines.damage.news()
            yield update


class EarlyWandbConfig(WholeReader):
    format = "wandb"
    priority = 12
    generality = -10

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name == CONFIG and EARLY_HISTORY in folder.files and not _is_beside_log(folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[Update]:
        if isinstance(config := read_config(files[0].path), dict):
            values = {key: item.get("value") if isinstance(item, dict) else item for key, item in config.items()}
            yield Update(_run_key(files[0].folder.path).about, hparams=hparams_of(values))


class WandbCopies(Ignorer):
    format = "wandb"
    generality = -9

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name in COPIES:
            return _is_beside_log(folder) or (EARLY_HISTORY in folder.files and not folder.opened_file)
        return name.endswith((".table.json", ".plotly.json")) and "media" in folder.path.parts


def _run_key(folder: Path, run_id: str | None = None) -> RunKey:
    if named := RUN_FOLDER.fullmatch(folder.name):
        return RunKey(folder.parent, run_id or named["id"])
    return RunKey(folder, run_id)


def _beginning(key: RunKey, file: File) -> Iterator[Change]:
    yield Clear()
    yield Update(key, run_id=key.id, path=file.folder.path)


def _is_beside_log(folder: Folder) -> bool:
    """Whether this is a run's folder or its `files/`."""
    run_folder = folder.parent if folder.path.name == "files" and folder.parent else folder
    return not folder.opened_file and any(name.endswith(".wandb") for name in run_folder.files)

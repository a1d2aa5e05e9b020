"""MLflow's file store, and the artifacts of either store. Stored paths are stale in any copy, so none is used."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError, cause_of, describe
from ...runs import Image, Problem, Text
from ..configs.parsing import read_config
from ..internal import Ignorer, InternalReader, InternalUpdate, InternalWholeReader
from ..reader import Belonging, Change, Clear, File, Folder, RunKey
from .description import DELETED, TAGS, MlflowDescription
from .folders import META, RUN_ID, artifacts_above
from .metric_file import MetricFile

RUN_PARTS = frozenset({"metrics", "params", "tags"})
STATUS_NAMES = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}
LARGEST_TEXT_BYTES = 256 << 10
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
TEXT_SUFFIXES = (".txt", ".md")
LOGGED_IMAGE = re.compile(r"images/(?P<key>.+)[+%]step[+%](?P<step>-?\d{1,18})[+%]timestamp[+%].*")


class MlflowRun(InternalWholeReader):
    """A run's `meta.yaml`, its params and those of its tags that are shown."""

    format = "mlflow"
    priority = 12
    generality = -10
    cacheable = False  # the experiment's name lies outside the run

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name == META and _is_run(folder):
            return True
        return bool(_run_above(folder, "params") or (name in TAGS and _run_above(folder, "tags")))

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return _run_above(folder, "params") or _run_above(folder, "tags") or folder.path

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        run = Path(str(self.source_of(files[0].path.name, files[0].folder)))
        meta: Mapping[str, Any] = {}
        texts: dict[str, dict[str, str]] = {"params": {}, "tags": {}}
        problems = []
        for file in files:
            try:
                if file.folder.path == run:
                    meta = _read_meta(file.path)
                else:
                    part, *key = file.path.relative_to(run).parts
                    texts[part]["/".join(key)] = _read_text(file.path)
            except (UnreadableError, OSError) as error:
                if not file.settled:
                    raise IncompleteError(describe(error)) from None
                problems.append(Problem(file.path, f"{describe(error)}; the rest of the run was read"))
        name, status = meta.get("run_name") or meta.get("name"), STATUS_NAMES.get(meta.get("status", 0))
        deleted = meta.get("lifecycle_stage") == DELETED
        try:
            experiment = _experiment_name(run)
        except (UnreadableError, OSError) as error:
            experiment, path = None, run.parent / META
            problems.append(
                Problem(path, f"{cause_of(error, path)}; its runs were read without their experiment's name")
            )
        description = MlflowDescription(
            run.name, name and str(name), experiment, status, deleted, texts["params"], texts["tags"]
        )
        update = description.update(_run_key(run))
        update.run_id, update.problems = _run_id(run), problems
        yield update


class MlflowMetric(InternalReader):
    format = "mlflow"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._metric: MetricFile | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return _run_above(folder, "metrics") is not None

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return _run_key(_run_above(file.folder, "metrics") or file.folder.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        key = self.run_of(file)
        if self._metric is None or self._metric.tail.rewound(file.stamp):
            self._metric = MetricFile(file.path, file.path.relative_to(key.path / "metrics").as_posix())
            yield Clear()
        for series in self._metric.series(file.stamp):
            yield InternalUpdate(
                key, series=[series], problems=self._metric.damage.new_problems(), run_id=_run_id(key.path)
            )


class MlflowArtifact(InternalWholeReader):
    """Images and text. Videos and checkpoints are read as loose files are."""

    format = "mlflow"
    generality = -10
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        wanted = name.lower().endswith(IMAGE_SUFFIXES + TEXT_SUFFIXES) and name != "progress.txt"
        return wanted and "MLmodel" not in folder.files and artifacts_above(folder) is not None

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        (file,) = files
        artifacts = artifacts_above(file.folder) or file.folder.path
        tag = file.path.relative_to(artifacts).with_suffix("").as_posix()
        update = InternalUpdate(RunKey(artifacts, belonging=Belonging.BESIDE))
        if file.path.suffix.lower() in TEXT_SUFFIXES:
            update.texts.append(Text(tag, None, _read_text(file.path)))
        elif logged := LOGGED_IMAGE.fullmatch(tag):
            update.images.append(Image(file.path, re.sub("[~#]", "/", logged["key"]), int(logged["step"])))
        else:
            update.images.append(Image(file.path, tag, None))
        yield update


class MlflowBookkeeping(Ignorer):
    """The other tags, a model's environment, and what describes experiments and datasets."""

    format = "mlflow"
    generality = -9

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name == META:
            return any(RUN_ID.fullmatch(part) for part in [folder.path.name, *folder.subfolders])
        return ("MLmodel" in folder.files and name.endswith((".yaml", ".json"))) or bool(_run_above(folder, "tags"))


def _is_run(folder: Folder) -> bool:
    """Datasets have folders named like a run's, and logged models have folders with a run's parts."""
    if RUN_ID.fullmatch(folder.path.name):
        parts = len(RUN_PARTS & folder.subfolders)
        return parts > 1 or (META in folder.files and (parts > 0 or "artifacts" in folder.subfolders))
    return META in folder.files and folder.subfolders >= RUN_PARTS and not folder.path.name.startswith("m-")


def _run_above(folder: Folder, part: str) -> Path | None:
    """The run in whose `metrics/`, `params/` or `tags/` this folder lies. A "/" in a key makes folders."""
    if part in folder.path.parts:
        for above in folder.ancestry():
            if above.path.name == part and above.parent and _is_run(above.parent):
                return above.parent.path
    return None


def _run_key(run: Path) -> RunKey:
    return RunKey(run, _run_id(run))


def _run_id(run: Path) -> str | None:
    return run.name if RUN_ID.fullmatch(run.name) else None


def _read_meta(path: Path) -> Mapping[str, Any]:
    if not isinstance(meta := read_config(path), dict):
        raise UnreadableError("it is empty" if meta is None else "it does not describe a run")
    return meta


def _experiment_name(run: Path) -> str | None:
    with suppress(FileNotFoundError, KeyError):  # a run that was copied out of its store
        return str(_read_meta(run.parent / META)["name"])
    return None


def _read_text(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(LARGEST_TEXT_BYTES)

"""A run of Sacred's file observer: a folder of JSON files, which are rewritten at every heartbeat."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from ...runs import Problem, ProvenanceFile, Status, StepUnit, Text
from ...runs.hparams import flatten
from ..internal import InternalReader, InternalUpdate, InternalWholeReader, Synced
from ..liveness import unended_status
from ..reader import Change, Clear, File, Folder, RunKey
from . import pymarl
from .curves import SacredCurve, info_curves, metric_curves, unix_time
from .documents import Document, read_document
from .folders import CONFIG_FILE, CONSOLE_FILE, INFO_FILE, METRICS_FILE, RUN_FILE, is_sacred_run

_ENDINGS = {
    "COMPLETED": Status.FINISHED,
    "FAILED": Status.FAILED,
    "INTERRUPTED": Status.STOPPED,  # by Ctrl+C
    "TIMEOUT": Status.STOPPED,
}


class SacredRunReader(InternalReader):
    format = "sacred"
    priority = 12
    generality = 8
    cacheable = False

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._documents: dict[str, tuple[tuple[object, ...], Document]] = {}
        self._shown: list[InternalUpdate] = []

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (RUN_FILE, CONFIG_FILE) and is_sacred_run(folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        documents = {file.path.name: self._document(file) for file in files}
        record, config = (documents[name].entries if name in documents else {} for name in (RUN_FILE, CONFIG_FILE))
        problems = [problem for document in documents.values() for problem in document.problems]
        update = InternalUpdate(self.run_of(files[0]), hparams=flatten(config), problems=problems)
        _describe(update, record, files[-1])
        update.provenance_files += [ProvenanceFile("sacred", files[-1].path)] if record else []
        updates = [update]
        if pymarl.is_pymarl(config):
            updates += _as_pymarl(update, unix_time(record.get("start_time")), files[0].folder)
        self.watching = update.status is Status.RUNNING  # a writer that is killed changes no file
        if updates != self._shown:
            self._shown = updates
            yield Clear()
            yield from updates

    def _document(self, file: File) -> Document:
        name, version = file.path.name, (file.stamp, file.settled)
        if name not in self._documents or self._documents[name][0] != version:
            self._documents[name] = version, read_document(file)
        return self._documents[name][1]


class SacredCurvesReader(InternalWholeReader):
    """EPyMARL logs each curve to both files. One has the clock, and the other says what the steps count."""

    format = "sacred"
    priority = 11
    generality = 8

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name in (METRICS_FILE, INFO_FILE) and is_sacred_run(folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        update = InternalUpdate(self.run_of(files[0]))
        offers: dict[str, list[tuple[SacredCurve, File]]] = {}
        for file in reversed(files):  # the metrics first
            document = read_document(file)
            update.problems += document.problems
            for curve in (metric_curves if file.path.name == METRICS_FILE else info_curves)(document.entries):
                file.progress.check()
                offers.setdefault(curve.series.tag, []).append((curve, file))
        skipped: dict[File, list[str]] = {}
        for tag, versions in offers.items():
            curve, file = max(versions, key=lambda version: len(version[0].series))
            counts_env_steps = any(each.series.step_unit is StepUnit.ENV_STEP for each, _ in versions)
            update.series.append(curve.series.in_unit(StepUnit.ENV_STEP) if counts_env_steps else curve.series)
            if curve.skipped:
                skipped.setdefault(file, []).append(tag)
        for file, (first, *others) in skipped.items():
            tags = repr(first[:80]) + (f" and {len(others):,} more" if others else "")
            cause = f"some entries of {tags} are no numbers, or have no step"
            update.problems.append(Problem(file.path, f"{cause}; they were skipped, and the rest was read"))
        yield update


def _describe(update: InternalUpdate, record: Mapping[str, object], heartbeat: File) -> None:
    status, trace = str(record.get("status")), record.get("fail_trace")
    update.status = unended_status(heartbeat) if status == "RUNNING" else _ENDINGS.get(status)
    if isinstance(trace, list):
        update.error = "".join(map(str, trace)).rstrip()
    if (result := record.get("result")) is not None:
        update.texts.append(Text("result", None, str(result)))
    match record:
        case {"meta": {"comment": str(comment)}} if comment:
            update.texts.append(Text("comment", None, comment))


def _as_pymarl(update: InternalUpdate, started_s: float, folder: Folder) -> list[InternalUpdate]:
    """Completes the update, and gives what joins the run's event files to it."""
    update.step_unit = StepUnit.ENV_STEP
    # PyMARL ends its process before Sacred can note that it has finished.
    if update.status in (Status.RUNNING, Status.INTERRUPTED) and pymarl.has_finished(folder.path / CONSOLE_FILE):
        update.status = Status.FINISHED
    elif update.status is Status.INTERRUPTED:
        update.status = None
    models, events = (
        pymarl.folder_beside(folder, kind, update.hparams, started_s) if update.hparams.get(setting) else None
        for kind, setting in ((pymarl.MODELS_FOLDER, "save_model"), (pymarl.EVENTS_FOLDER, "use_tensorboard"))
    )
    update.earlier_paths += [models] if models else []
    if not events:
        return []
    # An event file's name has its time in whole seconds.
    launch = Synced(folder.path, started_s - 1, events.parent, (events.name,), ())
    return [InternalUpdate(update.run.about, hparams=update.hparams, synced=[launch])]

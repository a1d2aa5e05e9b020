"""The logs that `EpisodeRecorder` writes."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError, cause_of
from ...base.numbers import counted
from ...runs import Problem
from ..fileio.tail import Tail
from ..internal import InternalReader, InternalUpdate
from ..reader import Belonging, Change, Clear, File, Folder, RunKey
from .batches import EpisodeBatch, counter_points
from .event_files import logs_of_process
from .frames import FRAMES_SUFFIX
from .records import SUFFIX, scan


class EpisodeLogReader(InternalReader):
    format = "episodes"
    priority = -10
    cacheable = False  # which run they join depends on the event files nearby

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._logs: dict[Path, _RecorderFile] = {}
        self._spans: list[tuple[RunKey, tuple[float, float]]] = []
        self._problems: list[Problem] = []

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith((SUFFIX, FRAMES_SUFFIX))

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        logs = {file.path: file for file in files if file.path.name.endswith(SUFFIX)}
        afresh = any(path not in logs or log.tail.rewound(logs[path].stamp) for path, log in self._logs.items())
        self._logs = {path: (not afresh and self._logs.get(path)) or _RecorderFile(path) for path in logs}
        batches = [batch for path, log in self._logs.items() for batch in log.read(logs[path])]
        spans = self._spans_of_runs(files[0])
        problems = [problem for path, log in self._logs.items() for problem in log.problems(logs[path].settled)]
        if afresh or (spans, problems) != (self._spans, self._problems):
            self._spans, self._problems = spans, problems
            batches = [batch for log in self._logs.values() for batch in log.batches]
            yield Clear()
        elif not batches:
            return
        for run, span in spans:
            yield InternalUpdate(
                run, episode_batches=[replace(batch, span_s=span) for batch in batches], problems=problems
            )

    def _spans_of_runs(self, file: File) -> list[tuple[RunKey, tuple[float, float]]]:
        """A run has the episodes from when its log was begun until the next one was."""
        pids = {pid for log in self._logs.values() for pid in log.header.get("pids", ())}
        begun: dict[Path, float] = {}
        for began_s, folder in logs_of_process(file.folder, pids):
            begun.setdefault(folder, began_s)
        runs = [RunKey(folder, belonging=Belonging.LOOSE) for folder in begun] or [self.run_of(file)]
        changes = list(begun.values())[1:]
        return list(zip(runs, zip([-math.inf, *changes], [*changes, math.inf], strict=True), strict=True))


class _RecorderFile:
    def __init__(self, path: Path) -> None:
        self.tail = Tail(path)
        self.header: dict[str, Any] = {}
        self.batches: list[EpisodeBatch] = []
        self._damaged, self._refusal = 0, ""

    def read(self, file: File) -> list[EpisodeBatch]:
        known = len(self.batches)
        try:
            for chunk in self.tail.chunks(file.stamp):
                found = scan(chunk, self.tail.offset, file.path)
                self.tail.consume(found.consumed)
                self.header, self._damaged = self.header | found.header, self._damaged + found.damaged
                if "created_at" in self.header:
                    counters = counter_points(found.counters)
                    self.batches.append(EpisodeBatch(file.path, self.header, found.offsets, found.summaries, counters))
                file.progress.check()
        except UnreadableError as error:  # it must not cost the other recorders' files
            self._refusal = cause_of(error, file.path)
        return self.batches[known:]

    def problems(self, settled: bool) -> Iterator[Problem]:
        path = self.tail.path
        if self._refusal:
            yield Problem(path, self._refusal)
        elif settled and not self.batches:
            yield Problem(path, "it has no header that names the environment; nothing was read from it")
        if self._damaged:
            yield Problem(path, f"skipped {counted(self._damaged, 'damaged record')}; the rest was read")
        if warning := self.header.get("warning"):
            yield Problem(path, str(warning))

"""The logs that `EpisodeRecorder` writes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base.numbers import counted
from ...runs import KeptEpisodes, Problem, Series, StepUnit
from ..fileio.tail import Tail
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder
from .records import ENDING_BITS, SUFFIX, EpisodeEnding, RecordScan, scan


class EpisodeLogReader(InternalReader):
    format = "episodes"
    priority = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._tails: dict[Path, Tail] = {}
        self._headers: dict[Path, dict[str, Any]] = {}

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(SUFFIX)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        stamps = {file.path: file.stamp for file in files}
        if any(path not in stamps or tail.rewound(stamps[path]) for path, tail in self._tails.items()):
            self._tails, self._headers = {}, {}
            yield Clear()
        for file in files:
            tail = self._tails.setdefault(file.path, Tail(file.path))
            for chunk in tail.chunks(file.stamp):
                found = scan(chunk, tail.offset, file.path)
                tail.consume(found.consumed)
                yield self._update(file, found)

    def _update(self, file: File, found: RecordScan) -> InternalUpdate:
        header = self._headers[file.path] = self._headers.get(file.path, {}) | found.header
        endings = found.summaries["flags"] & ENDING_BITS
        listed = endings != EpisodeEnding.ABANDONED
        rows = found.summaries[listed]
        kept = KeptEpisodes(
            file.path,
            found.offsets[listed],
            steps=rows["step"].astype(np.int64),
            lengths=rows["length"].astype(np.int64),
            returns=rows["episode_return"].astype(np.float64),
            terminated=endings[listed] == EpisodeEnding.TERMINATED,
        )
        times = header.get("created_at", np.nan) + rows["time_s"].astype(np.float64)
        curves = {"episode/return": kept.returns, "episode/length": kept.lengths}
        damage = f"Skipped {counted(found.damaged, 'damaged record')}"
        return InternalUpdate(
            self.run_of(file),
            [Series.of(tag, kept.steps, values, times, StepUnit.ENV_STEP) for tag, values in curves.items()],
            kept_episodes=[kept] if len(kept) else [],
            problems=[Problem(file.path, damage)] if found.damaged else [],
        )

"""One pass through a `.wandb` file, which goes on as the file grows."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ..fileio.protobuf import DecodeError
from ..internal import InternalUpdate
from ..reader import RunKey, Stamp
from ..system_metrics import SystemMetrics
from .description import WandbDescription
from .records import RecordLog
from .resuming import Evidence
from .rows import history_of_records
from .schema import messages
from .stats import samples_of
from .timeline import Axes, WandbTimeline

T = TypeVar("T")

_PARTS = 10
"""Halving would take twice the attempts where most rows are malformed."""


class Transactions:
    def __init__(
        self, path: Path, key: RunKey, before: "Transactions | None", last_pass: "Transactions | None"
    ) -> None:
        """`before` read the launch before this one. `last_pass` read this file, and was outdated."""
        self.log = RecordLog(path)
        self.description = WandbDescription()
        self.axes: Axes = last_pass.axes if last_pass else Axes()
        self.evidence: Evidence = last_pass.evidence if last_pass else Evidence()
        self._declarations = 0
        """How many this pass has met. Those that `axes` has from an earlier pass are not made again."""
        self.timeline: WandbTimeline = WandbTimeline(
            key, path.parent / "files", self.axes, self.evidence, before.timeline if before else None
        )
        related = last_pass or before
        self.system: SystemMetrics = SystemMetrics(
            related.system.scripts_tags if related else set(), before.system.origin_s if before else None
        )
        self._key = key

    @property
    def outdated(self) -> bool:
        return self.timeline.outdated or self.system.outdated

    def updates(self, stamp: Stamp, progress: Progress) -> Iterator[InternalUpdate]:
        for batch in self.log.batches(stamp):
            records = self._sorted_by_kind(batch)
            self.description.take(records)
            declared = [metric for metric in records.metrics if metric.step_metric]
            for metric in declared[max(self.axes.declarations - self._declarations, 0) :]:
                self.axes.declare(metric.name, metric.glob_name, metric.step_metric)
            self._declarations += len(declared)
            self.evidence.own_steps |= any(each.features.set_step_log for each in records.telemetries)
            for history in self._parsed(records.histories[:], lambda rows: history_of_records(rows, progress)):
                self.system.avoid(history.numbers)
                yield self.timeline.place(history)
            for samples in self._parsed(records.stats[:], samples_of) if records.stats else ():
                yield InternalUpdate(self._key, series=self.system.series(*samples))
            if skipped := self.timeline.skipped_histogram:
                cause = f"the histogram {skipped[0]!r} at step {skipped[1]:,} has no finite bins"
                self.log.damage.note("histogram", f"{cause}; such ones were skipped, and the rest was read")

    def _sorted_by_kind(self, batch: bytes) -> Any:
        try:
            return messages.Batch.FromString(batch).merged
        except DecodeError:
            self._note_malformed()
        records = messages.Records()
        for record in messages.BatchApart.FromString(batch).records:
            with suppress(DecodeError):
                records.MergeFrom(messages.Records.FromString(record))
        return records

    def _parsed(self, rows: Sequence[bytes], parse: Callable[[Sequence[bytes]], T]) -> list[T]:
        """Parses all at once. If that fails, divides them until the malformed ones stand alone."""
        try:
            return [parse(rows)]
        except UnreadableError:
            raise
        except (DecodeError, ValueError, RecursionError):
            if len(rows) <= 1:
                self._note_malformed()
                return []
        size = math.ceil(len(rows) / _PARTS)
        parts = (rows[start : start + size] for start in range(0, len(rows), size))
        return [each for part in parts for each in self._parsed(part, parse)]

    def _note_malformed(self) -> None:
        self.log.damage.note("contents", "a record is malformed; it was skipped, and the rest was read")

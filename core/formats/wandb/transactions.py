"""One pass through a `.wandb` file, which goes on as the file grows."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ...base.errors import UnreadableError
from ..protobuf import DecodeError
from ..reader import RunKey, Stamp, Update
from .description import Description
from .records import RecordLog
from .rows import history_of_records
from .schema import messages
from .timeline import Axes, Timeline

T = TypeVar("T")

_JOINT = messages.Records(joints=[True]).SerializeToString()


class Transactions:
    def __init__(self, path: Path, key: RunKey, axes: Axes) -> None:
        self.log = RecordLog(path)
        self.description = Description()
        self.axes = axes
        self.outdated = False
        """Whether an axis was declared for points already given. Another pass with the same `axes` gets them right."""
        self._declarations = 0
        """How many this pass has met. Those that `axes` has from an earlier pass are not made again."""
        self._timeline = Timeline(key, path.parent / "files", axes)

    def updates(self, stamp: Stamp) -> Iterator[Update]:
        for batch in self.log.batches(stamp):
            for records in self._parsed(_sorted_by_kind, batch):
                self.description.take(records)
                declared = [metric for metric in records.metrics if metric.step_metric]
                for metric in declared[max(self.axes.declarations - self._declarations, 0) :]:
                    self.axes.declare(metric.name, metric.glob_name, metric.step_metric)
                if declared:
                    self._declarations += len(declared)
                    self.outdated = self._timeline.outdated
                yield from map(self._timeline.place, self._parsed(history_of_records, list(records.histories)))

    def _parsed(self, parse: Callable[[Sequence[bytes]], T], records: Sequence[bytes]) -> list[T]:
        """Parses all at once. If that fails, halves them until the malformed ones stand alone."""
        try:
            return [parse(records)]
        except UnreadableError:
            raise
        except (DecodeError, ValueError, RecursionError):
            if len(records) <= 1:
                self.log.damage.note("contents", "a record is malformed; it was skipped, and the rest was read")
                return []
        half = len(records) // 2
        return self._parsed(parse, records[:half]) + self._parsed(parse, records[half:])


def _sorted_by_kind(records: Sequence[bytes]) -> Any:
    joined = messages.Records.FromString(_JOINT.join(records))
    if len(joined.joints) < len(records) - 1:
        raise DecodeError("a record runs on into the next")
    return joined

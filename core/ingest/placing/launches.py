"""Which recorders' logs are those of the copies in one vector, which step together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...formats.episode_log.batches import EpisodeBatch
from ...formats.episode_log.records import ENDING_BITS, EpisodeEnding
from ...runs import Floats, Ints
from ...runs.tags import natural_key

FEWEST_CUT = 3


class RecordedLog:
    """One recorder's file."""

    def __init__(self, batches: Sequence[EpisodeBatch]) -> None:
        self.file, self.header, self.span_s = batches[-1].file, batches[-1].header, batches[-1].span_s
        self.offsets = np.concatenate([batch.offsets for batch in batches])
        self.records = np.concatenate([batch.summaries for batch in batches])
        self.counters = {
            name: np.concatenate([batch.counters[name] for batch in batches if name in batch.counters])
            for name in {name for batch in batches for name in batch.counters}
        }
        self.began_s = float(self.header["created_at"])
        self.times = self.began_s + self.records["time_s"].astype(np.float64)
        self.endings = self.records["flags"] & ENDING_BITS
        self.copies = int(self.header.get("copies") or 1)

    @property
    def second_step_s(self) -> float:
        """A time by which it had taken a second step."""
        return float(self.times[self.records["step"] > self.copies].min(initial=np.inf))

    @property
    def has_ended(self) -> Any:
        """An episode that was reset before its end counts where that is how a loop or an outer wrapper ends them."""
        lengths, abandoned = self.records["length"], self.endings == EpisodeEnding.ABANDONED
        cut = abandoned & (lengths > 0)
        at_limit = cut & (lengths == lengths.max(initial=0))
        # Copies that are reset together, as for a second training, are cut once.
        times_cut, times_at_limit = (len(np.unique(self.records["step"][each])) for each in (cut, at_limit))
        if times_cut >= FEWEST_CUT and cut.sum() > (~abandoned).sum():
            return ~abandoned | (at_limit if times_at_limit >= times_cut - 1 else cut)
        return ~abandoned | at_limit if times_at_limit > 1 else ~abandoned


class VectorLaunch:
    """The episodes of one environment or vector, from its first step on. Each array has them in order."""

    def __init__(self, logs: Sequence[RecordedLog]) -> None:
        self.logs, self.header, self.began_s = logs, logs[0].header, logs[0].began_s
        self.pids = {pid for log in logs for pid in log.header.get("pids", ())}
        copies, (since_s, until_s) = sum(log.copies for log in logs), logs[0].span_s
        counts = np.concatenate([log.records["step"] // log.copies * copies for log in logs])
        times, ended = np.concatenate([log.times for log in logs]), np.concatenate([log.has_ended for log in logs])
        order = np.argsort(counts, kind="stable")
        self.progress: tuple[Floats, Ints] = np.maximum.accumulate(times[order]), counts[order]
        """When it had taken how many steps, at each record."""
        resets = order[~ended[order]]
        reset_counts, firsts = np.unique(counts[resets], return_index=True)
        later = reset_counts > 0
        self.starts: Ints = np.append(0, reset_counts[later])
        """Its count at each reset from outside, after which a learner may count anew."""
        self.start_times: Floats = np.append(self.began_s, times[resets][firsts][later])
        rows = order[(ended & (times >= since_s) & (times < until_s))[order]]
        self.counts: Ints = counts[rows]
        """The steps of all copies until each one's end."""
        self.times: Floats = times[rows]
        self.records = np.concatenate([log.records for log in logs])[rows]
        self.offsets: Ints = np.concatenate([log.offsets for log in logs])[rows]
        self.log_numbers: Ints = np.repeat(np.arange(len(logs)), [len(log.offsets) for log in logs])[rows]

    def __len__(self) -> int:
        return len(self.counts)

    def counter(self, name: str) -> tuple[Floats, NDArray[np.bool_]]:
        """Its value in each episode, and whether that has it."""
        values, has = np.zeros(len(self)), np.zeros(len(self), bool)
        for number, log in enumerate(self.logs):
            if (points := log.counters.get(name)) is not None:
                own = (self.log_numbers == number) & np.isin(self.offsets, points["offset"])
                values[own], has[own] = points["value"][points["offset"].searchsorted(self.offsets[own])], True
        return values, has


def vector_launches(batches: Iterable[EpisodeBatch]) -> list[VectorLaunch]:
    """In the order in which they began. Copies are all reset before any steps, and all step once before any twice."""
    by_file: dict[Path, list[EpisodeBatch]] = defaultdict(list)
    for batch in batches:
        by_file[batch.file].append(batch)
    groups: list[list[RecordedLog]] = []
    for log in sorted(map(RecordedLog, by_file.values()), key=lambda log: (log.began_s, natural_key(str(log.file)))):
        if groups and _step_together(groups[-1][0], log):
            groups[-1].append(log)
        else:
            groups.append([log])
    return list(map(VectorLaunch, groups))


def _step_together(first: RecordedLog, log: RecordedLog) -> bool:
    return bool(
        log.header.get("reset_at", np.inf) <= first.began_s
        and log.began_s <= first.second_step_s
        and log.header.get("evaluation") == first.header.get("evaluation")
    )

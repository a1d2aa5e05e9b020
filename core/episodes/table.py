"""A run's episodes as columns of numbers, which stay quick to filter and sort when there are a million."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..runs import Floats, Ints, KeptEpisode, StepUnit, Video
from ..runs.dataset import EpisodeDataset
from ..runs.text_episode import TextEpisode
from .kinds import Playable, kind_if_made_later
from .text.table import TextEpisodes
from .timeline import EpisodeTimeline

STEP, RETURN, LENGTH, ENDED, RECORDED = "step", "return", "length", "ended", "recorded"
SUPERSEDED, PLAYABLE = "superseded", "playable"
EPISODE = "episode"
"""A dataset's own number for it."""
TERMINATED, CUT_OFF = 1.0, 0.0
ENDINGS = {TERMINATED: "terminated", CUT_OFF: "truncated"}

Rank = Literal["best", "median", "worst"]

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_HAVING_OR_LACKING = {"flagged": "flags", "unflagged": "flags", "marked": "mark", "unmarked": "mark"}
_TERM = re.compile(r"([^\s<>=!]+)\s*(<=|>=|==|!=|<|>|=)\s*(\S*)|(\S+)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?")


@dataclass(frozen=True, eq=False)
class Episodes:
    """NaN stands for what the log does not say."""

    columns: Mapping[str, Floats]
    """Step, return, length how it ended, and for a superseded one the number of the resume that set it aside."""
    counters: Mapping[str, Floats] = field(default_factory=dict)
    videos: Mapping[int, Video] = field(default_factory=dict)
    """By row."""
    unit: StepUnit | None = None
    problem: str = ""
    logged: int = 0
    """How many rows, from the first on, are training episodes. The others are known only by their video."""
    logs: Sequence[Path] = ()
    records: Ints | None = None
    """For each row, which of `logs` keeps it and at which offset, or -1 twice."""
    dataset: EpisodeDataset | None = None
    """Where the rows are its episodes, in order."""
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For the columns whose numbers stand for texts."""
    texts: TextEpisodes | None = None
    """Those of its last rows that are text."""

    @classmethod
    def blank(cls, count: int) -> "Episodes":
        return cls({name: np.full(count, np.nan) for name in (STEP, RETURN, LENGTH, ENDED)})

    @classmethod
    def joined(cls, parts: Sequence["Episodes"]) -> "Episodes":
        def stacked(groups: list[Mapping[str, Floats]]) -> dict[str, Floats]:
            return {
                name: np.concatenate(
                    [group.get(name, np.full(len(part), np.nan)) for group, part in zip(groups, parts, strict=True)]
                )
                for name in dict.fromkeys(name for group in groups for name in group)
            }

        starts = np.cumsum([0, *map(len, parts)]).tolist()
        videos = {
            start + row: video for start, part in zip(starts, parts, strict=False) for row, video in part.videos.items()
        }
        return cls(stacked([part.columns for part in parts]), stacked([part.counters for part in parts]), videos)

    def __len__(self) -> int:
        return len(self.columns[STEP])

    @cached_property
    def recorded(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self)), list(self.videos))

    @cached_property
    def is_kept(self) -> NDArray[np.bool_]:
        return np.zeros(len(self), bool) if self.records is None else self.records[:, 0] >= 0

    @cached_property
    def is_text(self) -> NDArray[np.bool_]:
        return np.arange(len(self)) >= (self.texts.first_row if self.texts else len(self))

    @cached_property
    def playable(self) -> NDArray[np.bool_]:
        return self.recorded | self.is_kept | self.is_text | bool(self.dataset)

    def kept(self, row: int) -> KeptEpisode | None:
        """What a replay of that row takes."""
        if self.records is None or not self.is_kept[row]:
            return None
        log, offset = self.records[row].tolist()
        step, length, episode_return = (float(self.columns[name][row]) for name in (STEP, LENGTH, RETURN))
        superseded, evaluation = bool(self.superseded[row]), row >= self.logged
        return KeptEpisode(self.logs[log], offset, int(step), int(length), episode_return, superseded, evaluation)

    def item(self, row: int) -> Playable | None:
        """What plays that row."""
        if self.dataset:
            return self.dataset.video(self.dataset.numbers[row])
        if self.texts and self.is_text[row]:
            return self.texts.episode(row - self.texts.first_row)
        return self.videos.get(row) or self.kept(row)

    def row_of(self, item: Playable) -> int | None:
        if isinstance(item, TextEpisode):
            at = self.texts.position_of(str(item.file), item.offset) if self.texts else None
            return self.texts.first_row + at if self.texts and at is not None else None
        if isinstance(item, KeptEpisode):
            return self.row_of_record(item.file, item.offset)
        if self.dataset:
            return self.dataset.position_of(item)
        return next((row for row, video in self.videos.items() if video == item), None)

    def label(self, name: str, row: int) -> str | None:
        return None if np.isnan(value := self.columns[name][row]) else self.labels[name][int(value)]

    def row_of_record(self, log: Path, offset: int) -> int | None:
        if self.records is None or log not in self.logs:
            return None
        rows = np.flatnonzero(self.records[:, 1] == offset)
        return next((row for row in rows.tolist() if self.logs[self.records[row, 0]] == log), None)

    @cached_property
    def trained(self) -> EpisodeTimeline:
        """The training episodes that can be played, but for superseded ones."""
        rows = np.flatnonzero((self.playable & ~self.superseded)[: self.logged])
        return EpisodeTimeline.of(rows, self.columns[STEP])

    @cached_property
    def evaluated(self) -> EpisodeTimeline:
        """The same of the evaluations that a recorder kept."""
        rows = np.flatnonzero((self.is_kept & ~self.superseded)[self.logged :])
        return EpisodeTimeline.of(self.logged + rows, self.columns[STEP])

    @cached_property
    def superseded(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.columns[SUPERSEDED]) if SUPERSEDED in self.columns else np.zeros(len(self), bool)

    def matching(self, query: str) -> Ints:
        """The rows for which every term holds: "return < 50", "terminated", "playable", "superseded", or a tag."""
        kept = np.ones(len(self), bool)
        for name, sign, number, word in _TERM.findall(query.casefold()):
            if word:
                kept &= self._described_by(word)
            elif number:  # without one, it is still being typed
                column = self._column_called(name)
                kept &= _COMPARISONS[sign](column, _number(number)) & ~np.isnan(column)
        return np.flatnonzero(kept)

    def ordered(self, rows: Ints, by: Floats, descending: bool = False) -> Ints:
        """What is unknown comes last."""
        return rows[np.argsort(-by[rows] if descending else by[rows], kind="stable")]

    def pick(self, rows: Ints, rank: Rank) -> int | None:
        """Among equal returns, one that can be played. Never a superseded one.

        A rollout or a what-if counts only where the rows have none that the run itself played.
        """
        returns = self.columns[RETURN]
        rows = rows[~np.isnan(returns[rows]) & ~self.superseded[rows]]
        if not len(rows):
            return None
        own = rows[~np.isin(rows, [row for row, video in self.videos.items() if kind_if_made_later(video)])]
        rows = own if len(own) else rows
        wanted = np.sort(returns[rows])[{"worst": 0, "median": (len(rows) - 1) // 2, "best": -1}[rank]]
        equal = rows[returns[rows] == wanted]
        return int(equal[self.playable[equal].argmax()])

    def _described_by(self, word: str) -> NDArray[np.bool_]:
        found = self.recorded & RECORDED.startswith(word) | self.superseded & SUPERSEDED.startswith(word)
        found |= self.playable & PLAYABLE.startswith(word)
        found[: self.logged] |= self.is_kept[: self.logged] & "training".startswith(word)
        found[self.logged :] |= self.is_kept[self.logged :] & "evaluation".startswith(word)
        for ending, names in (TERMINATED, "terminated"), (CUT_OFF, "cut off truncated"):
            if any(name.startswith(word) for name in names.split()):
                found |= self.columns[ENDED] == ending
        found[[row for row, video in self.videos.items() if word in (video.tag or "").casefold()]] = True
        for name, texts in self.labels.items():
            found |= np.isin(self.columns[name], [at for at, text in enumerate(texts) if word in text.casefold()])
        if column := _HAVING_OR_LACKING.get(word):
            lacking = np.isnan(self.columns.get(column, np.full(len(self), np.nan)))
            return lacking if word.startswith("un") else ~lacking
        # The name of a column is the start of a comparison.
        return (
            found
            if found.any()
            else found | any(word in name.casefold() for name in {**self.columns, **self.counters} if name != ENDED)
        )

    def _column_called(self, word: str) -> Floats:
        named = {
            name.casefold().replace(" ", "_"): column for name, column in {**self.counters, **self.columns}.items()
        }
        names = [word] if word in named else [name for name in named if word in name]
        if len(names) != 1:
            raise InputError(
                f"“{word}” could be {' or '.join(names[:4])}" if names else f"No column is called “{word}”"
            )
        return named[names[0]]


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "") if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        raise InputError(f"“{text}” is not a number such as 1.5 or 20000") from None

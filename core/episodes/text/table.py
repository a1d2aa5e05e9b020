"""A run's text episodes: their words, their groups, and the same prompt across training."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.progress import Progress
from ...runs import Floats, Ints, StepUnit, Text
from ...runs.text_episode import TextEpisode, Turn
from ..timeline import EpisodeTimeline
from .blocks import SampleBlock, Searched


class ListedBlock(NamedTuple):
    listed: Text
    """The run's entry for the file."""
    unit: StepUnit | None
    block: SampleBlock


class RewardPart(NamedTuple):
    name: str
    value: float
    weight: float | None


@dataclass(frozen=True)
class Conversation:
    """All that is shown of one episode. NaN stands for what the log does not say."""

    episode: TextEpisode
    prompt: Sequence[Turn]
    answer: Sequence[Turn]
    notes: Mapping[str, str]
    advantage: float
    parts: Sequence[RewardPart]
    numbers: Mapping[str, float]
    rank: int | None
    """From 1, in its group. Equal rewards share one."""
    group_size: int
    has_no_spread: bool
    cut_off: float
    cut_share: float
    """Of the answers of its step, by the trainer's own curve."""

    @property
    def turns(self) -> list[Turn]:
        return [*self.prompt, *self.answer]


@dataclass(frozen=True, eq=False)
class TextEpisodes:
    """Positions count these alone. In the run's table, they are the rows from `first_row` on."""

    blocks: Sequence[ListedBlock]
    written_steps: Floats
    steps: Floats
    """On the run's curves."""
    rewards: Floats
    numbers: Mapping[str, Floats]
    weights: Mapping[str, float | None]
    """Of those of `numbers` that are a reward function's."""
    groups: Ints
    prompts: Ints
    """Both are numbered as they first appear."""
    evaluation: NDArray[np.bool_]
    cut_off: Floats
    cut_share: Floats
    resumes: Floats
    """The number of the one that superseded each, or NaN."""
    first_row: int = 0

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def no_spread(self) -> NDArray[np.bool_]:
        """Whether a group of two or more has one reward throughout, so that it teaches nothing."""
        count = len(self)
        low, high = np.full(count, np.inf), np.full(count, -np.inf)
        np.fmin.at(low, self.groups, self.merits)
        np.fmax.at(high, self.groups, self.merits)
        known = np.bincount(self.groups, ~np.isnan(self.merits), count)
        return np.asarray((low == high) & (known > 1))[self.groups]

    @cached_property
    def current(self) -> NDArray[np.bool_]:
        return np.isnan(self.resumes)

    def timeline(self, evaluation: bool) -> EpisodeTimeline:
        return self._timelines[evaluation]

    def episode(self, at: int) -> TextEpisode:
        (listed, unit, block), within = self._block_of(at)
        step, reward = float(self.written_steps[at]), float(self.rewards[at])
        assert listed.samples_file
        return TextEpisode(
            listed.samples_file,
            int(block.offsets[within]),
            listed.tag,
            None if math.isnan(step) else int(step),
            unit,
            None if math.isnan(reward) else reward,
            bool(self.evaluation[at]),
            not self.current[at],
        )

    def position_of(self, file: str, offset: int) -> int | None:
        for number in self._blocks_by_file.get(file, ()):
            if len(found := np.flatnonzero(self.blocks[number].block.offsets == offset)):
                return int(self._starts[number] + found[0])
        return None

    def preview(self, at: int) -> tuple[str, str]:
        """How its prompt and its answer begin and end."""
        listed, within = self._block_of(at)
        return listed.block.previews[within]

    def turns(self, at: int) -> list[Turn]:
        listed, within = self._block_of(at)
        prompt, answer, _ = listed.block.content(within)
        return prompt + answer

    def conversation(self, at: int) -> Conversation:
        """For a worker."""
        listed, within = self._block_of(at)
        numbers = {name: float(column[at]) for name, column in self.numbers.items() if not np.isnan(column[at])}
        advantage = numbers.pop("advantage", math.nan)
        parts = [
            RewardPart(name, numbers.pop(name), weight) for name, weight in self.weights.items() if name in numbers
        ]
        merits = self.merits[self.groups == self.groups[at]]
        return Conversation(
            self.episode(at),
            *listed.block.content(within),
            advantage,
            parts,
            numbers,
            None if np.isnan(self.merits[at]) else 1 + int((merits > self.merits[at]).sum()),
            len(merits),
            bool(self.no_spread[at]),
            float(self.cut_off[at]),
            float(self.cut_share[at]),
        )

    def group_of(self, at: int) -> Ints:
        """The best first."""
        return self.ranked(np.flatnonzero(self.groups == self.groups[at]))

    def ranked(self, positions: Ints) -> Ints:
        return positions[np.argsort(-self.merits[positions], kind="stable")]

    def median_of(self, positions: Ints) -> int:
        known = positions[~np.isnan(self.merits[positions])]
        return int(self.ranked(known)[len(known) // 2] if len(known) else positions[0])

    def across_training(self, at: int) -> Ints:
        """For each step that has the same prompt, its median answer. `at` stands for its own step."""
        is_shown = self.current | (np.arange(len(self)) == at)
        same = np.flatnonzero((self.prompts == self.prompts[at]) & ~np.isnan(self.steps) & is_shown)
        same = same[np.argsort(self.steps[same], kind="stable")]
        by_step = np.split(same, np.flatnonzero(np.diff(self.steps[same])) + 1) if len(same) else [np.array([at])]
        return np.array([at if at in each else self.median_of(each) for each in by_step], np.int64)

    def search(self, pattern: str, within: Searched, progress: Progress) -> NDArray[np.bool_]:
        """For a worker. Whether each matches. An invalid pattern raises `InputError`."""
        return np.concatenate([each.block.search(pattern, within) for each in progress.over(self.blocks)])

    def mean_by_step(self, values: Floats | NDArray[np.bool_]) -> tuple[Ints, Floats]:
        """Over the training episodes, or over the evaluations where there are no others."""
        timeline = self.timeline(False) or self.timeline(True)
        taken = values[timeline.rows].astype(float)
        steps, codes = np.unique(timeline.steps[~np.isnan(taken)], return_inverse=True)
        return steps.astype(np.int64), np.bincount(codes, taken[~np.isnan(taken)]) / np.bincount(codes)

    @cached_property
    def merits(self) -> Floats:
        """Within a group, advantages rank as rewards do."""
        return self.numbers.get("advantage", self.rewards) if np.isnan(self.rewards).all() else self.rewards

    @cached_property
    def _timelines(self) -> list[EpisodeTimeline]:
        kinds = (self.current & (self.evaluation == kind) for kind in (False, True))
        return [EpisodeTimeline.of(np.flatnonzero(kind), self.steps) for kind in kinds]

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(len(each.block) for each in self.blocks)])

    @cached_property
    def _blocks_by_file(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, each in enumerate(self.blocks):
            numbers.setdefault(str(each.listed.samples_file), []).append(number)
        return numbers

    def _block_of(self, at: int) -> tuple[ListedBlock, int]:
        number = int(self._starts.searchsorted(at, "right")) - 1
        return self.blocks[number], at - int(self._starts[number])

"""Scoring a few expressions on every pixel, tile by tile and a block of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base.progress import Progress
from ..datasets.store import NO_DATA, TARGET, Dataset
from ..datasets.tiles import TileSplit
from ..expressions.tree import Expression, Tokens, evaluate_on, tokens_of, tree_of
from . import indexrl
from .auc import Tally
from .scorer import AUC

BLOCK_PIXELS = 2**16


@dataclass(frozen=True)
class Scored:
    tokens: Tokens
    score: float
    """By the search's measure, on the searched tiles."""
    auc: float | None = None
    """None while the score is an estimate from the sample."""
    auc_set_aside: float | None = None
    """Under the sign that the searched tiles chose."""

    @property
    def tree(self) -> Expression:
        return tree_of(self.tokens)

    @property
    def rank(self) -> tuple[float, int, Tokens]:
        """The best sorts first, and the shorter wins a tie."""
        return -round(self.score, 9), len(self.tokens), self.tokens


@dataclass
class FullScore:
    tokens: Tokens
    measure: str = AUC
    searched: Tally = field(default_factory=Tally)
    set_aside: Tally = field(default_factory=Tally)
    rewards: list[float] = field(default_factory=list)
    """IndexRL's, for each searched tile."""
    counts: Any = 0
    """What the next of these will come from."""

    def result(self) -> Scored:
        signed, aside = self.searched.auc(), self.set_aside.auc()
        assert signed is not None
        auc = max(signed, 1 - signed)
        if aside is not None and signed < 0.5:
            aside = 1 - aside
        if self.measure == AUC:
            return Scored(self.tokens, auc, auc, aside)
        reward = indexrl.FAILED if indexrl.refuses(self.measure, tree_of(self.tokens)) else float(np.mean(self.rewards))
        return Scored(self.tokens, reward, auc, aside)


class DatasetPass:
    """One pass over a dataset. A search makes it bit by bit, between its iterations."""

    def __init__(self, dataset: Dataset, split: TileSplit, assessments: Sequence[FullScore]) -> None:
        self._dataset, self._set_aside = dataset, set(split.set_aside)
        self.assessments = assessments
        self.tile = self._row = 0

    @property
    def done(self) -> bool:
        return self.tile == len(self._dataset.tiles)

    def advance(self) -> int:
        """Takes in the next block, and gives the number of values that it worked out."""
        image, mask = self._dataset.read(self.tile)
        rows = slice(self._row, self._row + max(BLOCK_PIXELS // mask.shape[1], 1))
        is_searched, ends_tile = self.tile not in self._set_aside, rows.stop >= len(mask)
        block, has_data, is_target = image[:, rows], mask[rows] != NO_DATA, mask[rows] == TARGET
        for each in self.assessments:
            tree = tree_of(each.tokens)
            (each.searched if is_searched else each.set_aside).add(
                evaluate_on(tree, block)[has_data], is_target[has_data]
            )
            if is_searched and each.measure != AUC:
                values = evaluate_on(tree, block, indexrl.OFFSET)[None]
                each.counts = each.counts + indexrl.threshold_counts(each.measure, values, is_target)
                if ends_tile:
                    each.rewards.append(indexrl.rewards_from(each.counts).item())
                    each.counts = 0
        self.tile, self._row = (self.tile + 1, 0) if ends_tile else (self.tile, rows.stop)
        return int(is_target.size * len(self.assessments))

    def state(self) -> dict[str, Any]:
        tallies = [{"searched": vars(each.searched), "set_aside": vars(each.set_aside)} for each in self.assessments]
        assessments = [vars(each) | tally for each, tally in zip(self.assessments, tallies, strict=True)]
        return {"tile": self.tile, "row": self._row, "assessments": assessments}

    def restore(self, state: dict[str, Any]) -> None:
        self.tile, self._row = state["tile"], state["row"]
        self.assessments = [
            FullScore(
                **each
                | {"tokens": tuple(each["tokens"])}
                | {side: Tally(**each[side]) for side in ("searched", "set_aside")}
            )
            for each in state["assessments"]
        ]


def assess(
    dataset: Dataset, split: TileSplit, tree: Expression, measure: str = AUC, progress: Progress | None = None
) -> FullScore:
    survey = DatasetPass(dataset, split, [FullScore(tokens_of(tree), measure)])
    while not survey.done:
        if progress:
            progress.report(survey.tile, len(dataset.tiles))
        survey.advance()
    return survey.assessments[0]

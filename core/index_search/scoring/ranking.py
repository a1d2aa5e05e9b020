"""The best expressions and the baselines: nominated by their score on the sample, ranked by their score in full."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from ...base.progress import Progress
from ...formats.rollscope.documents import to_record
from ..datasets.store import Dataset
from ..datasets.tiles import TileSplit
from ..expressions.tree import Expression, Tokens, normalised_difference, tokens_of
from .full_pass import DatasetPass, FullScore, Scored
from .scorer import Scorer

LISTED = 5
CANDIDATES = 16
BASELINE_CANDIDATES = 4
AT_ONCE = 8
VALUES_PER_ITERATION = 500_000
LEAST_BLOCK_COST = 10_000
"""Opening a tile takes as long as working out this many values."""

BAND, DIFFERENCE = "band", "normalised_difference"
BASELINE_TITLES = {BAND: "Best band", DIFFERENCE: "Best ND"}


class Ranking:
    """Each iteration does a fixed amount of rescoring, so its length does not grow with the dataset."""

    def __init__(
        self,
        dataset: Dataset,
        split: TileSplit,
        scorer: Scorer,
        auc_scorer: Scorer,
        max_length: int,
        progress: Progress,
    ) -> None:
        self._progress = progress
        self._dataset, self._split, self._scorer, self._max_length = dataset, split, scorer, max_length
        bands = range(dataset.bands)
        differences = [normalised_difference(b, a) for a, b in combinations(bands, 2)]
        self._baseline_candidates = {
            BAND: _best_on_sample(list(bands), auc_scorer, progress),
            DIFFERENCE: _best_on_sample(differences, auc_scorer, progress),
        }
        self._candidates: list[Scored] = []
        self._rescored: dict[Tokens, Scored] = {}
        self._best: list[Scored] = []
        self._survey: DatasetPass | None = None

    @property
    def best(self) -> list[Scored]:
        """Estimates stand in until the first have been rescored."""
        return self._best or self._candidates[:LISTED]

    @property
    def baselines(self) -> dict[str, Scored]:
        """By AUC, whatever the search's measure. A dataset of one band has no normalised difference."""
        chosen = {}
        for kind, shortlist in self._baseline_candidates.items():
            rescored = [self._rescored[each.tokens] for each in shortlist if each.tokens in self._rescored]
            if shortlist:
                chosen[kind] = max(rescored, key=lambda each: each.auc or 0, default=shortlist[0])
        return chosen

    def advance(self, candidates: Sequence[Scored]) -> None:
        """The candidates are distinct, with the best first."""
        self._candidates = list(candidates[:CANDIDATES])
        budget = VALUES_PER_ITERATION
        while budget > 0 and (survey := self._survey or self._next_survey()):
            self._progress.check()
            budget -= max(survey.advance(), LEAST_BLOCK_COST)
            self._survey = None if survey.done else survey
            if survey.done:
                results = [each.result() for each in survey.assessments]
                self._rescored |= {each.tokens: each for each in results}
                self._admit(each for each in results if len(each.tokens) <= self._max_length)

    def state(self) -> dict[str, Any]:
        return {
            "rescored": list(map(vars, self._rescored.values())),
            "best": list(map(vars, self._best)),
            "survey": self._survey and self._survey.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._rescored = {each.tokens: each for each in to_record(state["rescored"], list[Scored])}
        self._best = to_record(state["best"], list[Scored])
        if state["survey"]:
            self._survey = DatasetPass(self._dataset, self._split, [])
            self._survey.restore(state["survey"])

    def _next_survey(self) -> DatasetPass | None:
        baselines = [each for shortlist in self._baseline_candidates.values() for each in shortlist]
        queue = dict.fromkeys(each.tokens for each in [*self._candidates[:LISTED], *baselines, *self._candidates])
        waiting = [FullScore(tokens, self._scorer.measure) for tokens in queue if tokens not in self._rescored]
        return DatasetPass(self._dataset, self._split, waiting[:AT_ONCE]) if waiting else None

    def _admit(self, rescored: Iterable[Scored]) -> None:
        """Of equivalent forms, the shortest stays."""
        entries = sorted({*self._best, *rescored}, key=lambda each: (len(each.tokens), each.rank), reverse=True)
        distinct = dict(zip(self._scorer.keys([each.tree for each in entries]), entries, strict=True))
        self._best = sorted(distinct.values(), key=lambda each: each.rank)[:LISTED]


def _best_on_sample(trees: list[Expression], scorer: Scorer, progress: Progress) -> list[Scored]:
    scores = scorer.scores(trees, progress.check)
    return [
        Scored(tokens_of(trees[row]), float(scores[row]))
        for row in (-scores).argsort(kind="stable")[:BASELINE_CANDIDATES]
    ]

"""Scoring batches of expressions on a sample of pixels, each distinct one once."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..datasets.store import Dataset
from ..datasets.tiles import draw_pixels, draw_rows
from ..expressions.tree import Expression, evaluate_all
from . import indexrl
from .auc import sign_free_aucs

AUC = "auc"
MEASURES = (AUC, *indexrl.REWARDS)
PROBES = 32
MOST_REMEMBERED = 1_000_000
VALUES_AT_ONCE = 2**16
"""Few enough to stay in the processor's cache."""


class Scorer:
    def __init__(self, dataset: Dataset, tiles: Sequence[int], measure: str, pixels: int) -> None:
        self.measure = measure
        self.floor = 0.5 if measure == AUC else 0.0
        """What an expression scores that tells nothing."""
        bands, self._is_target = (draw_pixels if measure == AUC else draw_rows)(dataset, tiles, pixels)
        with np.errstate(over="ignore"):
            self._bands = bands.astype(np.float32) + np.float32(0 if measure == AUC else indexrl.OFFSET)
        generator = np.random.default_rng(0)
        signs = generator.choice([-1, 1], (len(bands), PROBES))
        signs[~(bands < 0).reshape(len(bands), -1).any(axis=1)] = 1
        self._probes = generator.lognormal(size=signs.shape) * signs
        self._mixers = generator.integers(2**63, size=PROBES) | 1
        self.scored = 0
        self._known: dict[int, float] = {}

    def scores(self, trees: Sequence[Expression], heartbeat: Callable[[], None] = lambda: None) -> NDArray[np.float64]:
        batch = max(VALUES_AT_ONCE // self._is_target.size, 1)
        scores = np.empty(len(trees))
        for start in range(0, len(trees), batch):
            heartbeat()
            scores[start : start + batch] = self._score_batch(trees[start : start + batch])
        return scores

    def score_once(
        self, trees: Sequence[Expression], heartbeat: Callable[[], None] = lambda: None
    ) -> tuple[list[int], NDArray[np.float64], NDArray[np.bool_]]:
        """Each one's key, its score, and whether it is the first of its kind."""
        keys, known = self.keys(trees), self._known
        new = {key: row for row, key in enumerate(keys) if key not in known}
        known.update(zip(new, self.scores([trees[row] for row in new.values()], heartbeat).tolist(), strict=True))
        self.scored += len(new)
        scores, is_new = np.array([known[key] for key in keys]), np.zeros(len(keys), bool)
        is_new[list(new.values())] = True
        if len(known) > MOST_REMEMBERED:
            self._known = dict(islice(known.items(), MOST_REMEMBERED // 2, None))
        return keys, scores, is_new

    def keys(self, trees: Sequence[Expression]) -> list[int]:
        """Equal for equivalent expressions, as told by their values on made-up pixels.

        To AUC, all that put pixels in the same or the opposite order are alike, such as a / b and (b - a) / (a + b).
        """
        with np.errstate(over="ignore"):
            values = evaluate_all(trees, self._probes).astype(np.float32)  # rounding errors fall away
        blank = ~np.isfinite(values)
        values[blank] = 0
        if self.measure != AUC:
            return cast(list[int], (((values + 0).view(np.int32) - blank) @ self._mixers).tolist())
        rising, falling = (np.where(blank, np.inf, signed).argsort(kind="stable") for signed in (values, -values))
        return cast(list[int], (np.minimum(rising @ self._mixers, falling @ self._mixers) + blank.sum(axis=1)).tolist())

    def state(self) -> dict[str, Any]:
        keys, scores = np.fromiter(self._known, np.int64), np.fromiter(self._known.values(), np.float64)
        return {"scored": self.scored, "keys": keys, "scores": scores}

    def restore(self, state: dict[str, Any]) -> None:
        self.scored = state["scored"]
        self._known = dict(zip(state["keys"].tolist(), state["scores"].tolist(), strict=True))

    def _score_batch(self, trees: Sequence[Expression]) -> NDArray[np.float64]:
        values = evaluate_all(trees, self._bands)
        if self.measure == AUC:
            return sign_free_aucs(values, self._is_target)
        rewards = indexrl.rewards_from(indexrl.threshold_counts(self.measure, values, self._is_target))
        rewards[[indexrl.refuses(self.measure, tree) for tree in trees]] = indexrl.FAILED
        return rewards

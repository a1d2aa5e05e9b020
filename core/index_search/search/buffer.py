"""The best expressions so far, from which the policy learns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...formats.rollscope.documents import to_record
from ..expressions.tree import Expression, tokens_of
from ..scoring.full_pass import Scored


class Buffer:
    """Holds equivalent expressions once, in the shortest form that has come up."""

    def __init__(self) -> None:
        self._by_key: dict[int, Scored] = {}
        self._lowest = -np.inf

    @property
    def entries(self) -> list[Scored]:
        """Best first, as of the last `trim`."""
        return list(self._by_key.values())

    def offer(self, trees: Sequence[Expression], keys: Sequence[int], scores: NDArray[np.float64]) -> None:
        for row in np.flatnonzero(scores >= self._lowest).tolist():
            tokens, held = tokens_of(trees[row]), self._by_key.get(keys[row])
            if held is None or len(tokens) < len(held.tokens):
                self._by_key[keys[row]] = Scored(tokens, float(scores[row]))

    def trim(self, size: int) -> None:
        kept = sorted(self._by_key.items(), key=lambda item: item[1].rank)[:size]
        self._by_key = dict(kept)
        self._lowest = kept[-1][1].score if len(kept) == size else -np.inf

    def state(self) -> dict[str, Any]:
        return {"keys": list(self._by_key), "entries": list(map(vars, self.entries)), "lowest": self._lowest}

    def restore(self, state: dict[str, Any]) -> None:
        self._by_key = dict(zip(state["keys"], to_record(state["entries"], list[Scored]), strict=True))
        self._lowest = state["lowest"]

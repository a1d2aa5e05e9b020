"""The search tree over the beginnings of expressions, held in arrays so that a batch descends it at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..expressions.tree import END

ROOT_NODE, OUTSIDE = 1, 0
MOST_NODES = 4096
EXPAND_AT = 8
"""Visits after which a branch gets a node, and so branches, of its own."""
VALUE_WEIGHT = 1.5

Branch = tuple[int, int, int, float]
"""The place of its parent among the branches (-1 at the root), its token, its visits and its mean value."""


class SearchTree:
    """Arrays are by node and token. The node OUTSIDE stands for all that lies beyond the tree, and stays empty."""

    def __init__(self, tokens: int, exploration: float) -> None:
        self._exploration = exploration
        self.children = np.zeros((MOST_NODES, tokens), np.int32)
        self._visits = np.zeros((MOST_NODES, tokens), np.int64)
        self._totals = np.zeros((MOST_NODES, tokens))
        self._size = ROOT_NODE + 1
        self.preferences = np.ones((MOST_NODES, tokens), np.float32)
        """Factors on the policy's odds: they grow with a branch's mean value and with how little it has been tried.

        Simulations draw by these odds rather than take the highest, or all those of a batch would go the same way.
        """

    def back_up(self, nodes: NDArray[Any], tokens: NDArray[Any], values: NDArray[np.float64]) -> None:
        """`nodes` and `tokens` are by simulation and position."""
        if self._size > MOST_NODES * 3 // 4:
            nodes = self._prune()[nodes]
        inside = nodes != OUTSIDE
        edges = nodes[inside] * self.children.shape[1] + tokens[inside]
        np.add.at(self._visits.reshape(-1), edges, 1)
        np.add.at(self._totals.reshape(-1), edges, np.broadcast_to(values[:, None], nodes.shape)[inside])
        edges = np.unique(edges[tokens[inside] != END])
        expandable = edges[(self._visits.flat[edges] >= EXPAND_AT) & (self.children.flat[edges] == OUTSIDE)]
        expandable = expandable[: MOST_NODES - self._size]
        self.children.flat[expandable] = self._size + np.arange(len(expandable))
        self._size += len(expandable)
        self._weigh(np.unique(nodes[inside]))

    def outline(self, count: int) -> list[Branch]:
        """The most visited branches and all at the root. Parents come before their children."""
        visits = self._visits[: self._size]
        least = max(np.partition(visits, -count, axis=None)[-count] if visits.size > count else 0, 0)
        shown = visits > least
        shown[ROOT_NODE] = visits[ROOT_NODE] > 0
        places, branches = {ROOT_NODE: -1}, list[Branch]()
        for node, token in np.argwhere(shown).tolist():
            places[int(self.children[node, token])] = len(branches)
            mean = self._totals[node, token] / visits[node, token]
            branches.append((places[node], token, int(visits[node, token]), round(float(mean), 3)))
        return branches

    def state(self) -> dict[str, Any]:
        return {name: array[: self._size] for name, array in self._arrays().items()}

    def restore(self, state: dict[str, Any]) -> None:
        self._size = len(state["children"])
        for name, array in self._arrays().items():
            array[: self._size] = state[name]
        self._weigh(np.arange(self._size))

    def _weigh(self, nodes: NDArray[Any]) -> None:
        visits, totals = self._visits[nodes], self._totals[nodes]
        all_visits = visits.sum(axis=1, keepdims=True)
        usual = totals.sum(axis=1, keepdims=True) / np.maximum(all_visits, 1)
        means = (totals + usual) / (visits + 1)
        relative_value = (means - means.max(axis=1, keepdims=True)) / (np.ptp(means, axis=1, keepdims=True) + 1e-6)
        doubt = np.sqrt(np.log1p(all_visits) / (visits + 1))
        self.preferences[nodes] = np.exp(VALUE_WEIGHT * relative_value + self._exploration * np.minimum(doubt, 1))

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {"children": self.children, "visits": self._visits, "totals": self._totals}

    def _prune(self) -> NDArray[np.intp]:
        """Keeps the busier half of the nodes, which holds their parents too, and gives each old node's new number."""
        busy = self._visits[: self._size].sum(axis=1)
        kept = np.concatenate([[OUTSIDE], np.flatnonzero(busy > np.median(busy))])
        numbers = np.full(self._size, OUTSIDE)
        numbers[kept] = np.arange(len(kept))
        for array in self._arrays().values():
            array[: len(kept)], array[len(kept) :] = array[kept], 0
        self._size = len(kept)
        self.children[: self._size] = numbers[self.children[: self._size]]
        self._weigh(np.arange(MOST_NODES))
        return numbers

"""Monte Carlo tree search over expressions, guided by a policy that learns from the best ones found."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...base.progress import Progress
from ...models.seeding import DrawingFrom
from ...training.algorithms.optimiser import Adam
from ..config import TREE, SearchConfig
from ..datasets.store import Dataset
from ..datasets.tiles import split_tiles
from ..expressions.grammar import START, Grammar
from ..expressions.tree import DIVIDE, END, Expression, tree_of
from ..scoring.ranking import Ranking
from ..scoring.scorer import AUC, Scorer
from .buffer import Buffer
from .policy import TokenPolicy
from .tree import OUTSIDE, ROOT_NODE, SearchTree

WAVE = 1024
"""Simulations that descend the tree together."""
TRAINING_BATCH = 64
WANTED_NEW_SHARE = 0.85
LEAST_GAIN = 1e-4


@dataclass
class _Attempt:
    """The search since it last began afresh."""

    age: int = 0
    best: float = -2.0
    stale: int = 0
    """Iterations since the best last rose."""
    chance: float = 0.5
    """How often a token is drawn without the policy, on average. It rises when the policy repeats itself."""

    def note(self, best: float) -> None:
        self.age += 1
        self.best, self.stale = (best, 0) if best > self.best + LEAST_GAIN else (self.best, self.stale + 1)


class Search:
    def __init__(self, dataset: Dataset, config: SearchConfig, heartbeat: Callable[[], None] = lambda: None) -> None:
        self.config, self._heartbeat = config, heartbeat
        self._progress = Progress()
        """For the parts of an iteration that a heartbeat must not cut short. It is never cancelled."""
        self.split = split_tiles(dataset, config.set_aside_every)
        self.scorer = Scorer(dataset, self.split.searched, config.measure, config.pixels)
        by_auc = self.scorer if config.measure == AUC else Scorer(dataset, self.split.searched, AUC, config.pixels)
        self.ranking = Ranking(dataset, self.split, self.scorer, by_auc, config.max_length, self._progress)
        self._bands = dataset.bands
        self._grammar = Grammar(dataset.bands, config.max_length)
        self._generator = np.random.default_rng(config.seed)
        self.iteration = 0
        self._simulated = 0
        """Of the iteration in hand."""
        self._begin_afresh()

    def iterate(self) -> float | None:
        """Gives the policy's loss, where there is a policy. If the heartbeat raises, the next call goes on."""
        config = self.config
        if not self.iteration:
            self._try_the_obvious()
        elif config.method == TREE and 0 < config.patience <= self._attempt.stale:
            self._begin_afresh()
        while self._simulated < config.simulations:
            self._simulate(min(WAVE, config.simulations - self._simulated))
        # The rest is short, and is never cut.
        size = max(round(config.buffer_size * config.buffer_shrink**self._attempt.age), config.least_buffer_size)
        self.buffer.trim(min(size, config.buffer_size))
        self._attempt.note(self.buffer.entries[0].score)
        self.ranking.advance(self.buffer.entries)
        self.iteration, self._simulated = self.iteration + 1, 0
        return self._train() if config.method == TREE else None

    def state(self) -> dict[str, Any]:
        """All but the policy's weights."""
        own = {
            "iteration": self.iteration,
            "simulated": self._simulated,
            "attempt": vars(self._attempt),
            "generator": self._generator.bit_generator.state,
        }
        return own | {name: part.state() for name, part in self._parts().items()}

    def restore(self, state: dict[str, Any], *, keep_seed: bool = False) -> None:
        self.iteration, self._attempt = state["iteration"], _Attempt(**state["attempt"])
        self._simulated = state.get("simulated", 0)
        if not keep_seed:
            self._generator.bit_generator.state = state["generator"]
        for name, part in self._parts().items():
            part.restore(state[name])

    def _begin_afresh(self) -> None:
        """A policy settles on one family of expressions, which need not be the best. The ranking outlasts it."""
        config = self.config
        self.tree, self.buffer, self._attempt = SearchTree(self._grammar.size, config.exploration), Buffer(), _Attempt()
        with DrawingFrom(torch.Generator().manual_seed(int(self._generator.integers(2**63)))):
            self.policy = TokenPolicy(self._grammar.size, config.max_length, config.hidden)
        self._optimiser = Adam(self.policy.parameters(), max_grad_norm=1.0)

    def _parts(self) -> dict[str, Any]:
        found = {"scorer": self.scorer, "ranking": self.ranking, "buffer": self.buffer}
        return found | {"tree": self.tree, "optimiser": self._optimiser}

    def _try_the_obvious(self) -> None:
        """Bands and their ratios, which order pixels as normalised differences do: the list starts at the baselines."""
        pairs = combinations(range(self._bands), 2) if self.config.max_length >= 3 else ()
        trees: list[Expression] = [*range(self._bands), *((DIVIDE, b, a) for a, b in pairs)]
        for start in range(0, len(trees), WAVE):
            self._score(trees[start : start + WAVE])

    def _simulate(self, count: int) -> None:
        before = self._generator.bit_generator.state
        try:
            nodes, tokens = self._propose(count)
            scores, is_new = self._score(list(map(tree_of, tokens.tolist())))
        except BaseException:
            self._generator.bit_generator.state = before  # nothing else has changed yet
            raise
        self._simulated += count
        if self.config.method == TREE:
            # A repeat earns nothing, which turns the search away from branches that it has used up.
            self.tree.back_up(nodes, tokens, np.where(is_new, scores, self.scorer.floor))
            self._attempt.chance = float(
                np.clip(self._attempt.chance * np.exp(2 * (WANTED_NEW_SHARE - is_new.mean())), 0.02, 1)
            )

    def _score(self, trees: list[Expression]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        keys, scores, is_new = self.scorer.score_once(trees, self._heartbeat)
        self.buffer.offer(trees, keys, scores)
        return scores, is_new

    def _propose(self, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The nodes passed and the tokens taken, by simulation and position. Past the tree, the policy is alone."""
        grammar = self._grammar
        nodes, tokens = (np.full((count, grammar.max_length + 1), fill) for fill in (OUTSIDE, END))
        node, state = np.full(count, ROOT_NODE), np.full(count, START)
        chance = self._attempt.chance * self._generator.exponential(size=count)
        total = None
        for position in range(grammar.max_length):
            self._heartbeat()
            odds = grammar.legal[position].take(state, axis=0).astype(np.float32)
            if self.config.method == TREE:
                learnt, total = self.policy.odds(tokens[:, :position], total)
                learnt[self._generator.random(count) < chance] = 1
                odds *= learnt
                odds *= self.tree.preferences.take(node, axis=0)
            token = self._draw(odds)
            nodes[:, position], tokens[:, position] = node, token
            node, state = self.tree.children[node, token], grammar.following[state, token]
        nodes[:, -1] = node
        return nodes, tokens

    def _draw(self, odds: NDArray[np.float32]) -> NDArray[np.intp]:
        reached = torch.from_numpy(odds).cumsum(1)  # several times quicker than numpy's on short rows
        marks = (1 - self._generator.random((len(odds), 1), np.float32)) * reached.numpy()[:, -1:]
        return torch.searchsorted(reached, torch.from_numpy(marks)).numpy()[:, 0]

    def _train(self) -> float:
        entries, losses = self.buffer.entries, []
        for _ in range(self.config.updates):
            self._progress.check()
            # Squaring draws the better ones more often.
            picks = (self._generator.random(TRAINING_BATCH) ** 2 * len(entries)).astype(int)
            loss = self.policy.loss([entries[pick].tokens for pick in picks])
            self._optimiser.minimise(loss, self.config.lr)
            losses.append(loss.item())
        return float(np.mean(losses))

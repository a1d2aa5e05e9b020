"""The search's task as a gymnasium environment, for other agents to try."""

import os
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from .config import SearchConfig
from .datasets.store import import_dataset
from .datasets.tiles import split_tiles
from .expressions.grammar import START, Grammar
from .expressions.notation import as_text
from .expressions.tree import END, tree_of
from .scoring.scorer import Scorer

Observation = NDArray[np.int64]


class ExpressionEnv(gymnasium.Env[Observation, Any]):
    """The task of the index search as a Gymnasium environment, to try your own agent on.

    An episode spells one band expression, a token a step, and "=" ends it with its score on a sample of pixels as the
    reward. The observation holds the tokens so far, filled up with "=". An illegal token ends the episode with -1.

    :param dataset: A ZIP or a folder of `images/*.npy` and `masks/*.npy`.
    :param settings: Those of an index search. `max_length`, `measure`, `pixels` and `set_aside_every` shape the task.
    """

    def __init__(self, dataset: str | os.PathLike[str], **settings: object) -> None:
        config, stored = SearchConfig.of(settings), import_dataset(Path(dataset))
        self._grammar = Grammar(stored.bands, config.max_length)
        self._scorer = Scorer(
            stored, split_tiles(stored, config.set_aside_every).searched, config.measure, config.pixels
        )
        self.action_space = gymnasium.spaces.Discrete(self._grammar.size)
        """Discrete, with an action for each token."""
        self.observation_space = gymnasium.spaces.MultiDiscrete([self._grammar.size] * config.max_length)
        """MultiDiscrete, with a place for each of the `max_length` tokens."""
        self._tokens: list[int] = []
        self._state = START

    def action_masks(self) -> NDArray[np.bool_]:
        """Which tokens are legal. Every info has it too, as "action_mask"."""
        return cast(NDArray[np.bool_], self._grammar.legal[len(self._tokens), self._state].copy())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._tokens, self._state = [], START
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not 0 <= (token := int(action)) < self._grammar.size:
            raise InputError(f"the action must be a token from 0 to {self._grammar.size - 1}, not {action!r}")
        if not self.action_masks()[token]:
            return self._observation(), -1.0, True, False, self._info()
        self._state = self._grammar.following[self._state, token]
        if token != END:
            self._tokens.append(token)
            return self._observation(), 0.0, False, False, self._info()
        tree = tree_of(self._tokens)
        score = float(self._scorer.scores([tree])[0])
        return self._observation(), score, True, False, self._info() | {"expression": as_text(tree)}

    def _observation(self) -> Observation:
        return np.array(self._tokens + [END] * (self._grammar.max_length - len(self._tokens)), np.int64)

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks().astype(np.int8)}

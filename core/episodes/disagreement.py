"""Where two policies, or two episodes, choose differently."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..runs import Floats
from ..runs.agents import STATUS, AgentStatus
from ..runs.signals import EpisodeSignals
from .agents import actions_taken
from .highlights import Highlight, HighlightKind

DIVERGENCE_SHARE = 0.05
"""Continuous actions never match exactly. They part once they differ by this share of the range that they use."""

MOST_DISAGREEMENTS = 5
SLIGHT = 0.01

Actions = Mapping[str, NDArray[Any]]


def first_divergence(first: EpisodeSignals, second: EpisodeSignals) -> int | None:
    """The first step at which their actions differ, among the steps that both have."""
    if not are_comparable(first, second):
        return None
    distances = _distances(actions_taken(first), actions_taken(second))
    # An action that the user forced counts however slight the change.
    forced = [signals.details.get("forced_at") for signals in (first, second)]
    limits = [0 if step in forced else DIVERGENCE_SHARE for step in range(len(distances))]
    return next(iter(np.flatnonzero(distances > limits).tolist()), None)


def are_comparable(first: EpisodeSignals, second: EpisodeSignals) -> bool:
    """Whether they have the same kind of actions, and start from the same seed and observation."""
    return (
        first.seed is not None
        and first.seed == second.seed
        and _shapes(first.actions) == _shapes(second.actions)
        and _shapes(first.observations) == _shapes(second.observations)
        and all(np.array_equal(array[0], second.observations[key][0]) for key, array in first.observations.items())
    )


def disagreement(played: EpisodeSignals, predicted: EpisodeSignals) -> Floats:
    """For each step, from 0 to 1: how much of the probability lies elsewhere, or else how far apart the actions are.

    Of a team, that of the agent on which they differ most.
    """
    own, other = played.action_probabilities, predicted.action_probabilities
    if own is not None and other is not None and own.shape == other.shape:
        return cast(Floats, np.abs(own - other).sum(axis=1) / 2)
    own, other = played.agent_probabilities, predicted.agent_probabilities
    if own is not None and other is not None and np.isfinite(own).any(axis=2).all():
        acted = played.observations[STATUS][:-1] == AgentStatus.ACTING
        return cast(Floats, (np.nansum(np.abs(own - other), axis=2) * acted).max(axis=1) / 2)
    return _distances(actions_taken(played), actions_taken(predicted))


def greatest_disagreements(amounts: Floats) -> list[Highlight]:
    """Peaks, since the steps around one tell the same story."""
    left, reach = np.nan_to_num(amounts), max(len(amounts) // 25, 1)
    found: list[Highlight] = []
    while len(found) < MOST_DISAGREEMENTS and left.max(initial=0) > SLIGHT:
        step = int(left.argmax())
        found.append(Highlight(step, HighlightKind.DISAGREEMENT, f"The checkpoints disagree by {left[step]:.0%}"))
        left[max(step - reach, 0) : step + reach + 1] = 0
    return found


def _shapes(arrays: Actions) -> dict[str, tuple[int, ...]]:
    return {key: array.shape[1:] for key, array in arrays.items()}


def _distances(first: Actions, second: Actions) -> Floats:
    """For each step, the largest difference of any part: 1 for another choice, or a share of the range in use."""
    steps = min((len(array) for array in (*first.values(), *second.values())), default=0)
    largest = np.zeros(steps)
    for key in first if steps else ():
        one, other = (np.asarray(actions[key], float).reshape(len(actions[key]), -1) for actions in (first, second))
        gaps = np.abs(one[:steps] - other[:steps])
        if first[key].dtype.kind == "f":
            spread = np.ptp(np.nan_to_num(np.concatenate([one, other])), axis=0)
            gaps = np.nan_to_num(gaps / np.where(spread > 0, spread, 1), nan=1)
        largest = np.maximum(largest, np.minimum(gaps, 1).max(axis=1))
    return largest

"""The moments of an episode that matter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import cast

import numpy as np

from ..base.numbers import number_text
from ..runs import Floats, Ints
from ..runs.agents import is_agents_return, split_agent_key
from ..runs.signals import EpisodeSignals

DEFAULT_GAMMA = 0.99
ROUTINE_SHARE = 0.5
"""What happens at more of the steps than this is no event."""


class HighlightKind(Enum):
    """Where marks overlap, the later is drawn on top."""

    COUNTER = auto()
    TURN = auto()
    PENALTY = auto()
    REWARD = auto()
    VALUE_DROP = auto()
    TD_ERROR = auto()
    DISAGREEMENT = auto()
    DIVERGENCE = auto()
    BOOKMARK = auto()


@dataclass(frozen=True)
class Highlight:
    frame: int
    kind: HighlightKind
    text: str


def highlights(signals: EpisodeSignals) -> list[Highlight]:
    found = [*_rewards(signals.rewards), *_counter_changes(signals), *_surprises(signals)]
    return sorted(found, key=lambda highlight: highlight.frame)


def neighbour(marks: Iterable[Highlight], frame: int, direction: int) -> int | None:
    """The nearest marked frame on that side."""
    ahead = (mark.frame for mark in marks if (mark.frame - frame) * direction > 0)
    return min(ahead, key=lambda marked: abs(marked - frame), default=None)


def td_errors(signals: EpisodeSignals) -> Floats:
    """For each step: the reward, plus the discounted value of the next frame, less the value of this one."""
    if signals.values is None:
        return np.empty(0)
    gamma = signals.details.get("gamma")
    gamma = gamma if isinstance(gamma, int | float) and 0 <= gamma <= 1 else DEFAULT_GAMMA
    values = np.append(signals.values[:-1], 0 if signals.terminated else signals.values[-1])
    with np.errstate(all="ignore"):
        scale = _reward_scale(signals.rewards, values, gamma) if signals.details.get("values_are_scaled") else 1
        return cast(Floats, scale * signals.rewards + gamma * values[1:] - values[:-1])


def _reward_scale(rewards: Floats, values: Floats, gamma: float) -> float:
    """The values were learnt from rewards times an unknown factor: the one that fits this episode best."""
    to_come, total = np.zeros(len(rewards)), 0.0
    for step in reversed(range(len(rewards))):
        to_come[step] = total = rewards[step] + gamma * total
    expected = values[:-1] - gamma ** np.arange(len(rewards), 0, -1) * values[-1]
    return max(float(expected @ to_come / (to_come @ to_come or 1)), 0.0)


def _rewards(rewards: Floats) -> Iterator[Highlight]:
    """Those that differ from the usual one; of rewards that always differ, the lowest and the highest."""
    if not len(rewards):
        return
    kinds, counts = np.unique(rewards, return_counts=True)
    usual = 0 if (rewards == 0).sum() == counts.max() else kinds[counts.argmax()]
    steps = np.flatnonzero(rewards != usual)
    if len(steps) > ROUTINE_SHARE * len(rewards) and len(kinds) > ROUTINE_SHARE * len(rewards):
        steps = np.unique([rewards.argmin(), rewards.argmax()])
    for step, length in _streaks(steps, rewards[steps]):
        text = f"Reward {number_text(rewards[step], 4)}" + f", {length} times in a row" * (length > 1)
        yield Highlight(step, HighlightKind.PENALTY if rewards[step] < usual else HighlightKind.REWARD, text)


def _counter_changes(signals: EpisodeSignals) -> Iterator[Highlight]:
    for key, values in signals.counters.items():
        if is_agents_return(key):  # its changes are the rewards
            continue
        name = " ".join(filter(None, split_agent_key(key)))
        frames = np.flatnonzero((values[1:] != values[:-1]) & ~np.isnan(values[1:])) + 1
        streaks = _streaks(frames, values[frames] - np.nan_to_num(values[frames - 1]))
        if len(streaks) <= max(ROUTINE_SHARE * signals.steps, 1):
            for frame, length in streaks:
                text = f"{name} became {number_text(values[frame], 4)}" + f", and changes {length} times in a row" * (
                    length > 1
                )
                yield Highlight(frame, HighlightKind.COUNTER, text)


def _streaks(frames: Ints, amounts: Floats) -> list[tuple[int, int]]:
    """The first frame and the length of each unbroken run of one amount."""
    starts = np.flatnonzero(np.append(True, (np.diff(frames) > 1) | (amounts[1:] != amounts[:-1]))[: len(frames)])
    return list(zip(frames[starts].tolist(), np.diff(starts, append=len(frames)).tolist(), strict=True))


def _surprises(signals: EpisodeSignals) -> Iterator[Highlight]:
    if signals.values is None or not signals.steps:
        return
    with np.errstate(invalid="ignore"):
        drops = np.nan_to_num(-np.diff(signals.values))
    if drops[step := int(drops.argmax())] > 0:
        before, after = (number_text(value, 3) for value in signals.values[step : step + 2])
        yield Highlight(step, HighlightKind.VALUE_DROP, f"Largest drop in value: from {before} to {after}")
    errors = np.nan_to_num(td_errors(signals))
    if errors[step := int(np.abs(errors).argmax())]:
        yield Highlight(step, HighlightKind.TD_ERROR, f"Largest TD error: {errors[step]:+.3g}")

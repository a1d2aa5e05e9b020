"""An episode's signals, arranged by frame. `EpisodeSignals` says which action and reward belong to a frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.numbers import number_text, percent_text
from ..runs import Floats
from ..runs.signals import NO_ENDING, NO_REWARDS, EpisodeSignals
from .agents import acting_agents, signals_of
from .grids import grid_picture

MOST_READINGS = 64
"""Of one array: more cannot be taken in at a glance."""


@dataclass(frozen=True)
class SignalValue:
    name: str
    text: str
    share: float | None = None
    """How much of a bar to fill, from 0 to 1."""
    stands_out: bool = False


def tracks(signals: EpisodeSignals, counter: str = "") -> dict[str, Floats]:
    """A value for each frame. The rewards are one short, since the last frame has none."""
    values = {} if signals.values is None else {"Value estimate": signals.values}
    counts = {"Counter": signals.counters[counter]} if counter in signals.counters else {}
    earned = {} if signals.details.get(NO_REWARDS) else {"Reward": signals.rewards, "Return so far": signals.returns}
    return earned | values | counts


def action_at(signals: EpisodeSignals, frame: int) -> list[SignalValue]:
    """The action that was taken stands out among the probabilities."""
    if frame >= signals.steps:
        ending = "ended" if signals.details.get(NO_ENDING) else "terminated" if signals.terminated else "was truncated"
        return [SignalValue(f"None: the episode {ending}", "")]
    if signals.agents:
        acting = acting_agents(signals, frame)[:MOST_READINGS]
        return [SignalValue(agent, action_text(signals_of(signals, agent), frame)) for agent in acting]
    plain = signals.actions.get("")
    taken = int(plain[frame].item()) if plain is not None and is_choice(plain) else None
    names = dict(enumerate(signals.action_names))
    parts = list(_elements(signals.actions, frame, "taken", {"": signals.action_names if taken is None else ()}))
    if signals.action_probabilities is None or signals.action_probabilities.ndim != 2:
        return [SignalValue("taken", names[taken])] if taken in names else parts
    probabilities = signals.action_probabilities[frame]
    likeliest = np.argsort(-probabilities, kind="stable")[:MOST_READINGS].tolist()
    is_listed = taken is not None and 0 <= taken < len(probabilities)
    bars = [
        SignalValue(names.get(action, str(action)), percent_text(probability, 1), probability, action == taken)
        for action, probability in enumerate(probabilities.tolist())
        if action in likeliest or action == taken
    ]
    return bars if is_listed else [*parts, *bars]


def action_text(signals: EpisodeSignals, frame: int) -> str:
    """The action that was taken, by its name if it has one."""
    plain = signals.actions.get("")
    if plain is not None and is_choice(plain):
        return dict(enumerate(signals.action_names)).get(taken := plain[frame].item(), f"action {taken}")
    numbers = [number for part in signals.actions.values() for number in np.ravel(part[frame])[:MOST_READINGS]]
    return ", ".join(number_text(float(number), 2) for number in numbers)


def action_choices(signals: EpisodeSignals, frame: int) -> dict[int, str]:
    """What could have been chosen, the likeliest first, each with its title. Empty unless the choices are known."""
    probabilities, taken = signals.action_probabilities, signals.actions.get("")
    if probabilities is None or probabilities.ndim != 2 or taken is None or not is_choice(taken):
        return {}
    if taken.min() < 0 or taken.max() >= probabilities.shape[1]:
        return {}
    names = dict(enumerate(signals.action_names))
    return {
        action: f"{names.get(action, action)} · {percent_text(probabilities[frame, action], 1)}"
        + " · taken" * (action == taken[frame].item())
        for action in np.argsort(-probabilities[frame], kind="stable").tolist()
        if signals.action_masks is None or signals.action_masks[frame, action]
    }


def observation_at(signals: EpisodeSignals, frame: int) -> list[SignalValue]:
    numbers = {key: array for key, array in signals.observations.items() if not is_picture(array)}
    return list(_elements(numbers, frame, names={**signals.element_names, "": signals.observation_names}))


def observed_pictures(signals: EpisodeSignals, frame: int) -> list[NDArray[np.uint8]]:
    """As RGB. Planes that are no colours, such as stacked frames, each give a grey picture."""
    pictures = []
    seen = (array[frame] for array in filter(is_picture, signals.observations.values()))
    for image in (image for each in seen for image in (each[-MOST_READINGS:] if each.ndim == 4 else [each])):
        if (grid := grid_picture(image)) is not None:
            pictures.append(grid)
            continue
        picture = np.atleast_3d(image)
        if picture.shape[0] < min(picture.shape[1:]):
            picture = np.moveaxis(picture, 0, 2)
        if picture.dtype != np.uint8:
            picture = np.nan_to_num(picture.astype(np.float64), posinf=0, neginf=0)
            picture = ((picture - picture.min()) / (np.ptp(picture) or 1) * 255).astype(np.uint8)
        planes = np.moveaxis(picture, 2, 0)[:MOST_READINGS]
        pictures += [picture] if len(planes) == 3 else [np.dstack([plane] * 3) for plane in planes]
    return pictures


def counters_at(signals: EpisodeSignals, frame: int) -> list[SignalValue]:
    """Those that have changed since the frame before stand out."""
    readings = []
    for name, values in signals.counters.items():
        value, before = values[[frame, max(frame - 1, 0)]].tolist()
        readings.append(
            SignalValue(name, "–") if np.isnan(value) else SignalValue(name, _text(value), None, value != before)
        )
    return readings


def is_choice(actions: NDArray[Any]) -> bool:
    return actions.dtype.kind in "iu" and actions.size == len(actions)


def is_picture(observations: NDArray[Any]) -> bool:
    return 3 <= observations.ndim <= 5 and observations[0].size > MOST_READINGS and observations.dtype.kind in "buif"


def _elements(
    arrays: Mapping[str, NDArray[Any]], frame: int, unnamed: str = "value", names: Mapping[str, Sequence[str]] = {}
) -> Iterator[SignalValue]:
    for key, array in arrays.items():
        values = np.asarray(array[frame])
        for index, number in zip(np.ndindex(values.shape), range(MOST_READINGS), strict=False):
            is_named = values.ndim == 1 and number < len(names.get(key, ()))
            name = f"{key}{list(index) if index else ''}"
            name = f"{key.removeprefix('observation.')} {names[key][number]}".lstrip() if is_named else name
            yield SignalValue(name or unnamed, _text(values[index]))
        if values.size > MOST_READINGS:
            yield SignalValue(f"and {values.size - MOST_READINGS:,} more", "")


def _text(value: object) -> str:
    return number_text(float(value), 4) if isinstance(value, float | np.integer | np.floating) else str(value)

"""Each element of an episode's actions and observations as a line with a name, and which lines share a plot."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runs import Floats
from ..runs.signals import LAST_FRAME_REPEATS, EpisodeSignals
from .frame_signals import is_picture

MOST_ELEMENTS = 512
"""Of one array."""
MOST_PLOTS, MOST_LINES = 16, 4
ACTION = "action"

SignalPlot = tuple[str, ...]
"""The names of its lines."""


def named_elements(arrays: Mapping[str, NDArray[Any]], signals: EpisodeSignals, role: str) -> dict[str, Floats]:
    """As in "action elbow", "observation[3]" or "state elbow"."""
    plain_names = signals.action_names if role == ACTION else signals.observation_names
    return {
        name: values
        for key, array in arrays.items()
        if array.dtype.kind in "biuf" and len(array) and not is_picture(array)
        for name, values in _elements(
            _title(key, role), array, signals.element_names.get(key, ()) if key else plain_names
        )
    }


def named_signals(signals: EpisodeSignals) -> dict[str, Floats]:
    """A value a frame, as far as each was recorded."""
    recorded = signals.steps + (not signals.details.get(LAST_FRAME_REPEATS))
    observed = named_elements(signals.observations, signals, "observation")
    return (
        named_elements(signals.actions, signals, ACTION)
        | {name: values[:recorded] for name, values in observed.items()}
        | {f"counter {name}": values for name, values in signals.counters.items()}
    )


def default_plots(names: Sequence[str]) -> list[SignalPlot]:
    """What was commanded beside what was measured under the same name. The rest in small groups, array by array."""
    left = dict.fromkeys(name for name in names if not name.startswith("counter "))
    plots: list[SignalPlot] = []
    for name in [name for name in left if name.startswith(f"{ACTION} ")]:
        if measured := [other for other in left if other != name and other.endswith(name.removeprefix(ACTION))]:
            plots.append((name, measured[0]))
            left = {other: None for other in left if other not in plots[-1]}
    arrays: dict[str, list[str]] = {}
    for name in left:
        arrays.setdefault(name.partition("[")[0].partition(" ")[0], []).append(name)
    plots += [tuple(some[at : at + MOST_LINES]) for some in arrays.values() for at in range(0, len(some), MOST_LINES)]
    return plots[:MOST_PLOTS]


def _title(key: str, role: str) -> str:
    if role == ACTION:
        return key if key.startswith(ACTION) else f"{ACTION}/{key}".rstrip("/")
    return key.removeprefix("observation.") if key[:1].isalpha() else f"{role}/{key}".rstrip("/")


def _elements(title: str, array: NDArray[Any], names: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    flat = array.reshape(len(array), -1)[:, :MOST_ELEMENTS].astype(np.float64)
    are_named = array.ndim == 2 and len(set(names)) == len(names)  # or the names are of one element's choices
    for at, values in enumerate(flat.T):
        if are_named and at < len(names):
            yield f"{title} {names[at]}", values
        else:
            yield f"{title}[{at}]" if flat.shape[1] > 1 else title, values

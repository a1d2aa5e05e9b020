"""An episode's signals as an npz file of plain arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import NewerFormatError, UnreadableError
from ...base.files import written_whole
from ...runs.signals import EpisodeSignals
from ..fileio.damage import DAMAGE_ERRORS

VERSION = 1
_GROUPS = ("actions", "observations", "counters")
_ARRAYS = ("rewards", "values", "action_probabilities", "action_masks", "agent_values", "agent_probabilities")


def write_signals(path: Path, signals: EpisodeSignals) -> None:
    about = {
        "version": VERSION,
        "terminated": signals.terminated,
        "seed": signals.seed,
        "action_names": signals.action_names,
        "agents": signals.agents,
        "observation_names": signals.observation_names,
        "details": dict(signals.details),
    }
    arrays: dict[str, Any] = {name: array for name in _ARRAYS if (array := getattr(signals, name)) is not None}
    arrays |= {f"{group}:{key}": array for group in _GROUPS for key, array in getattr(signals, group).items()}
    with written_whole(path) as draft:
        np.savez_compressed(draft, about=json.dumps(about), allow_pickle=False, **arrays)


def read_signals(path: Path) -> EpisodeSignals:
    try:
        with np.load(path, allow_pickle=False) as stored:
            about = json.loads(str(stored["about"]))
            NewerFormatError.check(path, about["version"], VERSION)
            fields: dict[str, Any] = {name: stored[name] for name in _ARRAYS if name in stored}
            for group in _GROUPS:
                prefix = f"{group}:"
                fields[group] = {name.removeprefix(prefix): stored[name] for name in stored if name.startswith(prefix)}
        return EpisodeSignals(
            **fields,
            terminated=about["terminated"],
            seed=about["seed"],
            action_names=tuple(about["action_names"]),
            agents=tuple(about.get("agents", ())),
            observation_names=tuple(about.get("observation_names", ())),
            details=about["details"],
        )
    except NewerFormatError:
        raise
    except DAMAGE_ERRORS as error:
        raise UnreadableError(f"{path} does not hold an episode's signals: {error}") from error

"""Which saved replay buffer, if any, is a model's own. Its pickle is read, never run."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..formats.pickles.loading import LARGEST_PICKLE_BYTES, read_pickle
from ..policies.sb3.pairing import saved_with
from ..policies.sb3.state import ModelState
from ..remote.placeholders import open_bytes, size_on_host

_HEAD_BYTES = 200
_OF_A_CHECKPOINT = re.compile(r"_[0-9]+_steps$")


def buffer_beside(model: Path) -> Path:
    return saved_with(model, "replay_buffer")


def find_buffer(model: ModelState, folders: Iterable[Path]) -> Path | None:
    """One that is too large to look into counts only under the name that `CheckpointCallback` gave it."""
    namesake = buffer_beside(model.file)
    if namesake.is_file() and is_own_buffer(model, namesake) is not False:
        return namesake
    return next((file for file in other_buffers(model, folders) if is_own_buffer(model, file)), None)


def other_buffers(model: ModelState, folders: Iterable[Path]) -> Iterator[Path]:
    """Those around it whose names tell of no other step."""
    for file in (file for folder in folders for file in sorted(folder.glob("*.pkl"))):
        step = _OF_A_CHECKPOINT.search(file.stem)
        if not step or step[0] == f"_{model.step}_steps":
            with suppress(OSError, InputError), open_bytes(file) as opened:
                if b"ReplayBuffer" in opened.read(_HEAD_BYTES):
                    yield file


def is_own_buffer(model: ModelState, file: Path) -> bool | None:
    """Whether its newest transition is the last that the model saw. None where that cannot be told."""
    _, raw = model.last_observations()
    try:
        if not raw or file.stat().st_size > LARGEST_PICKLE_BYTES or size_on_host(file):
            return None
        saved = read_pickle(file).attributes
        place, size, steps = saved["pos"], saved["buffer_size"], (model.step or 0) // saved["n_envs"]
        is_at_its_step = place in (steps % size, (steps - 1) % size)  # a callback comes before the step is stored
        # Under VecNormalize, the model has the observation after that transition, which may be a reset's.
        if np.all(saved["dones"][place - 1]) and is_at_its_step:
            return True
        rows = [(saved["observations"], place - 1), (saved["observations"], place)]
        rows += [(after, place - 1)] if (after := saved.get("next_observations")) is not None else []
        tells_apart = is_at_its_step or any(part.dtype.kind == "f" for part in raw.values())
        return tells_apart and any(_holds(stored, row, raw) for stored, row in rows)
    except (InputError, OSError, AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError):
        return False


def _holds(stored: Any, row: int, raw: Mapping[str, Any]) -> bool:
    """For at least one environment."""
    parts = stored if isinstance(stored, dict) else {"": stored}
    alike = [
        np.isclose(parts[key][row].reshape(len(part), -1), part.reshape(len(part), -1)).all(axis=1)
        for key, part in raw.items()
    ]
    return bool(np.all(alike, axis=0).any())

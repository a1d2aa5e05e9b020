"""A fork is named by what it changed, as in `lr=1e-3 from 40k`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..base.numbers import compact_text

MOST_NAMED = 3
LONGEST_VALUE = 20
LONGEST_LABEL = 60


def fork_name(changes: Mapping[str, Any], origin: int | str) -> str:
    """`origin` is the step that it left from or, where that is not known, the checkpoint's name."""
    ends = {key: key.rpartition(".")[2] if len(key) > LONGEST_VALUE else key for key in changes}
    ends = {key: "lr" if end == "learning_rate" else end for key, end in ends.items()}
    are_distinct = len(set(ends.values())) == len(ends)
    parts = [_change_text(ends[key] if are_distinct else key, value) for key, value in changes.items()]
    if len(parts) > MOST_NAMED:
        parts[MOST_NAMED - 1 :] = [f"{len(parts) - MOST_NAMED + 1} more"]
    name = f"{', '.join(parts) or 'continued'} from {origin if isinstance(origin, str) else compact_text(origin)}"
    # In a run's name, a slash stands for a folder.
    return " ".join(name.replace("/", ".").split())


def without_origin(name: str) -> str:
    """What a fork changed, for where its whole name has no room. Any other name stays as it is."""
    changes, found, _ = name.rpartition(" from ")
    return changes if found and "=" in changes else name


def folder_label(name: str) -> str:
    """Needs no quoting in a shell or in a Hydra override."""
    words = re.sub(r"[^A-Za-z0-9_-]+", "_", re.sub(r"[=.]", "-", name))
    return words.lstrip("_-")[:LONGEST_LABEL]


def shown_name(name: str, folder: Path) -> str | None:
    """None where the user has named the folder, which then names the run."""
    return name if re.fullmatch(rf"{re.escape(folder_label(name))}_\d{{8}}-\d{{6}}(_\d+)?", folder.name) else None


def _change_text(key: str, value: Any) -> str:
    if isinstance(value, Mapping) and len(value) == 1:
        ((inner, value),) = value.items()
        return _change_text(f"{key}.{inner}", value)
    text = value_label(value)
    return f"{key}={text}" if len(text) <= LONGEST_VALUE and not isinstance(value, Mapping) else key


def value_label(value: Any) -> str:
    """As short as it can be written, such as 3e-4."""
    if isinstance(value, str):
        with suppress(ValueError):
            return value if value.lstrip("-").isdecimal() else value_label(float(value))
        return value
    if isinstance(value, float):
        return min(repr(value), np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", ""), key=len)
    return json.dumps(value, separators=(",", ":"), default=str)

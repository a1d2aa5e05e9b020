"""Hparams across runs."""

from collections.abc import Sequence
from typing import Any

from ..runs import Run
from ..runs.tags import natural_key


def hparam_keys(runs: Sequence[Run], only_differing: bool = False) -> list[str]:
    """A key that some runs lack differs. Runs without any hparams do not count."""
    configs = [run.hparams for run in runs if run.hparams]
    keys = set().union(*configs)
    if only_differing and len(configs) > 1:
        keys = {key for key in keys if any(not _same(configs[0].get(key), other.get(key)) for other in configs[1:])}
    return sorted(keys, key=natural_key)


def _same(first: Any, second: Any) -> bool:
    """NaN is NaN, and 64 is the 64.0 or "64" that another format makes of it."""
    return bool(first == second) or str(first) == str(second)

"""The tags under which MLflow logs the machine's load."""

import re

from ...runs import StepUnit
from ...runs.system import SYSTEM_PREFIX

_SAMPLED = re.compile(
    rf"{SYSTEM_PREFIX}(.+/)?(cpu|system_memory|disk|network|gpu_[0-9]+)_\w+_(percentage|megabytes|watts)"
)


def step_unit_of(tag: str) -> StepUnit | None:
    """Their steps count the samples, whatever the training's steps count."""
    return StepUnit.INDEX if _SAMPLED.fullmatch(tag) else None

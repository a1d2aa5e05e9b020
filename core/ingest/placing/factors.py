"""The factors that the user gave with Align…, for the files that no evidence places."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct, ValidationError, convert

from ...base.errors import InputError
from ...base.settings import Settings
from ...runs import Checkpoint, Run, StepUnit, Video
from ...runs.placement import PlacedBy, Placement
from .placer import Item, in_order


class _StoredCursor(Struct):
    factors: dict[str, dict[str, float]] = {}


def unplaced(items: Sequence[Video | Checkpoint]) -> list[Video | Checkpoint]:
    """Those that have a number, but no place."""
    return [item for item in items if item.step is not None and item.placement and item.placement.step is None]


def by_factor(step: int, unit: StepUnit | None, factor: float) -> Placement:
    return Placement(step * factor, unit, PlacedBy.USER, f"your factor of {factor:.12g}")


def takes_factor(
    placement: Placement | None, written: StepUnit | None, unit: StepUnit | None, run_has_unplaced: bool
) -> bool:
    """Where evidence places all of a run's files, a factor can only be meant to overrule that evidence."""
    if placement and run_has_unplaced and placement.unit == unit:
        return placement.step is None
    return written is None or written != unit


def with_stored_factors(runs: list[Run]) -> list[Run]:
    """As the window shows them."""
    try:
        stored = convert(Settings().load().get("cursor", {}), _StoredCursor).factors
    except (InputError, OSError, ValidationError):  # the window reports what is wrong with its settings
        return runs

    def aligned(run: Run, kind: str, items: tuple[Item, ...]) -> tuple[Item, ...]:
        factor = next((stored[key][kind] for key in (run.id, *run.aliases) if kind in stored.get(key, ())), 0)
        return _aligned(items, factor) if factor > 0 else items

    return [
        run
        if stored.keys().isdisjoint((run.id, *run.aliases))
        else replace(
            run, videos=aligned(run, "videos", run.videos), checkpoints=aligned(run, "checkpoints", run.checkpoints)
        )
        for run in runs
    ]


def _aligned(items: tuple[Item, ...], factor: float) -> tuple[Item, ...]:
    has_unplaced = bool(unplaced(items))
    return in_order(
        replace(item, placement=by_factor(item.step, item.placement.unit, factor))
        if item.step is not None
        and item.placement
        and takes_factor(item.placement, item.step_unit, item.placement.unit, has_unplaced)
        else item
        for item in items
    )

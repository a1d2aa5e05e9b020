"""Words for where an episode, a checkpoint or a picture stands in training."""

from typing import Any, Literal

from ..analysis.curves.axes import UNIT_NAMES
from ..runs import Checkpoint, Run, StepUnit
from ..runs.placement import PlacedBy
from .alignment import Mark, Moment, Stepped
from .kinds import Playable, StoredEpisode

_COUNTED = {
    StepUnit.VECTOR_STEP: "Vector step",
    StepUnit.ITERATION: "Iteration",
    StepUnit.EPISODE: "Episode",
    StepUnit.INDEX: "Number",
}


def step_text(item: Stepped) -> str:
    """Its step as written."""
    if item.step is None:
        return "No step"
    return f"{_COUNTED.get(item.step_unit or StepUnit.ENV_STEP, 'Step')} {item.step:,}"


def place_text(item: Checkpoint | Playable, form: Literal["title", "sentence", "short"] = "title") -> str:
    """As in "Step 100", "step 100" or "100". Where it has no step, its file's name."""
    if item.step is None:
        return item.file.name
    text = step_text(item)
    is_like_a_step = item.step_unit in (None, StepUnit.ENV_STEP, StepUnit.VECTOR_STEP)
    if not isinstance(item, StoredEpisode) and is_like_a_step and item.env_step not in (None, item.step):
        # Its own number would be taken for a step of the curves.
        text = f"Step {'≈' * (item.placed_by is PlacedBy.CLOCK)}{item.env_step:,}"
    return {"title": text, "sentence": text.lower(), "short": text.removeprefix("Step ")}[form]


def distance_text(mark: Mark[Any], moment: Moment | None) -> str:
    """Empty where it cannot be known."""
    if mark.step is None or not mark.aligned:
        return ""
    if moment is None:
        return "the latest"
    if not (distance := round(mark.step - moment.step)):
        return "at the cursor"
    unit = "steps" if moment.unit == StepUnit.ENV_STEP else UNIT_NAMES[moment.unit]
    unit = unit.removesuffix("s") if abs(distance) == 1 else unit
    return f"{abs(distance):,} {unit} {'after' if distance > 0 else 'before'} the cursor"


def placed_text(mark: Mark[Any]) -> str:
    """How it got its place on the curve. Empty for an unaligned one."""
    if not mark.aligned:
        return ""
    return f"placed by {mark.placement.reason if mark.placement else 'the step that was saved with it'}"


def position_text(mark: Mark[Any], moment: Moment | None) -> str:
    """Its distance from the cursor, and how it was placed where that was not by its step as written."""
    by = mark.placement.by if mark.aligned and mark.placement and mark.step != mark.item.step else None
    return " · ".join(filter(None, (distance_text(mark, moment), by and f"by {by}")))


def doubt_text(run: Run, mark: Mark[Any], moment: Moment | None, noun: str) -> str:
    """Why it may not belong to the cursor. Empty where it does, or where there is no curve or cursor to belong to."""
    if mark.aligned or run.dataset or not (run.series or moment):
        return ""
    if mark.step is None:
        return f"Unaligned: this {noun} has no step, so it may be from any point in training."
    if mark.placement and mark.placement.step is None and mark.placement.reason:
        return f"Unaligned: {mark.placement.reason}, so this {noun} may be from another point in training."
    return (
        f"Unaligned: the log does not say where “{step_text(mark.item).lower()}” of this {noun} falls on the curves, "
        "so it may be from another point in training."
    )

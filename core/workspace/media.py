"""A run's histograms, images and text, as one list of tags on the training cursor."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..episodes.alignment import Mark, Moment, place
from ..runs import Histogram, Image, Run, StepUnit, Text
from ..runs.tags import natural_key


class MediaKind(StrEnum):
    HISTOGRAM = "Histogram"
    IMAGE = "Image"
    TEXT = "Text"


@dataclass(frozen=True, eq=False)
class Medium:
    kind: MediaKind
    tag: str
    items: tuple[Histogram, ...] | tuple[Image, ...] | tuple[Text, ...]

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.tag}"

    def marks(self, run: Run, unit: StepUnit | None) -> list[Mark[Any]]:
        """By step. Media are logged as curves are, so where neither names its unit they count the same."""
        items: tuple[Any, ...] = self.items
        same_count = unit is None and all(item.step_unit is None for item in items)
        return sorted(place(run, items, unit, 1 if same_count else None), key=lambda mark: mark.step or 0)


def has_media(run: Run) -> bool:
    return bool(run.histograms or run.images or _plain_texts(run))


def media_of(run: Run) -> list[Medium]:
    groups: list[Any] = [run.histograms, run.images, _plain_texts(run)]
    return [
        Medium(kind, tag, group[tag])
        for kind, group in zip(MediaKind, groups, strict=True)
        for tag in sorted(group, key=natural_key)
        if group[tag]
    ]


def _plain_texts(run: Run) -> dict[str, tuple[Text, ...]]:
    """Prompts and answers are episodes."""
    return {tag: texts for tag, texts in run.texts.items() if texts and not texts[0].samples_file}


def moment_of(mark: Mark[Any], unit: StepUnit | None) -> Moment | None:
    """An unaligned step keeps its own unit, so that nothing else takes it for one of the curves'."""
    return None if mark.step is None else Moment(mark.step, unit if mark.aligned else mark.item.step_unit)

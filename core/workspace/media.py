"""A run's histograms, images and text, by tag, on the training cursor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from ..episodes.alignment import Mark, Moment, place
from ..runs import Histogram, Image, Run, StepUnit, Text
from ..runs.tags import natural_key


class MediaKind(StrEnum):
    HISTOGRAM = "Histogram"
    IMAGE = "Image"
    TEXT = "Text"


class MediaTag(NamedTuple):
    kind: MediaKind
    tag: str

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.tag}"


@dataclass(frozen=True, eq=False)
class Medium:
    items: tuple[Histogram, ...] | tuple[Image, ...] | tuple[Text, ...]

    def marks(self, run: Run, unit: StepUnit | None) -> list[Mark[Any]]:
        """By step. Media are logged as curves are, so where neither names its unit they count the same."""
        items: tuple[Any, ...] = self.items
        same_count = unit is None and all(item.step_unit is None for item in items)
        return sorted(place(run, items, unit, 1 if same_count else None), key=lambda mark: mark.step or 0)


def has_media(run: Run) -> bool:
    return bool(run.histograms or run.images or _plain_texts(run))


def media_tags(runs: Iterable[Run]) -> list[MediaTag]:
    """Images first, then histograms, then text."""
    found: dict[MediaKind, set[str]] = {}
    for run in runs:
        for kind, group in _by_kind(run).items():
            found.setdefault(kind, set()).update(filter(group.get, group))
    return [MediaTag(kind, tag) for kind, tags in found.items() for tag in sorted(tags, key=natural_key)]


def medium_of(run: Run, tag: MediaTag) -> Medium | None:
    items = _by_kind(run)[tag.kind].get(tag.tag)
    return Medium(items) if items else None


def _by_kind(run: Run) -> dict[MediaKind, Mapping[str, Any]]:
    return {MediaKind.IMAGE: run.images, MediaKind.HISTOGRAM: run.histograms, MediaKind.TEXT: _plain_texts(run)}


def _plain_texts(run: Run) -> dict[str, tuple[Text, ...]]:
    """Prompts and answers are episodes."""
    return {tag: texts for tag, texts in run.texts.items() if texts and not texts[0].samples_file}


def moment_of(mark: Mark[Any], unit: StepUnit | None) -> Moment | None:
    """An unaligned step keeps its own unit, so that nothing else takes it for one of the curves'."""
    return None if mark.step is None else Moment(mark.step, unit if mark.aligned else mark.item.step_unit)

"""Episodes that are text: a prompt and its answer, or a conversation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .items import Text
from .run import Run
from .steps import StepUnit

TEXTS = "texts"
"""The key in an episode's `details` under which each frame has its roles and texts."""
SCREEN = "screen"
"""The role of what an environment renders in the mode "ansi"."""


@dataclass(frozen=True)
class Turn:
    """One message, tool call or tool result of a text episode.

    :param role: Who speaks, such as "user", "assistant", "tool call" or "tool". A bare pair of texts has "prompt" and
        "completion".
    :param text: As it was logged.
    """

    role: str
    text: str


@dataclass(frozen=True)
class TextEpisode:
    """Names one. It stays equal while its run grows."""

    file: Path
    offset: int
    """How many rows of `file` come before it."""
    tag: str
    step: int | None
    step_unit: StepUnit | None = None
    episode_return: float | None = field(default=None, compare=False)
    evaluation: bool = field(default=False, compare=False)
    superseded: bool = field(default=False, compare=False)


def sample_files(run: Run) -> Iterator[Text]:
    return (text for texts in run.texts.values() if texts and texts[0].samples_file for text in texts)


def has_text_episodes(run: Run) -> bool:
    return any(sample_files(run))


def frames_of_texts(details: Mapping[str, object]) -> list[list[Turn]]:
    """From the `details` of an episode's signals: what its environment rendered or observed as text."""
    stored = details.get(TEXTS)
    try:
        return (
            [[Turn(str(role), str(text)) for role, text in frame] for frame in stored]
            if isinstance(stored, list)
            else []
        )
    except (TypeError, ValueError):
        return []

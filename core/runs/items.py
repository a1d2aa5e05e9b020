"""What a run holds beside its curves. Large contents stay on disk: these say where."""

from dataclasses import dataclass, field
from pathlib import Path

from .placement import Placed, Placement
from .series import Floats
from .steps import StepUnit


@dataclass(frozen=True)
class Video(Placed):
    file: Path
    tag: str | None
    step: int | None
    step_unit: StepUnit | None
    frames: int
    height: int
    width: int
    fps: float | None = None
    byte_range: tuple[int, int] | None = None
    """Start and end within `file`, for a clip that is embedded in a log."""
    raw_layout: str | None = None
    """The shape and type that the user gave for a bare array."""
    signals_file: Path | None = None
    """The episode's per-step signals, where they were recorded."""
    episode_return: float | None = None
    modified_ns: int = 0
    """Tells a clip from the one that it overwrote."""
    superseded: bool = False
    """Whether a resume went back to a checkpoint from before it."""
    placement: Placement | None = field(default=None, compare=False, repr=False)
    """Found once its run is put together. It is the same video when a growing log places it better."""


@dataclass(frozen=True)
class Checkpoint(Placed):
    """Saved weights.

    :param file: A file, or the folder that is one checkpoint.
    :param step: The step at which it was saved, where that is known.
    :param step_unit: What that step counts.
    :param parameters: How many weights it holds, where that is known.
    :param size_bytes: Its size on disk.
    :param saved_at: When it was saved, in Unix seconds.
    :param trainable: What Rollscope trained, where it wrote the checkpoint.
    :param library: `"sb3"` for a Stable-Baselines3 model, whatever its suffix.
    :param placement: Where Rollscope has put it on the run's curves. Read it as `env_step` and `placed_by`.
    """

    file: Path
    step: int | None
    step_unit: StepUnit | None
    parameters: int | None
    size_bytes: int
    saved_at: float
    trainable: str | None = None
    library: str | None = None
    placement: Placement | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Histogram:
    tag: str
    step: int
    edges: Floats
    """One more than `counts`."""
    counts: Floats
    step_unit: StepUnit | None = None


@dataclass(frozen=True)
class Image:
    file: Path
    tag: str
    step: int | None
    step_unit: StepUnit | None = None
    byte_range: tuple[int, int] | None = None


@dataclass(frozen=True)
class Text:
    tag: str
    step: int | None
    text: str
    step_unit: StepUnit | None = None
    samples_file: Path | None = None
    """A table of a model's prompts and answers, which stays on disk. `text` is then empty."""


@dataclass(frozen=True)
class Problem:
    """Something that could not be read, which is shown beside its run.

    :param file: The file that it concerns.
    :param message: The cause, and what was still read.
    """

    file: Path
    message: str


@dataclass(frozen=True)
class FileOption:
    """Something about a file that the user may decide, such as its step column. The answer goes to its reader."""

    file: Path
    key: str
    label: str
    value: str
    choices: tuple[str, ...] = ()
    """Empty where the answer is free text."""
    hint: str = ""

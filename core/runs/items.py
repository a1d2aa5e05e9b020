"""What a run holds beside its curves. Large contents stay on disk: these say where."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..remote.placeholders import size_of
from .placement import Placed, Placement
from .series import Floats
from .steps import StepUnit


@dataclass(frozen=True)
class Video(Placed):
    """A recorded clip of a run. `open_video` gives its frames."""

    file: Path
    """The video file, the folder of numbered images, or the log in which the clip is embedded."""
    tag: str | None
    """The name that it was logged under, if any."""
    step: int | None
    """The number that its writer gave it, if any. For its place on the curves, see `env_step`."""
    step_unit: StepUnit | None
    """What `step` counts. None where the log does not say."""
    frames: int
    """How many frames it has. Like its size, it is 0 for a remote clip that has to be fetched before that is known."""
    height: int
    """In pixels."""
    width: int
    """In pixels."""
    fps: float | None = None
    """Frames a second, where that is known."""
    byte_range: tuple[int, int] | None = None
    """Start and end within `file`, for a clip that is embedded in a log."""
    raw_layout: str | None = None
    """The shape and type that the user gave for a bare array."""
    signals_file: Path | None = None
    """The episode's per-step signals, where they were recorded."""
    episode_return: float | None = None
    """The return of the episode that it shows, where that is known."""
    modified_ns: int = 0
    """Tells a clip from the one that it overwrote."""
    superseded: bool = False
    """Whether a resume went back to a checkpoint from before it."""
    # Not compared: it is the same video when a growing log places it better.
    placement: Placement | None = field(default=None, compare=False, repr=False)
    """Where Rollscope has put it on the run's curves. Read it as `env_step` and `placed_by`."""
    dataset_format: str | None = None
    """For an episode of a dataset, which `file` then is. `step` is its number there."""
    dataset_key: int | None = field(default=None, repr=False)
    """Stays with that episode where its number may not, as in a replay buffer."""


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

    @classmethod
    def of(cls, file: Path, step: int | None = None, step_unit: StepUnit | None = None) -> Self:
        """For a reader to list. Its size and time are taken from the disk.

        :param file: The absolute path of a file, or of the folder that is one checkpoint.
        :param step: The step at which it was saved, where that is known.
        :param step_unit: What that step counts.
        """
        files = [each for each in file.rglob("*") if each.is_file()] if file.is_dir() else []
        stats = {each: each.stat() for each in files or [file]}
        size_bytes = sum(size_of(each, stat.st_size) for each, stat in stats.items())
        saved_at = max(stat.st_mtime for stat in stats.values())
        return cls(file, step, step_unit, None, size_bytes, saved_at)


@dataclass(frozen=True, eq=False)
class Histogram:
    """A distribution that was logged at one step."""

    tag: str
    """The name that it was logged under."""
    step: int
    """As its writer gave it."""
    edges: Floats
    """The borders of the bins, rising. There is one more than there are `counts`."""
    counts: Floats
    """How many values fell into each bin."""
    step_unit: StepUnit | None = None
    """What `step` counts. None where the log does not say."""


@dataclass(frozen=True)
class Image:
    """A picture that was logged at one step. Its bytes stay on disk."""

    file: Path
    """The image file, or the log in which it is embedded."""
    tag: str
    """The name that it was logged under."""
    step: int | None
    """As its writer gave it, if it gave one."""
    step_unit: StepUnit | None = None
    """What `step` counts. None where the log does not say."""
    byte_range: tuple[int, int] | None = None
    """Start and end within `file`, for an embedded picture."""


@dataclass(frozen=True)
class Text:
    """A text that was logged at one step."""

    tag: str
    """The name that it was logged under."""
    step: int | None
    """As its writer gave it, if it gave one."""
    text: str
    """As it was logged, with any markup."""
    step_unit: StepUnit | None = None
    """What `step` counts. None where the log does not say."""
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

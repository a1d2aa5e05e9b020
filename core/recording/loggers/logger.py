"""What all loggers share: checking the arguments, counting steps, and closing."""

import atexit
import dataclasses
import math
import re
import sys
import threading
from abc import ABC, abstractmethod
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...formats.video.source import DEFAULT_FPS, Frame
from ...runs.series import Floats
from ..frames import as_clips, tiled_frames
from ..values import as_array, as_number
from .text_episodes import TextFiles, TextRows, checked_rows


class Logger(ABC):
    """Writes one run, with the same calls for every format. `get_logger` makes one. Any thread may log."""

    kind: ClassVar[str]
    """The format that it writes, as `get_logger` was given it."""

    def __init__(self) -> None:
        """A backend calls this last, once there is something to close."""
        self.closed: bool = False
        """Whether it was closed, after which it takes nothing more."""
        self._lock = threading.RLock()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._texts = TextFiles()
        self._ending: BaseException | None = None
        """What ended the run that it last mirrored, which is its status even if its owner's code goes on."""
        atexit.register(self._close_at_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._end(None if isinstance(error, SystemExit) and not error.code else error)

    def log_scalar(self, name: str, value: object, step: int | None = None) -> None:
        """Adds a point to a curve.

        :param name: The curve's tag, such as "episode/return". Plots are grouped by what comes before a slash.
        :param value: A number, or an array or tensor that holds one.
        :param step: By default, the points of each name count from 0.
        """
        number = as_number(value, f"the scalar {name!r}")
        with self._lock:
            self._write_scalar(name, number, self._step("scalar", name, step))
            self._counts["scalar", name] += 1

    def log_video(self, name: str, video: object, step: int | None = None, fps: float = DEFAULT_FPS) -> None:
        """Adds a video that is held in memory.

        :param name: Its tag.
        :param video: A tensor or array, (T, C, H, W) or (N, T, C, H, W), with 1 or 3 channels. Floats run to 1 or to
            255.
        :param step: By default, the videos of each name count from 0.
        :param fps: Frames a second at which it plays.
        """
        clips = as_clips(video, name)
        with self._lock:
            self._write_clips(name, clips, self._step("video", name, step), checked_fps(fps))
            self._counts["video", name] += step is None

    def log_frames(self, name: str, frames: Iterable[Frame], step: int | None = None, fps: float = DEFAULT_FPS) -> None:
        """Adds a video frame by frame, for one that is too long to hold in memory.

        :param name: Its tag.
        :param frames: Arrays of height x width x 3, as uint8.
        :param step: By default, the videos of each name count from 0.
        :param fps: Frames a second at which it plays.
        """
        with self._lock:
            self._write_frames(name, frames, self._step("video", name, step), checked_fps(fps))
            self._counts["video", name] += step is None

    def log_histogram(self, name: str, data: Any, step: int | None = None, bins: Any = 30) -> None:
        """Adds a histogram of some values.

        :param name: Its tag.
        :param data: An array or tensor of any shape. NaN and infinity are left out.
        :param step: By default, the histograms of each name count from 0.
        :param bins: How many bins, or their edges.
        """
        values = as_array(data, f"the histogram {name!r}").astype(np.float64)
        try:
            counts, edges = np.histogram(values[np.isfinite(values)], bins)
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot make the histogram {name!r}: {error}") from error
        with self._lock:
            self._write_histogram(name, edges, counts, self._step("histogram", name, step))
            self._counts["histogram", name] += step is None

    def log_text_episodes(self, name: str, episodes: Iterable[Mapping[str, object]], step: int | None = None) -> None:
        """Adds a language model's answers, or its conversations, as episodes of the run.

        :param name: Their tag. With a word such as "eval" or "val" in it, they are evaluations.
        :param episodes: A mapping for each, with `prompt` and `completion` (texts or chat messages), or `messages`. It
            may have `reward`, `rewards` (a mapping, with each reward function's part), `advantage`, `truncated`,
            `group` (by default, one prompt's answers are a group), and any other numbers and texts.
        :param step: By default, the calls for each name count from 0.
        """
        rows = checked_rows(name, map(_builtin, episodes))
        with self._lock:
            at = self._step("text", name, step)
            if rows:
                self._write_text_episodes(name, rows, at)
            self._counts["text", name] += step is None

    def log_hparams(self, cfg: object) -> None:
        """Records the run's settings. Later calls add to them.

        :param cfg: A mapping, a dataclass or argparse's namespace, which may be nested.
        """
        hparams = _builtin(cfg)
        if not isinstance(hparams, dict):
            raise InputError(f"hparams must be a mapping, a dataclass or a Namespace, not {type(cfg).__name__}")
        with self._lock:
            self._check_open()
            self._write_hparams(hparams)

    def flush(self) -> None:  # noqa: B027 (most backends write at once)
        """Writes or sends whatever is still buffered."""

    def close(self) -> None:
        """Writes what is left, and ends the run. A logger that is still open is closed when Python exits."""
        self._end(None)

    @abstractmethod
    def _write_scalar(self, name: str, value: float, step: int) -> None: ...

    @abstractmethod
    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None: ...

    @abstractmethod
    def _write_hparams(self, hparams: dict[Any, Any]) -> None: ...

    @abstractmethod
    def _close(self, error: BaseException | None) -> None:
        """`error` is what ended the user's code."""

    def _note_restart(self, step: int) -> None:  # noqa: B027 (not every format can say so)
        """What its folder holds from this step on is superseded."""

    def _write_clips(self, name: str, clips: NDArray[Any], step: int, fps: float) -> None:
        self._write_frames(name, tiled_frames(clips), step, fps)

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        raise NotImplementedError(f"the {self.kind} logger has no text episodes")

    def _write_histogram(self, name: str, edges: Floats, counts: NDArray[Any], step: int) -> None:
        raise NotImplementedError(f"the {self.kind} logger has no histograms: rollscope, tensorboard and wandb do")

    def _step(self, of: str, name: str, step: Any) -> int:
        self._check_open()
        checked_name(name, "name")
        if step is None:
            return self._counts[of, name]
        number = step.item() if hasattr(step, "item") and math.prod(step.shape) == 1 else step
        if not isinstance(number, int | float) or not abs(number) < 2**63 or number % 1:
            raise InputError(f"the step of {name!r} must be a whole number, not {step!r}")
        return int(number)

    def _check_open(self) -> None:
        if self.closed:
            raise InputError(f"this {self.kind} logger is closed")

    def _end(self, error: BaseException | None) -> None:
        with self._lock:
            if not self.closed:
                self.closed = True
                atexit.unregister(self._close_at_exit)
                self._close(error or self._ending)

    def _close_at_exit(self) -> None:
        """In an interactive session, the last error is not what ended it."""
        self._end(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None))


def checked_name(name: str, what: str) -> str:
    """Most backends make a path of it, which must stay inside the log folder on every system."""
    if not isinstance(name, str) or not _is_plain_path(name):
        raise InputError(f'{name!r} is no valid {what}: it must be text, with no empty, "." or ".." between slashes')
    return name


@lru_cache(maxsize=4096)
def _is_plain_path(name: str) -> bool:
    on_a_drive = sys.platform == "win32" and name[1:2] == ":"
    return "\0" not in name and not on_a_drive and all(part.strip(". ") for part in re.split(r"[/\\]", name))


def checked_fps(fps: object) -> float:
    if not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
        raise InputError(f"fps must be a number above 0, not {fps!r}")
    return int(float(fps)) if float(fps).is_integer() else float(fps)


def _builtin(value: object) -> Any:
    """Python's own types, with tuples kept; any other object becomes its text."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, Namespace):
        value = vars(value)
    elif hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key if type(key) is int else str(key): _builtin(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(_builtin, value))
    return value if value is None or type(value) in (bool, int, float) else str(value)

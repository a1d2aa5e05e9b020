"""How a Trainable speaks to the run that it is part of."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..formats.episode_log.records import EpisodeTrace
from ..recording.run_folder import LateSignals, LogPlace


class RunFailedError(RuntimeError):
    """Fails a run for a reason that its message explains in full, such as a loss that is no longer a number."""

    details = ""
    """The traceback, where the run loop raises this for a crash."""


class Reporter:
    """This one discards everything, as suits a Trainable outside a run. The run loop brings its own."""

    keeps_videos = False
    """Where it is false, rendering is wasted."""

    evaluation_pending = False
    """Set while an evaluation is due and not done. The run loop has the Trainable's `finish` make up for it."""

    @property
    def folder(self) -> Path | None:
        """The run's, once it exists, for a file of the Trainable's own. Ask each time: the user may rename it."""
        return None

    def heartbeat(self) -> None:
        """May wait, and may raise to abandon the step."""

    def given_up_at_a_stop(self) -> AbstractContextManager[None]:
        """For work that changes no state: soon after a request to stop, a heartbeat in it skips to the block's end."""
        return nullcontext()

    def note(self, text: str) -> None:
        """Tells the user something about the run that does not fail it."""

    def log_scalar(self, tag: str, value: float, step: int) -> None:
        """A point that does not fall on the end of a step."""

    def log_episode(
        self,
        step: int,
        episode_return: float,
        length: int,
        terminated: bool,
        counters: Mapping[str, float],
        kept: LogPlace | None = None,
    ) -> None:
        """A training episode that ended at `step`: its row, and a point for its return, length and each counter."""

    def keep_episode(
        self, trace: EpisodeTrace, step: int, env_index: int, env: Mapping[str, object]
    ) -> LogPlace | None:
        """Stores what repeats an episode of the environment that `env` describes. The answer is for `log_episode`."""
        return None

    def log_video(
        self, tag: str, frames: Iterable[NDArray[Any]], step: int, fps: float, signals: LateSignals | None = None
    ) -> None:
        """A recorded episode. Frames are H x W x 3 of uint8."""

    def ask_for_checkpoint(self) -> None:
        """Has one saved once the current step has returned."""

    def report_score(self, score: float) -> None:
        """How good the state is that the current step leaves. The checkpoint with the highest score is kept."""

    def report_inexact_restore(self, reason: str) -> None:
        """Says why what follows `load_checkpoint` may differ from what followed `save_checkpoint`."""

"""The reporter of a Trainable that is part of a run: it writes to the folder and obeys what is asked there."""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..base.followed_folder import FolderLostError
from ..formats.episode_log.records import EpisodeTrace
from ..recording.run_folder import LateSignals, LogPlace, RunWriter, episode_points
from ..runs import Status
from .control import RunControl, StepAbandoned
from .mirrors import Mirrors
from .reporter import Reporter

GIVE_UP_AFTER_S = 1.0

log = logging.getLogger(__name__)


class RunReporter(Reporter):
    """Until `attach`, there is no folder: the Trainable is only being set up."""

    keeps_videos = True

    def __init__(self, folder: Path, stop_switch: threading.Event, on_move: Callable[[Path], None]) -> None:
        self._known_folder, self._on_move = folder, on_move
        self.control = RunControl(lambda: self.folder or folder, stop_switch, self._show_pause)
        self.checkpoint_wanted = False
        self.score: float | None = None
        self.stop_grace_s = math.inf
        """How long the work in hand may outlast a request to stop."""
        self._writer: RunWriter | None = None
        self._mirrors = Mirrors((), folder, self.note)
        self._early_notes: list[str] = []

    @property
    def folder(self) -> Path | None:
        if self._writer is None:
            return None
        if (folder := self._writer.folder) != self._known_folder:
            self._known_folder = folder
            self._on_move(folder)
        return folder

    def attach(self, writer: RunWriter, mirrors: Iterable[object]) -> None:
        self._writer = writer
        for note in self._early_notes:
            self.note(note)
        self._mirrors = Mirrors(mirrors, writer.folder, self.note)
        self._mirrors.each(lambda logger: logger.log_hparams(writer.record.hparams))

    def restart_mirrors(self, first_superseded_step: int) -> None:
        self._mirrors.restart(first_superseded_step)

    def close_mirrors(self, ending: BaseException | None) -> None:
        """`ending` is None for a run that finished, and a `KeyboardInterrupt` for one that was stopped."""
        mirrors, self._mirrors = self._mirrors, Mirrors((), self._known_folder, self.note)
        mirrors.close(ending)

    def note(self, text: str) -> None:
        if not self._writer:
            self._early_notes.append(text)
        elif text not in self._writer.record.notes:
            log.warning("%s: %s", self._writer.place.last_seen, text)
            with suppress(OSError, FolderLostError):  # the run's own logs meet the same, and fail it
                self._writer.update(notes=[*self._writer.record.notes, text])

    def heartbeat(self) -> None:
        if self._writer and self.control.check_requests():
            self.flush()
            if (self.control.stopping_for_s or 0) > self.stop_grace_s:
                raise StepAbandoned

    @contextmanager
    def given_up_at_a_stop(self) -> Iterator[None]:
        usual, self.stop_grace_s = self.stop_grace_s, GIVE_UP_AFTER_S
        try:
            with suppress(StepAbandoned):
                yield
        finally:
            self.stop_grace_s = usual

    def log_scalar(self, tag: str, value: float, step: int) -> None:
        if self._writer:
            self._writer.log_scalar(tag, value, step)
            self._mirror_scalar(tag, value, step)

    def log_episode(
        self,
        step: int,
        episode_return: float,
        length: int,
        terminated: bool,
        counters: Mapping[str, float],
        kept: LogPlace | None = None,
    ) -> None:
        if self._writer:
            self._writer.log_episode(step, episode_return, length, terminated, counters, kept)
            for tag, value in episode_points(episode_return, length, counters):
                self._mirror_scalar(tag, value, step)

    def keep_episode(
        self, trace: EpisodeTrace, step: int, env_index: int, env: Mapping[str, object]
    ) -> LogPlace | None:
        return self._writer.keep_episode(trace, step, env_index, env) if self._writer else None

    def log_video(
        self, tag: str, frames: Iterable[NDArray[Any]], step: int, fps: float, signals: LateSignals | None = None
    ) -> None:
        if self._writer:
            file = self._writer.log_video(tag, frames, step, fps, signals)
            self._mirrors.each(lambda logger: logger.log_frames(tag, _frames_of(file), step, fps))

    def ask_for_checkpoint(self) -> None:
        self.checkpoint_wanted = True

    def report_score(self, score: float) -> None:
        self.score = None if math.isnan(score) else float(score)

    def report_inexact_restore(self, reason: str) -> None:
        self.note(f"going on from a checkpoint was not exact: {reason}")

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()
            self._mirrors.flush_if_due()

    def _mirror_scalar(self, tag: str, value: float, step: int) -> None:
        self._mirrors.each(lambda logger: logger.log_scalar(tag, value, step))

    def _show_pause(self, paused: bool) -> None:
        if self._writer:
            self.flush()
            self._writer.update(status=Status.PAUSED if paused else Status.RUNNING)


def _frames_of(file: Path) -> Iterable[NDArray[Any]]:
    from ..formats.video.opening import open_video

    with open_video(file) as video:
        yield from video

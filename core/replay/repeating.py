"""Plays a kept episode into a video and its signals, and refuses one that is not the original."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..base.errors import InputError, UnreadableError, describe
from ..base.files import written_whole
from ..base.numbers import number_text
from ..base.progress import CancelledError, Progress
from ..envs.capture import env_library_versions
from ..envs.frames import frames_of, frames_per_second, render_warning
from ..formats.episode_log.records import EpisodeTrace, earlier_offsets, read_trace
from ..formats.rollscope.signals_file import write_signals
from ..formats.video.source import Frame
from ..formats.video.writing import video_writer
from ..runs import KeptEpisode
from ..training.algorithms.episodes.transcript import Transcript
from ..training.execution.child_process import call_in_child
from .origin import EnvOrigin

OnFrame = Callable[[Frame], None]


class ReplayDiffersError(InputError):
    """The environment did not do what it had done in training."""


@dataclass(frozen=True)
class Repeated:
    episode_return: float
    length: int
    height: int
    width: int
    fps: float
    warnings: list[str]


@dataclass(frozen=True)
class Repetition:
    """It pickles, for a child process. Its files appear only if the episode was the original."""

    kept: KeptEpisode
    origin: EnvOrigin
    video_file: Path
    signals_file: Path | None = None
    portable: bool = False
    """Whether the video is for any player."""
    render_failure: str = ""
    """Why it shows the observation instead of trying to render."""

    def run(self, progress: Progress, on_first_frame: OnFrame | None = None) -> Repeated:
        self.origin.check_allowed()
        if not self.origin.described.needs_opengl or self.origin.function:
            return self._run_here(on_first_frame, progress)
        # An OpenGL context belongs to one thread, and a driver that fails may take its process along.
        with TemporaryDirectory(prefix="rollscope-") as folder:
            first_frame = Path(folder) / "first.npy"

            def report(done: float, total: float) -> None:
                nonlocal on_first_frame
                if on_first_frame and first_frame.exists():
                    on_first_frame(np.load(first_frame))
                    on_first_frame = None
                progress.report(done, total)

            in_child = partial(_in_child, self, first_frame)
            try:
                outcome = call_in_child("The replay's process", in_child, _Relay(report, progress), "rendering failed")
            except InputError as crash:
                return replace(self, render_failure=str(crash))._run_here(on_first_frame, progress)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _run_here(self, on_first_frame: OnFrame | None, progress: Progress) -> Repeated:
        """Some environments keep state from one episode to the next, as BipedalWalker keeps its Box2D world."""
        trace = read_trace(self.kept.file, self.kept.offset)
        if trace.length != self.kept.length:
            raise UnreadableError(f"{self.kept.file} does not hold the episode that the run's list names")
        try:
            try:
                return self._play(trace, [], on_first_frame, progress)
            except ReplayDiffersError:
                if earlier := earlier_offsets(self.kept.file, self.kept.offset):
                    with suppress(ReplayDiffersError):
                        return self._play(trace, earlier, on_first_frame, progress)
                raise
        except (InputError, OSError, CancelledError):
            raise
        except Exception as error:  # as a rule, from the user's environment
            raise InputError(f"replaying the episode failed: {describe(error)}") from error

    def _play(
        self, trace: EpisodeTrace, earlier: list[int], on_first_frame: OnFrame | None, progress: Progress
    ) -> Repeated:
        env, player = self.origin.make(render=not self.render_failure)
        warnings = [render_warning(env, InputError(self.render_failure))] if self.render_failure else []
        transcript, total = Transcript(env), 0.0
        begun = 0.5 if earlier else 0.0

        def observations() -> Iterator[object]:
            nonlocal total
            for frame in player.play(trace):
                if player.digest.first != trace.first_digest:
                    raise self._refusal(trace, "its first observation is another")
                transcript.add(frame)
                total += frame.reward
                yield frame.observation
            if player.digest.value != trace.digest:
                raise self._refusal(trace, _difference(total, trace.episode_return))

        with closing(env):
            for number, offset in enumerate(earlier):
                before = read_trace(self.kept.file, offset)
                for _ in player.play(before):
                    progress.report(begun * number / len(earlier), 1)
                if player.digest.value != before.digest:
                    raise self._refusal(trace, "so does an episode before it")
            fps = frames_per_second(env)
            frames = frames_of(env, observations(), lambda error: warnings.append(render_warning(env, error)))
            with video_writer(self.video_file, fps, portable=self.portable) as writer:
                for number, frame in enumerate(frames):
                    if on_first_frame and not number:
                        on_first_frame(frame.copy())
                    progress.report(begun + (1 - begun) * number / (trace.length + 1), 1)
                    writer.add(frame)
            if self.signals_file:
                details = {"warnings": warnings, "wrapped": bool(trace.more.get("wrapped"))}
                if trace.seed is None:
                    details["start"] = {"file": str(self.kept.file), "offset": self.kept.offset}
                write_signals(self.signals_file, transcript.signals(trace, details))
        return Repeated(total, trace.length, frame.shape[0], frame.shape[1], fps, warnings)

    def _refusal(self, trace: EpisodeTrace, difference: str) -> ReplayDiffersError:
        described, now = self.origin.described, env_library_versions()
        causes = [
            f"it was recorded with {name} {version}, and this is {now[name]}"
            for name, version in described.versions.items()
            if now.get(name, version) != version
        ]
        if described.unsaved and not self.origin.function:
            causes.append(f"the environment's {', '.join(described.unsaved)} could not be stored")
        if trace.more.get("unsaved_options"):
            causes.append("the options of its reset could not be stored")
        cause = "; ".join(causes) or (
            "the environment has changed since, has randomness that its np_random does not govern, "
            "or rounds otherwise on this machine"
        )
        return ReplayDiffersError(
            f"the replay differs from the original episode, so it is not shown: {difference}. Likely cause: {cause}"
        )


class _Relay(Progress):
    def __init__(self, on_report: Callable[[float, float], None], whole: Progress) -> None:
        super().__init__(on_report)
        self._whole = whole

    def check(self) -> None:
        self._whole.check()


def _in_child(repetition: Repetition, first_frame: Path, progress: Progress) -> Repeated | Exception:
    """A refusal is returned, so that it is told from a crash."""

    def hand_over(frame: Frame) -> None:
        with written_whole(first_frame) as draft:
            np.save(draft, frame)

    try:
        return repetition._run_here(hand_over, progress)
    except (InputError, OSError) as error:
        return error


def _difference(played: float, original: float) -> str:
    if number_text(played) == number_text(original):
        return "its observations or rewards are others"
    return f"its return is {number_text(played)}, not {number_text(original)}"

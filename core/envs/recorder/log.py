"""What one `EpisodeRecorder` writes, and when it checks or keeps real frames."""

import logging
import multiprocessing
import os
import time
import weakref
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from ...base.errors import describe
from ...formats.episode_log.frames import FRAMES_SUFFIX, VIDEO_KEY
from ...formats.episode_log.records import SUFFIX, EpisodeEnding, EpisodeTrace
from ...formats.episode_log.values import to_json
from ...formats.episode_log.writing import EpisodeLogWriter
from ...runs.kept import DOES_NOT_REPEAT
from .collector import Collected
from .copies import Copies
from .repeating import why_not_repeated
from .stack import describe_wrappers

# Not `warnings`, which a user may have turned into errors.
log = logging.getLogger("rollscope.recorder")

CHECKED_AFTER = 1, 3
"""Episodes. The first is usually seeded, and may repeat where the others do not."""


class RecorderLog:
    """Raises nothing. At a failure it warns and stops."""

    def __init__(self, folder: Path, copies: Copies, header: dict[str, Any], repeats: bool | None) -> None:
        self._folder, self._copies, self._header = folder, copies, header
        self._writer: EpisodeLogWriter | None = None
        self._is_stopped = False
        self._repeats = repeats
        self._unchecked: list[EpisodeTrace] | None = None
        self._episodes = 0
        """Of the first copy, which stands for all."""
        self._frames_due: int | None = None
        self._said: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an environment in use, such as a planner makes, records nothing."""
        return vars(self) | {"_writer": None, "_is_stopped": self._is_stopped or self._writer is not None}

    def begin(self, reset_at: float, outer_wrappers: list[Any]) -> None:
        """Called at the first step, so that an environment which is only asked for its spaces leaves no file."""
        if self._is_stopped or self._writer:
            return
        try:
            parent, env = multiprocessing.parent_process(), self._copies.first("describe")
            pids = [os.getpid(), parent.pid] if parent else [os.getpid()]
            header = {"env": env, "reset_at": reset_at, "pids": pids, **self._header}
            stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{zlib.crc32(to_json(env)) & 0xFFFF:04x}"
            env["wrappers"] = [type(layer).__name__ for layer in reversed(outer_wrappers)] + env["wrappers"]
            env["stack"] += describe_wrappers(outer_wrappers)
            self._folder.mkdir(parents=True, exist_ok=True)
            for number in count():
                with suppress(FileExistsError):
                    self._writer = EpisodeLogWriter(self._folder / f"{stem}-{number}{SUFFIX}", header)
                    weakref.finalize(self, self._writer.close)
                    break
            # Of recorders that begin together around like environments, the first checks for all.
            if number == 0 and self._repeats is None:
                self._unchecked = []
            elif number == 0 and not self._repeats:
                self._keep_real_frames(f"{DOES_NOT_REPEAT} (as the recorder was told)", False)
        except Exception as error:
            self.fail(error)

    def take(self, step: int, closing: bool = False) -> int:
        """Writes the episodes that have ended, and counts them."""
        try:
            taken = self._copies.each("take", closing)
            found = [(index, episode) for index, (episodes, _) in enumerate(taken) for episode in episodes]
            for failure in (failure for _, failures in taken for failure in failures):
                self._warn(failure)
            if self._writer:
                self._write(self._writer, found, step)
                for episode in (episode for index, episode in found if index == 0 and not closing):
                    self._review(episode)
            return len(found)
        except Exception as error:
            if not closing:  # by then, the workers may be gone
                self.fail(error)
            return 0

    def close(self) -> None:
        writer, self._writer, self._is_stopped = self._writer, None, True
        with suppress(Exception):
            self._copies.each("stop")
        with suppress(OSError):
            if writer:
                writer.close()

    def _write(self, writer: EpisodeLogWriter, episodes: list[tuple[int, Collected]], step: int) -> None:
        for index, episode in episodes:
            offset = writer.add(episode.trace, step, index)
            if episode.counters:
                writer.add_counters(offset, episode.counters, episode.counters.reductions)
            if episode.video:
                writer.amend(**{f"{VIDEO_KEY}{offset}": episode.video})

    def _review(self, episode: Collected) -> None:
        has_ended = bool(episode.trace.length) or episode.trace.ending is not EpisodeEnding.ABANDONED
        self._episodes += has_ended
        if self._unchecked is not None:
            self._unchecked.append(episode.trace)
            if has_ended and self._episodes in CHECKED_AFTER:
                self._check(self._unchecked)
        if self._frames_due is not None and self._episodes >= self._frames_due:
            self._ask_for_frames()

    def _check(self, traces: list[EpisodeTrace]) -> None:
        if self._episodes == CHECKED_AFTER[-1]:
            self._unchecked = None
        try:
            cause = why_not_repeated(self._copies.first("recipe"), traces)
        except Exception as error:
            self._unchecked = None
            self._keep_real_frames(f"no second environment could be made to try a replay ({describe(error)})", None)
            return
        if cause:
            self._unchecked = None
            self._keep_real_frames(f"{DOES_NOT_REPEAT} ({cause})", False)

    def _keep_real_frames(self, cause: str, repeats: bool | None) -> None:
        assert self._writer
        renders = self._copies.first("can_render")
        remedy = (
            "real frames of some episodes are kept"
            if renders
            else 'make it with render_mode="rgb_array" to keep real frames of some episodes'
        )
        said = f"{cause}; {remedy}"
        self._warn(said)
        self._writer.amend(repeats=repeats, warning=said)
        if renders:
            self._ask_for_frames()

    def _ask_for_frames(self) -> None:
        assert self._writer
        self._frames_due = 2 * self._episodes + 1
        name = f"{self._writer.path.stem}-{self._episodes}{FRAMES_SUFFIX}"
        self._copies.first("keep_next_frames", self._folder / name)

    def fail(self, error: Exception) -> None:
        if not self._is_stopped:
            self._warn(f"stopped recording ({describe(error)})")
            self.close()

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning("EpisodeRecorder in %s: %s. Training goes on.", self._folder, text)

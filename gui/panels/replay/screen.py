"""One episode's picture, which follows a playhead."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal

from ....core.base.progress import Progress
from ....core.episodes.episode import Episode, open_episode
from ....core.episodes.montage import dimmed
from ....core.episodes.open_clip import OpenClip
from ....core.episodes.playback import Playhead
from ....core.formats.video.source import Frame
from ....core.remote.fetching import fetch_files, unfetched
from ....core.runs import Video
from ....core.runs.signals import EpisodeSignals
from ...playback.frame_decoder import FrameDecoder
from ...shell.context import Shell
from ...widgets.picture import PictureView


class _FrameRequest(NamedTuple):
    episode: Episode
    frame: int
    heading: int
    is_over: bool

    def decode(self) -> Frame:
        picture = self.episode.frames[self.frame]
        return dimmed(picture) if self.is_over else picture

    def approach(self) -> Frame | None:
        return self.episode.frames.approach(self.frame)

    def prefetch(self) -> bool:
        return self.episode.frames.prefetch(self.frame, self.heading)


class Screen(PictureView):
    """Has its own decoder, so several may share a playhead. Past its end, it holds its last frame, dimmed."""

    opening = Signal()
    """The last episode has gone, and another is being opened."""
    opened = Signal()
    """`episode` is that of `video`, or None for good."""
    signals_changed = Signal()
    """More is known of the same episode."""

    def __init__(self, shell: Shell, playhead: Playhead) -> None:
        super().__init__(shell.theme, "Frame")
        self.video: Video | None = None
        self.episode: Episode | None = None
        """None while it is being opened, and where it cannot be."""
        self.is_opening = False
        """Whether `opening` has come and `opened` has not."""
        self._is_awaiting = False
        self._playhead = playhead
        self._feed = FrameDecoder(shell.jobs, playhead, self._request_for, self.show_frame, self.show_message)
        self._open_clip = OpenClip(open_episode)
        shell.workspace.fetched.connect(self._open_if_fetched)
        self.opening.connect(lambda: setattr(self, "is_opening", True))
        self.opened.connect(lambda: setattr(self, "is_opening", False))

    def show_video(self, video: Video | None) -> None:
        if video == self.video and not self._is_awaiting:
            return
        if not (self._is_awaiting and video):  # an early frame stays until the first is decoded
            self.show_message("")
        self.video, self.episode, self._is_awaiting = video, None, False
        self._feed.cancel()
        if video:
            self.opening.emit()
            self._feed.runner.run(partial(self._open, video), self._take_episode, self._fail_to_open)
        else:
            self._feed.runner.run(lambda _: self._open_clip.unload())
            self.opened.emit()

    def await_video(self, message: str) -> None:
        """Lets go of the episode while the next is being made."""
        self.video, self.episode, self._is_awaiting = None, None, True
        self._feed.cancel()
        self.show_message(message)
        self.opening.emit()

    def give_up(self, message: str) -> None:
        """The video that was awaited does not come."""
        self.show_message(message)
        self.opened.emit()

    def take_signals(self, signals: EpisodeSignals | None) -> None:
        if self.episode and signals:
            self.episode = replace(self.episode, signals=signals)
            self.signals_changed.emit()

    def shut_down(self) -> None:
        self.episode = None
        self._feed.cancel()
        self._open_clip.unload(for_good=True)

    def _open(self, video: Video, progress: Progress) -> Episode:
        """In a worker. Going on to another episode ends the fetching of this one."""
        fetch_files([] if video.dataset_format else [video.file], progress)
        return self._open_clip.load(video)

    def _open_if_fetched(self) -> None:
        """After a fetch that failed or was cancelled, another may have brought the video."""

        def open_again(video: Video, missing: object) -> None:
            if not missing and video == self.video:
                self.video = None
                self.show_video(video)

        if (video := self.video) and not (self.episode or self.is_opening):
            self._feed.runner.run(lambda _: unfetched([video.file]), partial(open_again, video))

    def _take_episode(self, episode: Episode) -> None:
        self.episode = episode
        self.opened.emit()
        self._feed.follow()

    def _fail_to_open(self, message: str) -> None:
        self.show_message(f"This episode cannot be played.\n\n{message}")
        self.opened.emit()

    def _request_for(self, frame: int) -> _FrameRequest | None:
        if not self.episode:
            return None
        last = len(self.episode.frames) - 1
        return _FrameRequest(self.episode, min(frame, last), self._playhead.heading, frame > last)

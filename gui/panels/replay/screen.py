"""One episode's picture, which follows a playhead."""

from typing import NamedTuple

from PySide6.QtCore import Signal

from ....core.episodes.episode import Episode, open_episode
from ....core.episodes.montage import dimmed
from ....core.episodes.open_clip import OpenClip
from ....core.episodes.playback import Playhead
from ....core.formats.video.source import Frame
from ....core.runs import Video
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

    def prefetch(self) -> bool:
        return self.episode.frames.prefetch(self.frame, self.heading)


class Screen(PictureView):
    """Has its own decoder, so several may share a playhead. Past its end, it holds its last frame, dimmed."""

    opening = Signal()
    """The last episode has gone, and another is being opened."""
    opened = Signal()
    """`episode` is that of `video`, or None for good."""

    def __init__(self, shell: Shell, playhead: Playhead) -> None:
        super().__init__(shell.theme, "Frame")
        self.video: Video | None = None
        self.episode: Episode | None = None
        """None while it is being opened, and where it cannot be."""
        self._playhead = playhead
        self._feed = FrameDecoder[_FrameRequest](shell.jobs, lambda _, frame: self.show_frame(frame), self.show_message)
        self._open_clip = OpenClip(open_episode)
        playhead.changed.connect(self._follow)

    def show_video(self, video: Video | None) -> None:
        if video == self.video:
            return
        self.video, self.episode = video, None
        self._feed.cancel()
        self.show_message("")
        if video:
            self.opening.emit()
            self._feed.runner.run(lambda _: self._open_clip.load(video), self._take_episode, self._fail_to_open)
        else:
            self._feed.runner.run(lambda _: self._open_clip.unload())
            self.opened.emit()

    def shut_down(self) -> None:
        self.episode = None
        self._feed.cancel()
        self._open_clip.unload(for_good=True)

    def _take_episode(self, episode: Episode) -> None:
        self.episode = episode
        self.opened.emit()
        self._follow()

    def _fail_to_open(self, message: str) -> None:
        self.show_message(f"This episode cannot be played.\n\n{message}")
        self.opened.emit()

    def _follow(self) -> None:
        if self.episode:
            frame, last = self._playhead.frame, len(self.episode.frames) - 1
            self._feed.ask(_FrameRequest(self.episode, min(frame, last), self._playhead.heading, frame > last))

"""One episode's picture, which follows a playhead."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal

from ...core.analysis.montage import dimmed
from ...core.base.progress import Progress
from ...core.formats.video.source import Frame
from ...core.library.episodes import Episode, open_episode
from ...core.library.playback import Playhead
from ...core.library.reel import Reel
from ...core.runs import Video
from ..shell.context import Shell
from ..shell.jobs import Lane
from ..widgets.picture import PictureView


class _Request(NamedTuple):
    episode: Episode
    frame: int
    heading: int
    is_over: bool


class Screen(PictureView):
    """Decodes in a lane of its own, so several may share a playhead. Past its end, it holds its last frame, dimmed."""

    opened = Signal()
    """`episode` has changed."""

    def __init__(self, shell: Shell, playhead: Playhead) -> None:
        super().__init__(shell.theme, "Frame")
        self.video: Video | None = None
        self.episode: Episode | None = None
        """None while it is being opened, and where it cannot be."""
        self._playhead = playhead
        self._lane = Lane(shell.jobs)
        self._reel = Reel(open_episode)
        self._request: _Request | None = None
        playhead.changed.connect(self._follow)

    def show_video(self, video: Video | None) -> None:
        if video == self.video:
            return
        self.video, self.episode, self._request = video, None, None
        self._lane.cancel()
        self.show_message("")
        if video:
            self._lane.run(lambda _: self._reel.load(video), self._take_episode, self._fail_to_open)
        else:
            self._lane.run(lambda _: self._reel.eject())
            self.opened.emit()

    def shut_down(self) -> None:
        self.episode = self._request = None
        self._lane.cancel()
        self._reel.eject(for_good=True)

    def _take_episode(self, episode: Episode) -> None:
        self.episode = episode
        self.opened.emit()
        self._follow()

    def _fail_to_open(self, message: str) -> None:
        self.show_message(f"This episode cannot be played.\n\n{message}")
        self.opened.emit()

    def _follow(self) -> None:
        if not self.episode:
            return
        frames = self.episode.frames
        frame, last = self._playhead.frame, len(frames) - 1
        request = _Request(self.episode, min(frame, last), self._playhead.heading, frame > last)
        if request != self._request:
            self._request = request
            self._lane.run(lambda _: frames[request.frame], partial(self._take_frame, request), self.show_message)

    def _take_frame(self, request: _Request, frame: Frame) -> None:
        self.show_frame(dimmed(frame) if request.is_over else frame)
        if request is self._request:
            # Damage ahead is told when its frame is asked for.
            self._lane.run(partial(self._prefetch, request), failed=lambda _: None)

    def _prefetch(self, request: _Request, progress: Progress) -> None:
        while request is self._request and request.episode.frames.prefetch(request.frame, request.heading):
            progress.check()

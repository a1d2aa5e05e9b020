"""The pictures of a comparison, all of one frame."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPixmap, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from ....core.episodes.comparison import MOST_EPISODES, ComparisonMode, EpisodeComparison
from ....core.episodes.playback import Playhead
from ....core.formats.video.source import Frame
from ...playback.frame_decoder import FrameDecoder
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.controls import icon_button
from ...widgets.labels import ElidedLabel, LiveLabel
from ...widgets.picture import PictureView


class _StageRequest(NamedTuple):
    comparison: EpisodeComparison
    frame: int
    heading: int
    mode: ComparisonMode
    share: float

    def decode(self) -> "_Pictures":
        return self, self.comparison.pictures(self.frame, self.mode, self.share)

    def approach(self) -> "_Pictures | None":
        near = self.comparison.approach(self.frame, self.mode, self.share)
        return (self, near) if near else None

    def prefetch(self) -> bool:
        return self.comparison.prefetch(self.frame, self.heading)


_Pictures = tuple[_StageRequest, list[Frame]]


class EpisodePicture(QWidget):
    def __init__(self, shell: Shell, remove: Callable[[], object]) -> None:
        super().__init__()
        self.title, self.status = ElidedLabel(kind="title"), LiveLabel(tone="muted")
        self.status.gives_way = Qt.TextElideMode.ElideRight  # cut in the middle, frame 73/100 reads as 73/1
        self.picture = PictureView(shell.theme, "Frame")
        self.picture.setMinimumSize(40, 24)
        self.remove = icon_button(shell.theme, "close", "Take this episode out", remove)
        self._swatch = QLabel(scaledContents=True)
        self._swatch.setFixedSize(3, 2 * self.fontMetrics().height() - 2)
        words = QVBoxLayout()
        words.setSpacing(0)
        for label in self.title, self.status:
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            words.addWidget(label)
        head = QHBoxLayout()
        head.setSpacing(SPACE - 2)
        head.addWidget(self._swatch)
        head.addLayout(words, 1)
        head.addWidget(self.remove)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACE // 2)
        column.addLayout(head)
        column.addWidget(self.picture, 1)

    def set_colour(self, colour: QColor) -> None:
        patch = QPixmap(1, 1)
        patch.fill(colour)
        self._swatch.setPixmap(patch)


class Stage(QWidget):
    """One job decodes all of a frame's pictures, so they never show different steps."""

    def __init__(self, shell: Shell, playhead: Playhead, remove: Callable[[int], object]) -> None:
        super().__init__()
        self._shell, self._playhead, self._remove = shell, playhead, remove
        self._feed = FrameDecoder(shell.jobs, playhead, self._request_for, self._take, self._set_message)
        self._comparison: EpisodeComparison | None = None
        self._mode, self._share = ComparisonMode.SIDE_BY_SIDE, 0.5
        self.tiles: list[EpisodePicture] = []
        self.merged = PictureView(shell.theme, "Both episodes")
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(SPACE, 0, SPACE, 0)
        self._grid.setSpacing(SPACE)
        self._arrangement: object = None

    def show_comparison(self, comparison: EpisodeComparison, mode: ComparisonMode, share: float) -> None:
        entries = comparison.entries
        if comparison is not self._comparison:  # The last one's pictures must not stand under these titles.
            self._set_message("")
            for tile in self.tiles:
                tile.status.setText("")
        self._comparison, self._share = comparison, share
        self._mode = mode if len(entries) == 2 else ComparisonMode.SIDE_BY_SIDE
        while len(self.tiles) < len(entries):
            self.tiles.append(EpisodePicture(self._shell, partial(self._remove, len(self.tiles))))
        for tile, entry in zip(self.tiles, entries, strict=False):
            tile.title.setText(entry.title)
        self._arrange()
        self._feed.follow()

    def freeze(self) -> None:
        """Lets go of the comparison, and keeps its last pictures and titles until the next."""
        self._feed.cancel()
        self._comparison = None

    def set_colours(self, colours: Sequence[QColor]) -> None:
        for tile, colour in zip(self.tiles, colours, strict=False):
            tile.set_colour(colour)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        if not self._comparison:
            return
        count = len(self._comparison.entries)
        merging = self._mode is not ComparisonMode.SIDE_BY_SIDE
        columns = 2 if merging else max(range(1, min(count, 5) + 1), key=self._picture_width)
        if (count, merging, columns) == self._arrangement:
            return
        self._arrangement = count, merging, columns
        for number, tile in enumerate(self.tiles):
            self._grid.removeWidget(tile)
            if number < count:
                self._grid.addWidget(tile, *divmod(number, columns))
            tile.setVisible(number < count)
            tile.picture.setVisible(not merging)
        self._grid.addWidget(self.merged, MOST_EPISODES, 0, 1, columns)
        self.merged.setVisible(merging)
        for line in range(MOST_EPISODES):
            self._grid.setColumnStretch(line, int(line < columns))
            self._grid.setRowStretch(line, int(not merging and line * columns < count))
        self._grid.setRowStretch(MOST_EPISODES, int(merging))

    def _picture_width(self, columns: int) -> float:
        """With so many columns. A row is preferred to a stack that is only a little larger."""
        assert self._comparison
        rows, frames = -(-len(self._comparison.entries) // columns), self._comparison.episodes[0].frames
        height = self.height() / rows - 3 * self.fontMetrics().height()
        return min(self.width() / columns, height * frames.width / frames.height) * (1.2 if rows == 1 else 1)

    def _request_for(self, frame: int) -> _StageRequest | None:
        if not self._comparison:
            return None
        return _StageRequest(self._comparison, frame, self._playhead.heading, self._mode, self._share)

    def _take(self, decoded: _Pictures) -> None:
        request, pictures = decoded
        views = [tile.picture for tile in self.tiles] if request.mode is ComparisonMode.SIDE_BY_SIDE else [self.merged]
        for view, picture in zip(views, pictures, strict=False):
            view.show_frame(picture)
        for tile, status in zip(self.tiles, request.comparison.statuses(request.frame), strict=False):
            tile.status.setText(status)

    def _set_message(self, message: str) -> None:
        for view in self.merged, *(tile.picture for tile in self.tiles):
            view.show_message(message)

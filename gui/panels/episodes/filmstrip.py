"""A thumbnail for each recorded episode of a run. The one under the pointer scrubs with it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, QSizeF, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QImage, QMouseEvent, QPainter, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractItemView, QListView, QStyledItemDelegate, QStyleOptionViewItem

from ....core.base.errors import InputError
from ....core.base.numbers import rough_text
from ....core.base.progress import Progress
from ....core.episodes.episode import Episode, open_episode
from ....core.episodes.kinds import kind_if_made_later
from ....core.episodes.open_clip import OpenClip
from ....core.episodes.step_labels import place_text
from ....core.remote.fetching import unfetched
from ....core.runs import Video
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, small_font
from ...widgets.picture import as_image
from ...widgets.table import Index

NARROWEST, WIDEST, PICTURE_HEIGHT = 72, 132, 72
MOST_KEPT = 400
SUPERSEDED_OPACITY = 0.45
_NOT_FETCHED = QImage()


class Filmstrip(QListView):
    picked = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.setAccessibleName("Filmstrip")
        self.setObjectName("bare")
        self.setFont(small_font(self.font()))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(PICTURE_HEIGHT + 2 * self.fontMetrics().height() + 2 * SPACE + 4)
        self._titles = QStringListModel(self)
        self.setModel(self._titles)
        self.setItemDelegate(_Cell(self))
        self.theme, self.colour = shell.theme, QColor()
        self.videos: Sequence[Video] = ()
        self.chosen: Video | None = None
        self.thumbnails: dict[Video, QImage] = {}
        """Each episode's last frame, which tells how it ended. A null image where it cannot be read."""
        self.scrubbed: tuple[Video, int, QImage] | None = None
        self._runner, self._scrub_runner = LatestJobRunner(shell.jobs), LatestJobRunner(shell.jobs)
        self._open_clip, self._scrub_clip = OpenClip(open_episode), OpenClip(open_episode)
        self.clicked.connect(self._pick)
        shell.workspace.fetched.connect(self._forget_unfetched)
        self.horizontalScrollBar().valueChanged.connect(self._fetch_next)

    @property
    def cell_size(self) -> QSize:
        width = min(max((self.width() - SPACE // 2) // max(len(self.videos), 1), NARROWEST), WIDEST)
        return QSize(width, PICTURE_HEIGHT + 2 * self.fontMetrics().height() + SPACE)

    def show_videos(self, videos: Sequence[Video], chosen: Video | None, colour: QColor) -> None:
        # First, since a new list may take the scroll bar away, which resizes the strip at once.
        moved, self.chosen, self.colour = chosen != self.chosen, chosen, colour
        if videos != self.videos:
            scrolled, self.videos = self.horizontalScrollBar().value(), videos
            self._titles.setStringList([place_text(video, "short") for video in videos])
            self.doItemsLayout()
            self.horizontalScrollBar().setValue(scrolled)
        if moved and not self.underMouse():
            self._scroll_to_chosen()
        self._fetch_next()

    def shut_down(self) -> None:
        for clip in self._open_clip, self._scrub_clip:
            clip.unload(for_good=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.doItemsLayout()
        self._scroll_to_chosen()
        self._fetch_next()

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turn = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - (turn.x() or turn.y()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.isValid():
            self._stop_scrubbing()
            return
        video, area = self.videos[index.row()], _picture_area(self.visualRect(index))
        share = min(max((event.position().x() - area.left()) / area.width(), 0), 1)
        frame = round(share * (video.frames - 1))
        work = partial(_still, self._scrub_clip, video, frame, self.devicePixelRatioF())
        self._scrub_runner.run(work, partial(self._show_scrubbed, video, frame))

    def leaveEvent(self, event: QEvent) -> None:
        self._stop_scrubbing()

    def _scroll_to_chosen(self) -> None:
        if self.chosen:
            self.scrollTo(self._titles.index(self.videos.index(self.chosen)))

    def _pick(self, index: Index) -> None:
        self.picked.emit(self.videos[index.row()])

    def _show_scrubbed(self, video: Video, frame: int, image: QImage) -> None:
        self.scrubbed = video, frame, image
        self.viewport().update()

    def _stop_scrubbing(self) -> None:
        self._scrub_runner.cancel()
        self._scrub_runner.run(lambda _: self._scrub_clip.unload())
        self.scrubbed = None
        self.viewport().update()

    def _forget_unfetched(self) -> None:
        self.thumbnails = {video: image for video, image in self.thumbnails.items() if image is not _NOT_FETCHED}
        self._fetch_next()

    def _fetch_next(self) -> None:
        """One at a time, and only those in view."""
        self.viewport().update()
        first = max(self.indexAt(QPoint(0, SPACE)).row(), 0)
        in_view = self.videos[first : first + self.width() // self.cell_size.width() + 2]
        video = next((video for video in in_view if video not in self.thumbnails), None)
        if video:
            work = partial(self._thumbnail, video, self.devicePixelRatioF())
            self._runner.run(work, partial(self._keep, video))

    def _thumbnail(self, video: Video, ratio: float, progress: Progress) -> QImage:
        """In a worker."""
        try:
            return self.thumbnails.get(video) or _still(self._open_clip, video, video.frames - 1, ratio, progress)
        finally:
            self._open_clip.unload()

    def _keep(self, video: Video, image: QImage) -> None:
        self.thumbnails[video] = image
        if len(self.thumbnails) > MOST_KEPT:
            del self.thumbnails[next(iter(self.thumbnails))]
        self._fetch_next()


class _Cell(QStyledItemDelegate):
    def __init__(self, strip: Filmstrip) -> None:
        super().__init__(strip)
        self._strip = strip

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._strip.cell_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        strip, colours = self._strip, self._strip.theme.colours
        video, area = strip.videos[index.row()], _picture_area(option.rect)
        scrubbed = strip.scrubbed if strip.scrubbed and strip.scrubbed[0] == video else None
        image = scrubbed[2] if scrubbed else strip.thumbnails.get(video)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(QColor(colours.muted))
        painter.fillRect(area, QColor(colours.raised))
        if image is not None and image.isNull():
            painter.drawText(
                area, Qt.AlignmentFlag.AlignCenter, "not fetched" if image is _NOT_FETCHED else "unreadable"
            )
        elif image is not None:
            fitted = QRectF(
                area.topLeft(), QSizeF(image.size()).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            fitted.moveCenter(area.center())
            painter.setOpacity(SUPERSEDED_OPACITY if video.superseded and not scrubbed else 1.0)
            painter.drawImage(fitted, image)
            painter.setOpacity(1.0)
        badge = "superseded" if video.superseded else kind_if_made_later(video)
        if badge and not scrubbed:
            label = QRectF(area.left(), area.top(), area.width(), painter.fontMetrics().height() + 2)
            painter.fillRect(label, QColor(colours.raised))
            painter.drawText(label, Qt.AlignmentFlag.AlignCenter, str(badge))
        outcome = "" if video.episode_return is None else f"return {rough_text(video.episode_return)}"
        if scrubbed:
            outcome, share = f"frame {scrubbed[1]:,}", scrubbed[1] / max(video.frames - 1, 1)
            painter.fillRect(QRectF(area.left(), area.bottom() - 3, area.width() * share, 3), strip.colour)
        if video == strip.chosen:
            painter.setPen(QPen(strip.colour, 2))
            painter.drawRect(area)
        line = QRectF(area.left() - 2, area.bottom() + 2, area.width() + 4, painter.fontMetrics().height())
        for text, ink in (place_text(video, "short"), colours.text), (outcome, colours.muted):
            painter.setPen(QColor(ink))
            painter.drawText(line, Qt.AlignmentFlag.AlignCenter, fitted_caption(text, painter.fontMetrics(), line))
            line.translate(0, line.height())
        painter.restore()


def fitted_caption(text: str, metrics: QFontMetrics, line: QRectF) -> str:
    """The word before a number goes first: cut in the middle, "return -1,190" would lose its sign."""
    word, _, number = text.partition(" ")
    if word in ("return", "frame") and metrics.horizontalAdvance(text) >= int(line.width()):
        return metrics.elidedText(number, Qt.TextElideMode.ElideRight, int(line.width()))
    return metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(line.width()))


def _picture_area(cell: QRect) -> QRectF:
    return QRectF(cell.left() + SPACE / 2, cell.top() + SPACE / 2, cell.width() - SPACE / 2 - 1, PICTURE_HEIGHT)


def _still(clip: OpenClip[Video, Episode], video: Video, frame: int, ratio: float, _: Progress) -> QImage:
    if unfetched([video.file]):  # merely passing over it must not fetch it
        return _NOT_FETCHED
    try:
        frames = clip.load(video).frames
        image = as_image(frames[min(frame, len(frames) - 1)])
    except (InputError, OSError):  # the replay says why, when the episode is opened
        return QImage()
    size = QSize(WIDEST, PICTURE_HEIGHT) * ratio
    return image.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)

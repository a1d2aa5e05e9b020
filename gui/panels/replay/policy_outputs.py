"""What a checkpoint answered about the episode shown, at the playhead."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QVBoxLayout, QWidget

from ....core.episodes.disagreement import disagreement, greatest_disagreements
from ....core.episodes.frame_signals import action_at, observed_pictures
from ....core.episodes.playback import Playhead
from ....core.episodes.saliency import Saliency, overlaid
from ....core.formats.video.source import Frame
from ....core.runs.signals import EpisodeSignals
from ....core.workspace.replay.frame_marks import FrameMarks
from ...playback.track import Track
from ...shell.theme import SPACE, Theme
from ...widgets.controls import icon_button
from ...widgets.labels import ElidedLabel
from ...widgets.picture import as_image
from ...widgets.stack import stack
from .readout import Readout

OVERLAY_SIDE = 148


class _Section(QWidget):
    def __init__(self, theme: Theme, dismiss: Callable[[], object], *parts: QWidget) -> None:
        super().__init__()
        self.title = ElidedLabel(kind="title")
        head = QHBoxLayout()
        head.setContentsMargins(SPACE, 0, SPACE // 2, 0)
        head.addWidget(self.title, 1)
        head.addWidget(icon_button(theme, "close", "Dismiss", dismiss))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, SPACE)
        column.setSpacing(0)
        column.addLayout(head)
        for part in parts:
            column.addWidget(part)
        self.hide()

    def open(self, title: str) -> None:
        self.title.setText(title)
        self.show()


class PolicyOutputsView(QWidget):
    def __init__(self, theme: Theme, playhead: Playhead, marks: FrameMarks) -> None:
        super().__init__()
        self._theme, self._playhead, self._marks = theme, playhead, marks
        self._played: EpisodeSignals | None = None
        self.predicted: EpisodeSignals | None = None
        self.saliency: Mapping[str, Saliency] = {}
        self.would_do = Readout(theme, "Its action here")
        self.disagreement = Track(theme, playhead, "Disagreement", spans=(0, 1))
        self.values = Track(theme, playhead, "Its value")
        self.depends = {
            name: Readout(theme, f"{name.title()} depends on", OVERLAY_SIDE) for name in ("action", "value")
        }
        self._predicted_section = _Section(theme, self.drop_predicted, self.would_do, self.disagreement, self.values)
        both = QWidget()
        self._both = QBoxLayout(QBoxLayout.Direction.TopToBottom, both)
        self._both.setContentsMargins(0, 0, 0, 0)
        self._both.setSpacing(0)
        for readout in self.depends.values():
            self._both.addWidget(readout, 1)
        self._saliency_section = _Section(theme, self.drop_saliency, both)
        stack(self, self._predicted_section, self._saliency_section)
        playhead.changed.connect(self._read)

    def start_afresh(self, played: EpisodeSignals | None) -> None:
        self._played = played
        self.drop_predicted()
        self.drop_saliency()

    def show_predicted(self, played: EpisodeSignals, whose: str, predicted: EpisodeSignals) -> None:
        """An answer about an episode that is no longer shown is dropped."""
        if played is self._played:
            self.predicted, amounts = predicted, disagreement(played, predicted)
            self.disagreement.show_values(amounts.round(4))
            self._marks.set_marks("opinion", greatest_disagreements(amounts))
            self._predicted_section.open(f"Actions of {whose}")
            self.would_do.start_afresh()
            self.set_colour(self.values.colour)
            self._read()

    def show_saliency(self, played: EpisodeSignals, whose: str, saliency: Mapping[str, Saliency]) -> None:
        if played is self._played:
            self.saliency, ways = saliency, QBoxLayout.Direction
            self._both.setDirection(ways.TopToBottom if saliency["action"].vectors else ways.LeftToRight)
            self._saliency_section.open(f"Saliency: {whose}")
            for name, readout in self.depends.items():
                readout.setVisible(name in saliency)
                readout.start_afresh()
            self._read()

    def drop_predicted(self) -> None:
        self.predicted = None
        self._predicted_section.hide()
        self._marks.set_marks("opinion", ())

    def drop_saliency(self) -> None:
        self.saliency = {}
        self._saliency_section.hide()

    def set_colour(self, colour: QColor) -> None:
        """The episode's. The other checkpoint takes the colour of text, which no run has."""
        other = QColor(self._theme.colours.text)
        self.would_do.colour = self.disagreement.colour = other
        self.values.colour = colour
        for readout in self.depends.values():
            readout.colour = colour
        if self._played and self.predicted:
            lines = (self._played.values, None), (self.predicted.values, other)
            self.values.show_lines([(values, ink) for values, ink in lines if values is not None])
            self.values.setAccessibleName("Its value" if self._played.values is None else "Value: recorded, its own")
            self.values.setVisible(self.predicted.values is not None)
        self.update()

    def _read(self) -> None:
        if played := self._played:
            frame = min(self._playhead.frame, played.steps)
            if self.predicted:
                self.would_do.show_readings(action_at(self.predicted, frame))
            for name, saliency in self.saliency.items():
                overlays = [overlaid(_seen(played, key, frame), heat[frame]) for key, heat in saliency.images.items()]
                self.depends[name].show_readings(
                    saliency.bars(frame, played.observation_names), list(map(as_image, overlays))
                )


def _seen(played: EpisodeSignals, key: str, frame: int) -> Frame:
    """Of stacked frames, the newest."""
    return observed_pictures(replace(played, observations={key: played.observations[key]}), frame)[-1]

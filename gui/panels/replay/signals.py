"""Everything that was recorded beside the frames, at the playhead."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from ....core.episodes.episode import values_note
from ....core.episodes.frame_signals import action_at, counters_at, observation_at, observed_pictures, tracks
from ....core.episodes.playback import Playhead
from ....core.runs.signals import EpisodeSignals
from ...playback.track import Track
from ...shell.theme import SPACE, Theme, small_font
from ...widgets.labels import Label
from ...widgets.picture import as_image
from .readout import Readout


class SignalsView(QScrollArea):
    def __init__(self, theme: Theme, playhead: Playhead, heading: QWidget) -> None:
        """`heading` stands above the signals, and scrolls with them."""
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Signals")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._theme, self._playhead = theme, playhead
        self._signals: EpisodeSignals | None = None
        self._colour = QColor()
        self.tracks: dict[str, Track] = {}
        self.action, self.counters, self.observation = self._readouts = [
            Readout(theme, title) for title in ("Action", "Counters", "Observation")
        ]
        self._content = content = QWidget()
        self.setWidget(content)
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(heading)
        self.values_note = Label(tone="muted", wrap=True)
        self.values_note.setFont(small_font(self.font()))
        self.values_note.setContentsMargins(SPACE, 0, SPACE, SPACE // 2)
        self._column.addWidget(self.values_note)
        for readout in self._readouts:
            self._column.addWidget(readout)
            readout.hide()
        self._column.addStretch()
        playhead.changed.connect(self._read)

    def clear(self) -> None:
        """It keeps its room, so that the picture does not jump between two episodes."""
        self._signals = None
        self._content.hide()

    def show_signals(self, signals: EpisodeSignals | None) -> None:
        self._signals = signals
        self._content.show()
        self.setVisible(signals is not None)
        self.values_note.setText(values_note(signals))
        self.values_note.setVisible(bool(self.values_note.text()))
        plotted = tracks(signals) if signals else {}
        for title, values in plotted.items():
            if title not in self.tracks:
                self.tracks[title] = Track(self._theme, self._playhead, title)
                self._column.insertWidget(len(self.tracks), self.tracks[title])
            self.tracks[title].show_values(values)
        for title, track in self.tracks.items():
            track.setVisible(title in plotted)
        for readout in self._readouts:
            readout.start_afresh()
        self.set_colour(self._colour)
        self._read()

    def set_colour(self, colour: QColor) -> None:
        self._colour = colour
        parts: list[Track | Readout] = [*self.tracks.values(), *self._readouts]
        for part in parts:
            if part.colour != colour:
                part.colour = colour
                part.update()

    def _read(self) -> None:
        if signals := self._signals:
            frame = min(self._playhead.frame, signals.steps)
            self.action.show_readings(action_at(signals, frame))
            self.counters.show_readings(counters_at(signals, frame))
            pictures = [as_image(picture) for picture in observed_pictures(signals, frame)]
            self.observation.show_readings(observation_at(signals, frame), pictures)

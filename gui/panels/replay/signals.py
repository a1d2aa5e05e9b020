"""Everything that was recorded beside the frames, at the playhead."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from ....core.episodes.episode import values_note
from ....core.episodes.frame_signals import (
    SignalValue,
    action_at,
    counters_at,
    observation_at,
    observed_pictures,
    tracks,
)
from ....core.episodes.playback import Playhead
from ....core.runs.signals import EpisodeSignals
from ...playback.track import Track
from ...shell.theme import SPACE, Theme, small_font
from ...widgets.labels import Label
from ...widgets.picture import as_image
from .lanes import AgentLane
from .readout import Readout
from .signal_plots import SignalPlots

_READOUTS = "Action", "Counters", "Observation"


class SignalsView(QScrollArea):
    agent_chosen = Signal(str)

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
        self.lanes: dict[str, AgentLane] = {}
        self._agent = ""
        self.action, self.counters, self.observation = self._readouts = [Readout(theme, title) for title in _READOUTS]
        self._content = content = QWidget()
        self.setWidget(content)
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(heading)
        self._lane_column = QVBoxLayout()
        self._column.addLayout(self._lane_column)
        self.plots = SignalPlots(theme, playhead)
        self._column.addWidget(self.plots)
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
                self._column.insertWidget(len(self.tracks) + 1, self.tracks[title])
            self.tracks[title].setAccessibleName(f"Team {title.lower()}" if signals and signals.agents else title)
            self.tracks[title].show_values(values)
        for title, track in self.tracks.items():
            track.setVisible(title in plotted)
        self._show_lanes(signals)
        self.plots.show_signals(signals)
        self.set_colour(self._colour)
        self.choose_agent(self._agent if self._agent in self.lanes else next(iter(self.lanes), ""))

    def choose_agent(self, agent: str) -> None:
        """The readouts are that agent's."""
        self._agent = agent
        for name, lane in self.lanes.items():
            lane.is_chosen = name == agent
            lane.update()
        for readout, title in zip(self._readouts, _READOUTS, strict=True):
            readout.setAccessibleName(f"{title} of {agent}" if agent else title)
            readout.start_afresh()
        if agent:
            self.counters.setAccessibleName(f"Counters of {agent} and the team")
        self.agent_chosen.emit(agent)
        self._read()

    def _show_lanes(self, signals: EpisodeSignals | None) -> None:
        for lane in self.lanes.values():
            lane.hide()
            lane.deleteLater()
        agents = signals.agents if signals else ()
        self.lanes = {agent: AgentLane(self._theme, self._playhead, signals, agent) for agent in agents if signals}
        for lane in self.lanes.values():
            lane.chosen.connect(self.choose_agent)
            self._lane_column.addWidget(lane)

    def set_colour(self, colour: QColor) -> None:
        self._colour = colour
        parts: list[Track | Readout] = [*self.tracks.values(), *self.lanes.values(), *self._readouts]
        for part in parts:
            if part.colour != colour:
                part.colour = colour
                part.update()

    def _read(self) -> None:
        if signals := self._signals:
            frame = min(self._playhead.frame, signals.steps)
            lane = self.lanes.get(self._agent)
            signals = lane.signals if lane else signals
            is_absent = lane and not lane.acts[frame] and frame < signals.steps
            self.action.show_readings(
                [SignalValue("None: it is absent", "")] if is_absent else action_at(signals, frame)
            )
            self.counters.show_readings(counters_at(signals, frame))
            pictures = [as_image(picture) for picture in observed_pictures(signals, frame)]
            self.observation.show_readings(observation_at(signals, frame), pictures)

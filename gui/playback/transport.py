"""The clock that drives a playhead, and the controls under the picture."""

import math
import time
from collections.abc import Sequence

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QWidget

from ...core.base.paint_gate import paint_gate
from ...core.base.refresh_throttle import RefreshThrottle
from ...core.episodes.playback import SPEEDS, Playhead
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.controls import ICON_SIZE, Choice, menu_button
from ..widgets.labels import LiveLabel

SHORTEST_TICK_MS = 15
REPLAY_DRAWING_SHARE = 0.35
"""More than the plots get, so that they give way: a skipped frame shows, and a later point does not."""
READOUT_EVERY_S = 0.25
"""Beside training. The numbers, plots and seek bar cost twice as much to draw as the picture."""
ROOMY_WIDTH = 360


class Clock(QObject):
    """Wakes when the next frame is due."""

    def __init__(self, parent: QObject, playhead: Playhead) -> None:
        super().__init__(parent)
        self._playhead = playhead
        self._since = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._throttle = RefreshThrottle(SHORTEST_TICK_MS / 1000, SHORTEST_TICK_MS / 1000, REPLAY_DRAWING_SHARE)
        self._shortest_tick_ms = SHORTEST_TICK_MS
        self._next_readout = 0.0
        self._stopped = False
        playhead.changed.connect(self._update_timer)
        playhead.stepped.connect(self._update_timer)

    def set_stopped(self, stopped: bool) -> None:
        self._stopped = stopped
        self._update_timer()

    def _update_timer(self) -> None:
        if self._playhead.playing and not self._stopped:
            self._since = time.monotonic()
            self._timer.start(max(math.ceil(self._playhead.seconds_to_next_frame * 1000), self._shortest_tick_ms))
        else:
            self._timer.stop()

    def _tick(self) -> None:
        now = time.monotonic()
        self._shortest_tick_ms = round(1000 * self._throttle.next_interval_s())
        quietly = paint_gate.delays_training and now < self._next_readout
        if not quietly:
            self._next_readout = now + READOUT_EVERY_S
        with paint_gate.closed():
            self._playhead.advance(now - self._since, quietly)
        self._since = now


class TransportBar(QWidget):
    def __init__(self, shell: Shell, playhead: Playhead, saving: Sequence[str]) -> None:
        """`saving` are the ids of the commands behind its save button."""
        super().__init__()
        self._shell, self._playhead = shell, playhead
        self.setAutoFillBackground(True)  # or all that is behind the frame number is painted with it
        self.buttons = {name: self._button(name) for name in ("first", "back", "play", "forward", "last", "loop")}
        self.position = LiveLabel()
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.position.setAccessibleName("Frame number")
        self.speed = Choice("Speed", {speed: f"{speed:g}×" for speed in SPEEDS}, playhead.set_speed)
        self.speed.setFixedWidth(self.fontMetrics().horizontalAdvance("0.25×") + 4 * SPACE)
        self.save = menu_button(shell.theme, "save", "Save", map(shell.commands.action, saving))
        row = QHBoxLayout(self)
        row.setContentsMargins(SPACE // 2, 0, SPACE // 2, SPACE // 2)
        row.setSpacing(0)
        *moving, loop = self.buttons.values()
        for widget in *moving, self.position, self.speed, loop, self.save:
            row.addWidget(widget, int(widget is self.position))
        self._shown_state: object = None
        playhead.changed.connect(self._follow)
        self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where it is narrow, the frame number needs their room."""
        for name in "first", "last":
            self.buttons[name].setVisible(self.width() >= ROOMY_WIDTH)

    def _button(self, name: str) -> QToolButton:
        button = QToolButton(autoRaise=True)
        button.setDefaultAction(self._shell.commands.action(f"replay.{name}"))
        button.setAccessibleName(button.text())
        button.setIconSize(ICON_SIZE)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setAutoRepeat(name in ("back", "forward"))
        return button

    def _follow(self) -> None:
        playhead = self._playhead
        self.position.setText(f"{playhead.frame} / {playhead.count - 1}" if playhead.count else "")
        self.position.setToolTip(f"Frame {playhead.frame}, at {playhead.seconds:.2f} s. The first frame is 0.")
        state = playhead.playing, playhead.speed, playhead.looping, playhead.marked, playhead.count
        if state != self._shown_state:
            self._shown_state = state
            self.speed.show_value(playhead.speed)
            self._shell.theme.set_icon(self.buttons["play"].defaultAction(), "pause" if playhead.playing else "play")
            self._shell.commands.refresh()

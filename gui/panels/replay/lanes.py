"""A lane for each agent of a team."""

from functools import cached_property
from typing import cast

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QFont, QMouseEvent, QPainter

from ....core.base.numbers import number_text
from ....core.episodes.agents import signals_of, statuses
from ....core.episodes.frame_signals import action_text, is_choice
from ....core.episodes.playback import Playhead
from ....core.runs import Floats
from ....core.runs.agents import AgentStatus
from ....core.runs.signals import EpisodeSignals
from ...playback.track import WIDEST_VALUE, Track
from ...shell.theme import SPACE, Theme, faded

ACTIONS_HEIGHT = 6


class AgentLane(Track):
    """Its line is the value and its bars are the rewards. The band below has a colour for each action."""

    chosen = Signal(str)

    def __init__(self, theme: Theme, playhead: Playhead, team: EpisodeSignals, agent: str) -> None:
        super().__init__(theme, playhead, agent)
        self.agent, self.signals = agent, signals_of(team, agent)
        self.acts = statuses(team, agent) == AgentStatus.ACTING
        self.is_chosen = self._seeks = False
        self.setFixedHeight(self.minimumHeight() + ACTIONS_HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip("Line: value estimate (V). Bars: rewards (r). Band: actions. Click to see this agent's details")
        self.show_lines([] if self.signals.values is None else [(self.signals.values, None)])

    def readings(self) -> list[str]:
        """At the playhead: the action, the reward and the value."""
        signals, frame = self.signals, min(self.playhead.frame, self.signals.steps)
        value = [] if signals.values is None or np.isnan(signals.values[frame]) else [signals.values[frame]]
        is_narrow = self.fontMetrics().horizontalAdvance(f"reward {WIDEST_VALUE[:6]}") > self._column_width
        reward, worth = ("r", "V") if is_narrow else ("reward", "value")
        estimate = [f"{worth} {number_text(each, 3)}" for each in value]
        if frame == signals.steps:
            return ["", "", *estimate]
        if not self.acts[frame]:
            return ["absent"]
        return [action_text(signals, frame), f"{reward} {number_text(signals.rewards[frame], 3)}", *estimate]

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.chosen.emit(self.agent)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Its title chooses it without moving the playhead."""
        self.chosen.emit(self.agent)
        self._seeks = event.position().y() >= self._top
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._seeks:
            super().mouseMoveEvent(event)

    def paint_beneath(self, painter: QPainter, area: QRectF) -> None:
        colours, rewards = self.theme.colours, np.nan_to_num(self.signals.rewards, posinf=0, neginf=0)
        # A step for each column of pixels at most. Its bar is the largest reward from there to the next.
        starts, steps = np.unique(self.x_of(np.arange(len(rewards), dtype=float)).astype(int), return_index=True)
        if not len(steps):
            return
        highs, lows = np.maximum.reduceat(rewards, steps).clip(0), np.minimum.reduceat(rewards, steps).clip(None, 0)
        scale = area.height() / ((highs.max() - lows.min()) or 1)
        zero = area.bottom() + lows.min() * scale
        for left, width, step, high, low in zip(
            starts, np.diff(starts, append=area.right()), steps, highs, lows, strict=True
        ):
            if self.acts[step]:
                self._paint_action(painter, QRectF(left, area.bottom() + 1, width, ACTIONS_HEIGHT - 1), step)
            else:
                painter.fillRect(QRectF(left, area.top(), width, area.height()), QColor(colours.window))
            bar = width - (width > 3)
            painter.fillRect(QRectF(left, zero - high * scale, bar, high * scale), faded(colours.good, 0.35))
            painter.fillRect(QRectF(left, zero, bar, -low * scale), faded(colours.bad, 0.35))

    def paint_playhead(self, painter: QPainter, x: float) -> None:
        if self.is_chosen:
            painter.fillRect(QRectF(2, 2, 2, self.height() - 2 - SPACE // 2), self.colour)
        font = QFont(self.font())
        font.setBold(self.is_chosen)
        painter.setFont(font)
        painter.setPen(QColor(self.theme.colours.text if self.is_chosen else self.theme.colours.muted))
        name = painter.fontMetrics().elidedText(self.agent, Qt.TextElideMode.ElideMiddle, self.width() // 4)
        painter.drawText(QPointF(SPACE, self._baseline), name)
        painter.setFont(self.font())
        super().paint_playhead(painter, x)

    @property
    def _column_width(self) -> float:
        return (self.width() - 2 * SPACE) / 4

    @property
    def _plot_height(self) -> int:
        return super()._plot_height - ACTIONS_HEIGHT

    def _paint_title(self, painter: QPainter) -> None:
        """It changes with the choice, so it is no part of the backdrop."""

    def _paint_values(self, painter: QPainter) -> None:
        """In three columns, so that they hold still while it plays."""
        width, frame, metrics = self._column_width, self.playhead.frame, self.fontMetrics()
        painter.setPen(QColor(self.theme.colours.text))
        for column, text in enumerate(self.readings(), 1):
            left, room = SPACE + column * width, width
            if column == 1 and frame < self.signals.steps and self.acts[frame]:
                self._paint_action(painter, QRectF(left, self._baseline - SPACE, SPACE, SPACE), frame)
                left, room = left + 1.5 * SPACE, room - 2 * SPACE
            painter.drawText(
                QPointF(left, self._baseline), metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(room))
            )

    def _paint_action(self, painter: QPainter, place: QRectF, step: int) -> None:
        """A choice has a colour of its own. Any other action is as strong as its first number is high."""
        colours, actions = self.theme.colours, next(iter(self.signals.actions.values()))
        if is_choice(actions):
            painter.fillRect(place, QColor(colours.runs[actions[step].item() % len(colours.runs)]))
        else:
            painter.fillRect(place, faded(colours.text, 0.1 + 0.8 * self._strengths[step]))

    @cached_property
    def _strengths(self) -> Floats:
        actions = next(iter(self.signals.actions.values()))
        first: Floats = np.nan_to_num(actions.reshape(len(actions), -1)[:, 0].astype(float))
        return cast(Floats, (first - first.min()) / (np.ptp(first) or 1))

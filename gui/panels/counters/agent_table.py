"""The current counters of a team's agents, with a row for each agent."""

from collections.abc import Mapping

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ....core.base.numbers import number_text
from ....core.runs.agents import agent_key, split_agent_key
from ....core.runs.stacks import COUNTER_PREFIX
from ...shell.theme import SPACE, Theme

MOST_AGENTS = 6
NARROWEST_COLUMN = 90
_Align = Qt.AlignmentFlag


class AgentTable(QWidget):
    clicked = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Current counter values of each agent")
        self._theme, self._pitch = theme, self.fontMetrics().height() + 4
        self.rows: dict[str, dict[str, float]] = {}

    def show_values(self, values: Mapping[str, float]) -> None:
        """By the tags of agents' counters."""
        self.rows = {}
        for tag, value in values.items():
            agent, name = split_agent_key(tag.removeprefix(COUNTER_PREFIX))
            self.rows.setdefault(str(agent), {})[name] = value
        self.setAccessibleDescription(", ".join(f"{tag} {number_text(value)}" for tag, value in values.items()))
        self.setFixedHeight((min(len(self.rows), MOST_AGENTS) + 1) * self._pitch + SPACE if values else 0)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for place, _, tag in self._cells():
            if tag and place.contains(event.position().toPoint()):
                self.clicked.emit(tag)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        with QPainter(self) as painter:
            for place, text, tag in self._cells():
                if place.top():
                    painter.fillRect(place, QColor(colours.surface))
                inside = place.adjusted(SPACE, 0, -SPACE, 0)
                side = _Align.AlignRight if place.left() > SPACE else _Align.AlignLeft
                shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, inside.width())
                painter.setPen(QColor(colours.text if tag else colours.muted))
                painter.drawText(inside, side | _Align.AlignVCenter, shown)

    def _cells(self) -> list[tuple[QRect, str, str]]:
        """The place, text and tag of each. The corner says if some do not fit."""
        agents = list(self.rows)[:MOST_AGENTS]
        every_name = list(dict.fromkeys(name for row in self.rows.values() for name in row))
        names = every_name[: max(self.width() // NARROWEST_COLUMN - 1, 1)]
        is_whole = len(agents) == len(self.rows) and names == every_name
        lines = [[(text, "") for text in ("" if is_whole else "More below", *names)]]
        for agent in agents:
            row = self.rows[agent]
            own = {
                name: (number_text(value, 3), COUNTER_PREFIX + agent_key(agent, name)) for name, value in row.items()
            }
            lines.append([(agent, ""), *(own.get(name, ("", "")) for name in names)])
        width = (self.width() - 3 * SPACE // 2) // (len(names) + 1)
        return [
            (QRect(SPACE // 2 + column * width, number * self._pitch, width, self._pitch - 1), *cell)
            for number, line in enumerate(lines)
            for column, cell in enumerate(line)
        ]

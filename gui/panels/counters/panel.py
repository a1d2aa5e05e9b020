from itertools import groupby

from ....core.analysis.curves.plots import Plot, Section, counter_tags
from ....core.analysis.curves.smoothing import Smoothing, SmoothingKind
from ....core.base.matching import matcher
from ....core.runs.agents import split_agent_key
from ....core.runs.stacks import COUNTER_PREFIX
from ....core.workspace.plots.view import PlotView
from ...plotting.board import Board
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.labels import ElidedLabel
from .agent_table import AgentTable
from .tiles import CounterTile, CounterTiles


class CountersPanel(Board):
    name, title, order = "counters", "Counters", 10
    saved_in_views = True
    purpose = "What an environment counts in each episode, such as collisions, is shown here."

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, PlotView(Smoothing(SmoothingKind.ROLLING, 50)))

    def build(self) -> None:
        self.caption = ElidedLabel(tone="muted")
        self.caption.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.tiles = CounterTiles(self.shell.theme)
        self.agents = AgentTable(self.shell.theme)
        for clicked in self.tiles.clicked, self.agents.clicked:
            clicked.connect(lambda tag: self.grid.point_at(_plot(tag)))
        self.build_board(self.caption, self.tiles, self.agents)

    def refresh(self) -> None:
        runs, current = self.workspace.shown, self.workspace.current
        tags = list(filter(matcher(self.filter.text()), counter_tags(runs)))
        tags.sort(key=lambda tag: _agent_of(tag) is not None)
        self.show_sections(_sections(tags), runs)
        self.explain_emptiness(
            "The shown runs have no counters. They come from an environment's Monitor, or from numbers in its info."
        )
        run = next((run for run in [current, *runs] if run and any(tag in run.series for tag in tags)), None)
        for part in self.caption, self.tiles, self.agents:
            part.setVisible(run is not None)
        if run:
            self.caption.setText(f"Latest episode of {self.workspace.names.of(run)}")
            tiles = [
                CounterTile.of(run.series[tag], self.view.style.smoothing) for tag in tags[:60] if tag in run.series
            ]
            self.tiles.show_tiles([tile for tile in tiles if not _agent_of(tile.tag)], self.shell.colour_of(run.id))
            self.agents.show_values({tile.tag: tile.value for tile in tiles if _agent_of(tile.tag)})


def _agent_of(tag: str) -> str | None:
    return split_agent_key(tag.removeprefix(COUNTER_PREFIX))[0]


def _sections(tags: list[str]) -> list[Section]:
    """The team's, and then each agent's. Without agents, there is one that needs no title."""
    found = {agent: tuple(map(_plot, own)) for agent, own in groupby(tags, _agent_of)}
    team = "Team" if any(found) else ""
    return [Section(agent or team, plots, agent or "") for agent, plots in found.items()]


def _plot(tag: str) -> Plot:
    return Plot(" · ".join(filter(None, split_agent_key(tag.removeprefix(COUNTER_PREFIX)))), (tag,))

"""Above the plots, wherever there are groups: the switch, what the lines and bands are, and the legend."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QVBoxLayout, QWidget

from ....core.analysis.seeds.bands import BAND_TITLES, band_caveat
from ....core.analysis.seeds.estimates import CENTRE_TITLES
from ....core.base.numbers import counted
from ...shell.context import Shell
from ...shell.theme import SPACE, faded
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.labels import ElidedLabel, Label
from .legend import Legend


class GroupBar(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._workspace, self._theme = shell.workspace, shell.theme
        grouping = self._grouping = shell.workspace.grouping
        self._members: list[list[str]] = []
        self.switch = QCheckBox("Draw as groups")
        self.switch.clicked.connect(lambda on: grouping.change(wanted=on))
        self.centre = Choice("A group's line", CENTRE_TITLES, lambda centre: grouping.change(centre=centre))
        self.band = Choice("A group's band", BAND_TITLES, lambda band: grouping.change(band=band))
        self.remark = Label(tone="muted")
        self.remark.setContentsMargins(SPACE, 0, 0, 0)
        self.caveat = ElidedLabel(tone="warning")
        self.caveat.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.caveat.gives_way = Qt.TextElideMode.ElideRight
        self.legend = Legend()
        self.legend.picked.connect(self._toggle_highlight)
        rule = command_button(shell.commands.action("groups.rule"))
        rule.setObjectName("small")
        bar = Bar(self.switch, self.centre, self.band, rule, self.remark, self.caveat)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(SPACE // 2, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(bar)
        layout.addWidget(self.legend)
        self.hide()

    def refresh(self, hold: bool = False) -> None:
        """With `hold` it keeps its height, so that the plots below stay where they are."""
        grouping = self._grouping
        if not hold:
            self.setVisible(bool(grouping.groups) and (grouping.on or grouping.repeated > 0))
        if self.isHidden():
            return
        shown = {run.id for run in self._workspace.shown}
        highlighted = self._workspace.selection.highlighted & shown
        entries, whole_names, counts, self._members = [], [], [], []
        for group in grouping.groups:
            if members := [run_id for run_id in group.run_ids if run_id in shown]:
                dimmed = highlighted and highlighted.isdisjoint(members)
                colour = faded(self._theme.run_colour(grouping.colour_number(group)), 0.3 if dimmed else 1)
                counts.append(len(set(map(group.seed_of, members))))
                again = len(members) - counts[-1]
                count = f"  n={counts[-1]}" + f" and {counted(again, 'rerun')}" * bool(again)
                entries.append((self._workspace.names.of_group(group.name) + count, colour))
                whole_names.append(group.name + count)
                self._members.append(members)
        self.switch.setChecked(grouping.on)
        self.centre.show_value(grouping.centre)
        self.band.show_value(grouping.band)
        for choice in self.centre, self.band:
            choice.setVisible(grouping.on)
        self.legend.show_entries(entries if grouping.on else [], whole_names, hold)
        runs = counted(sum(map(len, self._members)), "run")
        self.remark.setText("" if grouping.on else f"{runs} in {counted(len(counts), 'group')}")
        self.caveat.setText(band_caveat(grouping.band, counts) if grouping.on else "")

    def _toggle_highlight(self, row: int) -> None:
        members, selection = self._members[row], self._workspace.selection
        selection.highlight(() if selection.highlighted == set(members) else members)

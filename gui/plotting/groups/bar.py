"""Above the plots, wherever there are groups: the switch, what the lines and bands are, and the legend."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QVBoxLayout, QWidget

from ....core.analysis.seeds.bands import BAND_TITLES, band_caveat
from ....core.analysis.seeds.estimates import CENTRE_TITLES
from ....core.analysis.seeds.grouping import Group
from ....core.analysis.seeds.short_names import method_label
from ....core.base.numbers import counted
from ...shell.context import Shell
from ...shell.theme import SPACE, faded
from ...widgets.bar import Bar
from ...widgets.controls import Choice, command_button
from ...widgets.labels import ElidedLabel, Label
from .legend import Legend


class _ShownGroup(NamedTuple):
    group: Group
    run_ids: list[str]
    seeds: int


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
        by_colour: dict[int, list[_ShownGroup]] = {}
        for group in grouping.groups:
            if members := [run_id for run_id in group.run_ids if run_id in shown]:
                seeds = len(set(map(group.seed_of, members)))
                by_colour.setdefault(grouping.colour_number(group), []).append(_ShownGroup(group, members, seeds))
        counts = [each.seeds for same in by_colour.values() for each in same]
        self._members = [[run_id for each in same for run_id in each.run_ids] for same in by_colour.values()]
        entries = [
            (
                self._label(same),
                faded(self._theme.run_colour(number), 0.3 if highlighted and highlighted.isdisjoint(members) else 1),
            )
            for (number, same), members in zip(by_colour.items(), self._members, strict=True)
        ]
        whole_names = ["\n".join(each.group.name + _count([each]) for each in same) for same in by_colour.values()]
        self.switch.setChecked(grouping.on)
        self.centre.show_value(grouping.centre)
        self.band.show_value(grouping.band)
        for choice in self.centre, self.band:
            choice.setVisible(grouping.on)
        self.legend.show_entries(entries if grouping.on else [], whole_names, hold)
        runs = counted(sum(map(len, self._members)), "run")
        self.remark.setText("" if grouping.on else f"{runs} in {counted(len(counts), 'group')}")
        self.caveat.setText(band_caveat(grouping.band, counts) if grouping.on else "")

    def _label(self, same: Sequence[_ShownGroup]) -> str:
        """A method has one colour in all environments, and so one entry, with the words that its groups share."""
        labels = (self._workspace.names.of_group(each.group.name) for each in same)
        return method_label(same[0].group.method, labels) + _count(same)

    def _toggle_highlight(self, row: int) -> None:
        members, selection = self._members[row], self._workspace.selection
        selection.highlight(() if selection.highlighted == set(members) else members)


def _count(groups: Sequence[_ShownGroup]) -> str:
    fewest, most = (pick(each.seeds for each in groups) for pick in (min, max))
    reruns = sum(len(each.run_ids) - each.seeds for each in groups)
    return f"  n={fewest}" + f" to {most}" * (most > fewest) + f" and {counted(reruns, 'rerun')}" * bool(reruns)

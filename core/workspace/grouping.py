"""How runs are grouped in every view."""

from collections.abc import Sequence
from itertools import count

from msgspec import Struct
from psygnal import Signal

from ..analysis.seeds.bands import Band
from ..analysis.seeds.estimates import Centre
from ..analysis.seeds.grouping import Group, Rule
from ..base.saved_state import Int32

SWEEP_SHARE = 0.75
"""Of a sweep's runs, at least so many have another seed beside them."""


class GroupingState(Struct):
    on: bool | None = None
    colours: dict[str, Int32] = {}
    """By the id of each group's first run."""
    centre: Centre = Centre.MEAN
    band: Band = Band.INTERVAL
    band_chosen: bool = False
    """Version 0.1 stored the bootstrap band for everyone who had chosen nothing."""
    keys: tuple[str, ...] = ()
    pattern: str = ""


class Grouping:
    changed = Signal()

    def __init__(self) -> None:
        self.wanted: bool | None = None
        """Whether curves are drawn as groups. None until the user has said."""
        self.rule = Rule()
        self.centre = Centre.MEAN
        self.band = Band.INTERVAL
        self.groups: Sequence[Group] = ()
        """Of all open runs, so that a group keeps its name and its colour whatever is hidden."""
        self.name_of: dict[str, str] = {}
        self.number_of: dict[str, int] = {}
        """The name and the colour number of each run's group, by run id."""
        self._restored_numbers: dict[str, int] = {}

    @property
    def repeated(self) -> int:
        """How many groups have more than one run."""
        return sum(len(group.run_ids) > 1 for group in self.groups)

    @property
    def on(self) -> bool:
        """Left to itself, it is on for what looks like a sweep, and off for a heap of unrelated folders."""
        if self.wanted is not None:
            return self.wanted
        with_other_seeds = len(self.name_of) - (len(self.groups) - self.repeated)
        return self.repeated > 1 and with_other_seeds >= SWEEP_SHARE * len(self.name_of)

    def colour_number(self, group: Group) -> int:
        """The number of the colour in which `group` is drawn."""
        return self.number_of[group.run_ids[0]]

    def change(self, **fields: object) -> None:
        if any(getattr(self, name) != value for name, value in fields.items()):
            vars(self).update(fields)
            self.name_of = {run_id: group.name for group in self.groups for run_id in group.run_ids}
            self._colour_groups()
            self.changed.emit()

    def state(self) -> GroupingState:
        colours = {group.run_ids[0]: self.colour_number(group) for group in self.groups}
        return GroupingState(
            on=self.wanted,
            colours=colours or self._restored_numbers,  # closed before any run was read
            centre=self.centre,
            band=self.band,
            band_chosen=self.band is not Band.INTERVAL,
            keys=self.rule.keys,
            pattern=self.rule.pattern,
        )

    def restore(self, state: GroupingState) -> None:
        self._restored_numbers = state.colours
        self._colour_groups()
        band = Band.INTERVAL if state.band is Band.BOOTSTRAP and not state.band_chosen else state.band
        self.change(wanted=state.on, rule=Rule(state.keys, state.pattern), centre=state.centre, band=band)
        self.changed.emit()

    def _colour_groups(self) -> None:
        """A group keeps its colour while a sweep adds runs to it and groups around it, and across launches.

        A method has one colour in all environments, which is then its colour in a comparison across them too.
        """
        methods: dict[tuple[str, str], list[str]] = {}
        for group in self.groups:
            methods.setdefault((group.method, "" if group.method else group.name), []).extend(group.run_ids)
        owners: dict[int, list[str]] = {}
        newcomers = list(methods.values())
        for numbers in self._restored_numbers, self.number_of:
            waiting, newcomers = newcomers, []
            for run_ids in waiting:
                known = next((numbers[each] for each in run_ids if each in numbers), None)
                if known is None or owners.setdefault(known, run_ids) is not run_ids:
                    newcomers.append(run_ids)
        free = (number for number in count() if number not in owners)
        owners |= dict(zip(free, newcomers, strict=False))
        self.number_of = {run_id: number for number, run_ids in owners.items() for run_id in run_ids}

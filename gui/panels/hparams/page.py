"""What the views within the hparams panel have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from ....core.analysis.hparams.metrics import Metric
from ....core.analysis.hparams.table import HparamTable
from ....core.base.progress import Progress
from ...shell.context import Shell
from ...shell.panel import NoState
from ...shell.theme import SPACE
from ...widgets.controls import Choice
from ...widgets.labels import Label, Placeholder
from ...widgets.stack import stack

Result = TypeVar("Result")
Value = TypeVar("Value")


@dataclass(frozen=True)
class PageData:
    hparam_table: HparamTable
    keys: Sequence[str]
    """The chosen hparams."""
    note: str = ""
    """Where tails were not taken at the runs' own ends, and which runs have none."""

    @property
    def metric(self) -> Metric | None:
        """The leading one."""
        return next(iter(self.hparam_table.metrics), None)

    @property
    def scores(self) -> Sequence[Any]:
        """Of the leading metric."""
        return self.hparam_table.metrics[self.metric] if self.metric else ()

    @property
    def varying(self) -> dict[str, Sequence[Any]]:
        return {key: self.hparam_table.hparams[key] for key in self.keys if key in self.hparam_table.differing}


class HparamsPage(Generic[Result], QWidget):
    name: ClassVar[str]
    stored_as: ClassVar[str] = ""
    """Its key in settings and views, where that is not its name."""
    title: ClassVar[str]
    command_title: ClassVar[str]
    shows_all_runs: ClassVar[bool] = True
    """Whether the note on the step that all runs are read at concerns it."""

    changed = Signal()
    """Its `state` did."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell, self.selection = shell, shell.workspace.selection
        self.controls: list[QWidget] = []
        """To stand beside the tabs."""
        self.caption = Label(tone="muted", wrap=True)
        self.caption.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.placeholder = Placeholder()
        self._body: QWidget = self

    @property
    def state_key(self) -> str:
        return self.stored_as or self.name

    def lay_out(self, body: QWidget, *above: QWidget) -> None:
        self._body = body
        stack(self, *above, body, self.placeholder, self.caption, stretched=[body, self.placeholder])
        self.setFocusProxy(body)

    def explain_emptiness(self, why: str) -> None:
        self.placeholder.set_message(why)
        self._body.setVisible(not why)
        self.caption.setVisible(not why)

    def inputs(self) -> object:
        """The work is done again when this changes, or the runs do."""
        return self.state()

    def work(self) -> Callable[[PageData, Progress], Result]:
        """What to do off the GUI thread, for `show_result`. It must hold its own copy of the page's state."""
        raise NotImplementedError

    def show_result(self, result: Result) -> None:
        """Is given what `work` gave."""

    def prepare(self) -> Callable[[PageData, Progress], Callable[[], None]]:
        """Its `work`, which gives the call that shows the result."""
        work = self.work()
        return lambda data, progress: partial(self.show_result, work(data, progress))

    def show_selection(self) -> None:
        """Follows the highlight, the runs' colours and the theme."""

    def state(self) -> Struct:
        return NoState()


def narrow_choice(name: str, on_pick: Callable[[Value], object], characters: int) -> Choice[Value]:
    """For titles of any length, which only its list shows in full."""
    choice: Choice[Value] = Choice(name, {}, on_pick)
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.setMinimumContentsLength(characters)
    choice.view().setMinimumWidth(340)
    choice.setMaxVisibleItems(20)
    return choice

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct, field
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QMessageBox

from ....core.base.numbers import counted
from ....core.formats.rollscope.layout import SWEEP_FILE
from ....core.training.execution.status import LONGEST_CAUSE
from ....core.training.sweeps.status import SweepView, TrialView
from ....core.training.sweeps.sweep_file import ACTIVE, RETRIABLE, State
from ...forms.plugins import Plugins
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.menus import temporary_menu
from ...shell.panel import Panel, Place
from ...shell.theme import SPACE
from ...widgets.controls import command_button
from ...widgets.dialogs import confirm, show_dialog, show_traceback
from ...widgets.labels import Label, Placeholder, tooltip
from .commands import SweepCommands
from .header import SweepHeader
from .new_sweep import NewSweepDialog, SweepChoices
from .trials import TrialTable


class SweepsState(Struct):
    choices: SweepChoices = field(default_factory=SweepChoices)


class SweepsPanel(Panel):
    name, title, place, order = "sweeps", "Sweeps", Place.LOWER_LEFT, 10

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.sweeps = self.workspace.sweeps
        self.sweeps.changed.connect(self._take_change)
        self.sweeps.begun.connect(self._follow)
        self.sweeps.failed.connect(shell.report)
        self.sweeps.finished.connect(self._announce)
        self.steering = SweepCommands(shell)
        self._plugins = Plugins(shell)
        self.choices = SweepChoices()
        self.table = TrialTable(shell.theme, self._colour_of)
        self._run_ids: dict[Path, str] = {}
        self._marked: frozenset[str] = frozenset()
        """The highlight that the selected rows last followed."""
        shell.path_openers.append(self._opener_of)

    @property
    def is_empty(self) -> bool:
        return self.sweeps.current is None

    def commands(self) -> Iterator[Command]:
        sweeps, steering, command = self.sweeps, self.steering, partial(Command, menu=Menu.TRAIN)

        def selected(*states: State) -> list[str]:
            return [trial.name for trial in self._selected() if trial.state in states]

        def unfinished() -> list[str]:
            trials = sweeps.current.trials if sweeps.current else ()
            return [trial.name for trial in trials if trial.state in (State.FAILED, State.STOPPED)]

        has_sweep = Need(lambda: sweeps.current or steering.queue, "Open a sweep's folder, or start a new sweep, first")
        runs_here = [has_sweep, Need(lambda: steering.queue, "It needs a sweep that this window is running")]
        can_retry = [has_sweep, Need(lambda: sweeps.can_retry, "Wait until the program that runs this sweep has ended")]
        yield command("sweep.new", "New sweep…", self._new_sweep, icon="plus")
        yield command(
            "sweep.pause",
            "Pause the sweep",
            steering.pause,
            icon="pause",
            needs=[*runs_here, Need(lambda: sweeps.can_pause, "It is paused already: continue it")],
        )
        yield command(
            "sweep.continue",
            "Continue the sweep",
            steering.continue_sweep,
            icon="play",
            needs=[*can_retry, Need(lambda: sweeps.can_continue, "It needs a sweep that is paused or has trials left")],
        )
        yield command("sweep.stop", "Stop the sweep", steering.stop, icon="stop", needs=runs_here)
        yield command(
            "sweep.retry",
            "Retry failed and stopped trials",
            lambda: steering.retry(unfinished()),
            icon="refresh",
            needs=[*can_retry, Need(unfinished, "It needs a trial that failed or was stopped")],
        )
        yield command(
            "sweep.stop_trials",
            "Stop the selected trials",
            lambda: steering.stop_trials(selected(State.QUEUED, *ACTIVE)),
            needs=[
                *runs_here,
                Need(partial(selected, State.QUEUED, *ACTIVE), "Select a queued or running trial first"),
            ],
        )
        yield command(
            "sweep.retry_trials",
            "Retry the selected trials",
            lambda: steering.retry(selected(*RETRIABLE)),
            needs=[*can_retry, Need(partial(selected, *RETRIABLE), "Select a trial that ended early first")],
        )
        yield command(
            "sweep.traceback",
            "Show the trial's traceback",
            self._show_traceback,
            needs=[Need(self._crashed, "Select a trial that crashed, in the Sweeps panel")],
        )

    def build(self) -> None:
        action = self.shell.commands.action
        self.cause = Label(wrap=True)
        self.cause.setMinimumWidth(1)
        self.cause.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.table.selectionModel().selectionChanged.connect(self._take_change)
        self.table.picked.connect(self._highlight)
        self.table.activated.connect(lambda _: self.shell.commands.run("sweep.traceback"))
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._show_menu)
        self.head = SweepHeader(self.shell, self.steering, self._follow)
        self.placeholder = Placeholder("A sweep trains several settings, each with several seeds.")
        self.placeholder.column.addWidget(command_button(action("sweep.new")), alignment=Qt.AlignmentFlag.AlignHCenter)
        for widget in self.head, self.table, self.cause, self.placeholder:
            self.column.addWidget(widget, widget in (self.table, self.placeholder))
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        view = self.sweeps.current
        self.placeholder.setVisible(view is None)
        for widget in self.head, self.table:
            widget.setVisible(view is not None)
        if view is None:
            self.cause.hide()
            return
        self._run_ids = {run.path: run.id for run in self.workspace.runs.values() if run.path.parent == view.folder}
        self.head.show_sweep(view)
        self.table.show_trials(view.trials)
        if (highlighted := self.workspace.selection.highlighted) != self._marked:
            self._marked = highlighted
            self.table.select_keys([folder for folder, run_id in self._run_ids.items() if run_id in highlighted])
        self._show_cause(view)

    def state(self) -> SweepsState:
        return SweepsState(self.choices)

    def restore(self, state: SweepsState) -> None:
        self.choices = state.choices

    def may_close(self, close_again: Callable[[], object]) -> bool:
        names = [folder.name for folder in self.sweeps.queues]
        if not names or any(box.isVisible() for box in self.findChildren(QMessageBox)):
            return not names
        if self.sweeps.is_quitting:
            text = "\n".join([*names, "", "A trial that has not saved continues later from its last checkpoint."])
            confirm(self, "Quit without waiting for the trials?", text, {"Quit now": self.abandon_work})
        else:
            text = "\n".join([*names, "", "Running trials save a checkpoint, so you can continue later."])
            answers = {"Stop and quit": lambda: self._stop_and_quit(close_again)}
            confirm(self, f"Stop {counted(len(names), 'sweep')} and quit?", text, answers)
        return False

    def stop_work(self) -> None:
        self.sweeps.stop_all()

    def abandon_work(self) -> None:
        self.sweeps.abandon()

    def shut_down(self) -> None:
        self.sweeps.close()

    def _selected(self) -> list[TrialView]:
        """As they are now. The table is not kept up while the panel is behind another."""
        folders = {trial.folder for trial in self.table.selected_rows}
        return [trial for trial in self.sweeps.current.trials if trial.folder in folders] if self.sweeps.current else []

    def _show_cause(self, view: SweepView) -> None:
        """Of the selected trial, or else of the first that failed."""
        trials = self._selected() or [trial for trial in view.trials if trial.state is State.FAILED]
        told = next(((trial, trial.ending) for trial in trials if trial.ending and trial.ending.message), None)
        self.cause.setVisible(told is not None)
        if told:
            trial, ending = told
            self.cause.setText(f"{trial.name}: {ending.message}"[:LONGEST_CAUSE])
            self.cause.setToolTip(tooltip(ending.message))
            self.cause.set_tone("bad" if trial.state is State.FAILED else "muted")

    def _crashed(self) -> list[tuple[str, str]]:
        return [(each.name, each.ending.details) for each in self._selected() if each.ending and each.ending.details]

    def _show_traceback(self) -> None:
        show_traceback(self.shell.window, *self._crashed()[0])

    def _show_menu(self, point: QPoint) -> None:
        menu = temporary_menu(self)
        names = "stop_trials", "retry_trials", "traceback"
        menu.addActions([self.shell.commands.action(f"sweep.{name}") for name in names])
        menu.popup(self.table.viewport().mapToGlobal(point))

    def _colour_of(self, trial: TrialView) -> QColor:
        run_id = self._run_ids.get(trial.folder)
        return QColor(self.shell.theme.colours.border) if run_id is None else self.shell.colour_of(run_id)

    def _highlight(self, trial: TrialView) -> None:
        if run_id := self._run_ids.get(trial.folder):
            self._marked = frozenset()
            self.workspace.selection.highlight((), run_id)

    def _new_sweep(self) -> None:
        show_dialog(NewSweepDialog(self.shell, self.choices, self._plugins))

    def _opener_of(self, path: Path) -> Callable[[], object] | None:
        def open_sweep(resolved: Path) -> None:
            self.workspace.open([path.parent])
            self._follow(resolved)

        return partial(open_sweep, path.parent.resolve()) if path.name == SWEEP_FILE and path.is_file() else None

    def _follow(self, folder: Path) -> None:
        self.sweeps.chosen = folder
        self.shell.show_panel(self.name)
        self._take_change()

    def _stop_and_quit(self, close_again: Callable[[], object]) -> None:
        self.shell.notify("Saving checkpoints before quitting…")
        self.sweeps.quit(close_again)

    def _announce(self, view: SweepView) -> None:
        self.shell.notify(f"{view.folder.name}: {view.tally}", "warning" if view.counts[State.FAILED] else "good")

    def _take_change(self) -> None:
        self.invalidate()
        self.shell.commands.refresh()

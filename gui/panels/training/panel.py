from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, field
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from ....core.base.numbers import counted
from ....core.sb3_fork.origin import Sb3Origin
from ....core.training.checkpoints.store import last_saved_step
from ....core.training.command_fork.launch import ForkPoint
from ....core.training.command_fork.template import CommandTemplate
from ....core.training.execution.status import TrainingStatus, find_earlier_trainings
from ....core.training.jobs.command_line import command_for
from ....core.training.jobs.job import train_job
from ...forms.plugins import Plugins
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import current_run
from ...shell.panel import Panel, Place
from ...widgets.bar import Bar
from ...widgets.controls import command_button
from ...widgets.dialogs import confirm, show_dialog
from ...widgets.labels import Placeholder
from .chosen_checkpoint import ChosenCheckpoint
from .command_fork_dialog import CommandForkDialog
from .launch_dialog import Choices
from .new_run import NewRunDialog
from .resume_fork_dialogs import ForkDialog, Origin, ResumeDialog, read_origin
from .rows import TrainingList
from .sb3_fork_dialog import Sb3ForkDialog

DEMO_ENV, TEAM_DEMO_ENV = "Rollscope/Factory-v0", "Rollscope/MultiRobotFactory-v0"
MOST_NAMED = 6
_UNABLE = {
    "can_pause": "Choose a run that is training",
    "can_continue": "Choose a run that is paused",
    "can_stop": "Choose a run that is training or paused",
    "can_resume": "Stop the run first, or wait until it has ended",
    "run_id": "Wait until the run has started",
}


class TrainingPanelState(Struct):
    choices: Choices = field(default_factory=Choices)
    left_running: list[Path] = []


class TrainingPanel(Panel):
    name, title, place, order = "training", "Training", Place.LOWER_LEFT, 0

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.trainings = self.workspace.trainings
        self.trainings.changed.connect(self._take_change)
        self.trainings.failed.connect(shell.report)
        self.trainings.starting.connect(self._come_forward)
        self.trainings.quit_stalled.connect(self._offer_to_abandon)
        self.plugins = Plugins(shell)
        self.choices = Choices()
        self._checkpoint = ChosenCheckpoint(shell)
        self._states: object = None

    @property
    def is_empty(self) -> bool:
        return not self.trainings.by_folder

    def commands(self) -> Iterator[Command]:
        trainings, checkpoint = self.trainings, self._checkpoint
        has_run = current_run(self.workspace)
        is_ours = Need(lambda: trainings.current, "Choose a run that Rollscope trained")
        has_own = Need(checkpoint.own_folder, "Choose a checkpoint that Rollscope saved")
        can_fork = Need(checkpoint.find, "Choose a run that has saved a checkpoint")
        is_not_by_command = Need(
            lambda: not (trainings.current and trainings.current.command),
            "A fork by your own command can only be stopped, or forked again",
        )

        def steering(name: str, title: str, icon: str, act: Callable[[TrainingStatus], object], able: str) -> Command:
            is_able = Need(lambda: getattr(trainings.current, able), _UNABLE[able])
            return Command(
                f"steer.{name}",
                title,
                lambda: trainings.current and act(trainings.current),
                Menu.TRAIN,
                icon=icon,
                needs=[has_run, is_ours, *[is_not_by_command] * (name != "stop"), is_able],
                subjects=(MenuTarget.RUN,),
            )

        yield Command("train.new", "New training run…", self._new_run, Menu.TRAIN, ("Ctrl+N",), "plus")
        yield Command("train.demo", "Train a demo", partial(self._train_demo, DEMO_ENV), Menu.TRAIN, icon="bolt")
        yield Command("train.team_demo", "Train a team demo", partial(self._train_demo, TEAM_DEMO_ENV), Menu.TRAIN)
        yield Command("train.load_plugin", "Load plugin…", lambda: self.plugins.ask(self.shell.window), Menu.TRAIN)
        yield steering("pause", "Pause training", "pause", trainings.pause, "can_pause")
        yield steering("continue", "Continue training", "play", trainings.unpause, "can_continue")
        yield steering("stop", "Stop training", "stop", trainings.stop, "can_stop")
        yield steering("resume", "Resume training…", "refresh", self._resume, "can_resume")
        yield steering("copy_command", "Copy as command", "copy", self._copy_command, "run_id")
        yield Command(
            "checkpoint.fork",
            "Fork from here…",
            self._fork,
            Menu.TRAIN,
            ("Ctrl+Shift+N",),
            "fork",
            [has_run, can_fork],
            subjects=(MenuTarget.CHECKPOINT, MenuTarget.CURVE),
        )
        yield Command(
            "checkpoint.pin",
            "Pin the checkpoint",
            checkpoint.toggle_pin,
            Menu.TRAIN,
            icon="pin",
            needs=[has_run, is_ours, has_own],
            checked=checkpoint.is_pinned,
            subjects=(MenuTarget.CHECKPOINT,),
        )

    def build(self) -> None:
        action = self.shell.commands.action
        new_run = command_button(action("train.new"))
        new_run.setText("New run…")
        self.bar = Bar(new_run, None, action("checkpoint.fork"), action("steer.copy_command"))
        self.list = TrainingList(self.shell, self._resume)
        self.placeholder = Placeholder("Nothing is training.")
        for command_id in "train.new", "train.demo":
            button = command_button(action(command_id))
            self.placeholder.column.addWidget(button, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.column.addWidget(self.bar)
        self.column.addWidget(self.list, 1)
        self.column.addWidget(self.placeholder, 1)
        self.setFocusProxy(self.list)

    def refresh(self) -> None:
        has_rows = bool(self.trainings.by_folder)
        self.bar.setVisible(has_rows)
        self.list.setVisible(has_rows)
        self.placeholder.setVisible(not has_rows)
        self.list.refresh()

    def state(self) -> TrainingPanelState:
        active = (training for training in self.trainings.by_folder.values() if training.is_active)
        commands = [training.command.folder for training in active if training.command]
        return TrainingPanelState(self.choices, [*self.trainings.started_folders, *commands])

    def restore(self, state: TrainingPanelState) -> None:
        self.shell.jobs.run(partial(find_earlier_trainings, state.left_running), self._open_all)
        self.choices = state.choices

    def may_close(self, close_again: Callable[[], object]) -> bool:
        ending = self.trainings.ending_with_window
        if not ending or any(box.isVisible() for box in self.findChildren(QMessageBox)):
            return not ending
        if self.trainings.is_quitting or all(training.unresponsive_s for training in ending):
            self._offer_to_abandon()
        else:
            text = "\n".join([*_listed(ending), "", "Stopping saves a checkpoint, so you can resume later."])
            answers = {"Stop and quit": lambda: self._stop_and_quit(close_again)}
            confirm(self, f"Stop {counted(len(ending), 'run')} and quit?", text, answers)
        return False

    def stop_work(self) -> None:
        self.trainings.stop_all()

    def abandon_work(self) -> None:
        self.trainings.abandon()

    def shut_down(self) -> None:
        self.trainings.close()

    def _stop_and_quit(self, close_again: Callable[[], object]) -> None:
        self.shell.notify("Saving checkpoints before quitting…")
        self.trainings.quit(close_again)

    def _offer_to_abandon(self) -> None:
        def abandon() -> None:
            self.abandon_work()
            self.shell.jobs.post(self.shell.window.close)

        ending = self.trainings.ending_with_window
        text = "\n".join([*_listed(ending), "", "A run that has not saved can be resumed from its last checkpoint."])
        confirm(self, f"Quit without waiting for {counted(len(ending), 'run')}?", text, {"Quit now": abandon})

    def _take_change(self) -> None:
        self.invalidate()
        states = [(training.folder, training.state) for training in self.trainings.by_folder.values()]
        if states != self._states:
            self._states = states
            self.shell.commands.refresh()

    def _come_forward(self) -> None:
        self.shell.show_panel(self.name)

    def _open_all(self, folders: list[Path]) -> None:
        for folder in folders:
            self.workspace.open_or_rescan(folder)

    def _new_run(self) -> None:
        show_dialog(NewRunDialog(self.shell, self.choices, self.plugins))

    def _train_demo(self, env_id: str) -> None:
        self.shell.jobs.run(lambda _: train_job(env_id), self.trainings.start)

    def _resume(self, training: TrainingStatus) -> None:
        def ask(saved_at: int) -> None:
            show_dialog(ResumeDialog(self.shell, self.choices, training, saved_at))

        self.shell.jobs.run(lambda _: last_saved_step(training.folder), ask)

    def _fork(self) -> None:
        run, checkpoint = self.workspace.current, self._checkpoint.find()
        if run is None or checkpoint is None:
            return

        def ask(origin: Origin) -> None:
            show_dialog(ForkDialog(self.shell, self.choices, (run, checkpoint, origin)))

        def ask_of_zip(origin: Sb3Origin) -> None:
            show_dialog(Sb3ForkDialog(self.shell, self.choices, run, origin))

        def ask_for_command(template: CommandTemplate) -> None:
            point = ForkPoint(run, checkpoint, self.workspace.cursor.factor(run, "checkpoints"))
            show_dialog(CommandForkDialog(self.shell, point, template))

        if checkpoint.library == "sb3":
            self.shell.jobs.run(lambda _: Sb3Origin.read(checkpoint.file, run), ask_of_zip)
        elif self._checkpoint.own_folder():
            self.shell.jobs.run(lambda _: read_origin(checkpoint), ask)
        else:
            self.shell.jobs.run(lambda _: CommandTemplate.of_project(run), ask_for_command)

    def _copy_command(self, training: TrainingStatus) -> None:
        def copy(line: str) -> None:
            QApplication.clipboard().setText(line)
            self.shell.notify(f"Copied the command that repeats {training.name}")

        self.shell.jobs.run(lambda _: command_for(training.folder), copy)


def _listed(trainings: Sequence[TrainingStatus]) -> list[str]:
    names = [f"{each.name}: {each.activity.lower()}" if each.unresponsive_s else each.name for each in trainings]
    return names[:MOST_NAMED] + ["…"] * (len(names) > MOST_NAMED)
